"""What managed clusters demand, on a local broker: a policy on topics, and logins by token."""

import os
import subprocess
import time
from contextlib import closing
from unittest.mock import Mock

import pytest
from confluent_kafka.admin import ConfigResource

from consumers.errors import UserError
from consumers.kafka import connect, tokens
from consumers.kafka.client import Partition
from consumers.kafka.errors import Interrupted, Refused, Unreachable
from consumers.kafka.settings import KafkaSettings
from tests.broker.server import Broker
from tests.consumers.kafka import issuer_mock
from tests.consumers.worker.stage import Stage, examples, wait_for

NAIVE = {"kind": "naive"}


@pytest.fixture(scope="module")
def running_issuer():
    with closing(issuer_mock.Issuer()) as issuer:
        yield issuer


@pytest.fixture
def issuer(running_issuer):
    running_issuer.reset()
    return running_issuer


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("keys")
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-subj", "/CN=broker", "-nodes"]
    command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "crt"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    (folder / "pem").write_text((folder / "key").read_text() + (folder / "crt").read_text())
    return folder / "crt"


@pytest.fixture(scope="module")
def managed(javac, certificate, running_issuer):
    listener = "listener.name.sasl_ssl.oauthbearer"
    properties = {
        "create.topic.policy.class.name": "ManagedTopics",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificate.with_name("pem"),
        "sasl.enabled.mechanisms": "OAUTHBEARER",
        f"{listener}.sasl.jaas.config": (
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
            f'unsecuredLoginStringClaim_sub="broker" issuer="{running_issuer.url}";'
        ),
        f"{listener}.sasl.server.callback.handler.class": "AskIssuer",
        f"{listener}.connections.max.reauth.ms": 3_600_000,  # a session ends with its token
    }
    with Broker(listeners=["SASL_SSL"], properties=properties, plugins=True) as broker:
        yield broker


@pytest.fixture
def stage(managed, client_name):
    with closing(Stage(managed.address, 2, 1, kafka={"client": client_name}, model=NAIVE)) as stage:
        stage.send("events", examples(5))
        yield stage


@pytest.fixture
def over_tls(managed, certificate):
    return {
        "bootstrap_servers": managed.address_of("SASL_SSL"),
        "security_protocol": "SASL_SSL",
        "ssl_ca_file": certificate,
    }


@pytest.fixture
def oauth(over_tls, issuer):
    return over_tls | {
        "sasl_mechanism": "OAUTHBEARER",
        "oauth_token_url": issuer.url,
        "sasl_username": issuer_mock.CLIENT_ID,
        "sasl_password": issuer_mock.CLIENT_SECRET,
    }


@pytest.fixture
def msk(over_tls, monkeypatch):
    """Static credentials come first in the search, so nothing else is ever asked for any."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", issuer_mock.AWS_KEY_ID)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", issuer_mock.AWS_SECRET)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    return over_tls | {"sasl_mechanism": "AWS_MSK_IAM"}


def test_topics_get_the_settings_that_the_broker_allows(stage):
    stage.drain()
    assert len(stage.predictions()) == 5
    topic = ConfigResource("TOPIC", f"{stage.name}-state")
    config = stage.admin.describe_configs([topic])[topic].result()
    assert config["cleanup.policy"].value == "compact"
    assert config["segment.bytes"].value == str(50 << 20)
    assert config["segment.ms"].is_default


def test_topics_that_must_be_made_by_hand_are_given_as_commands(managed, stage):
    with pytest.raises(Refused, match="Ask the cluster's owner") as refused:
        stage.drain(kafka={"group": "by-hand"})
    commands = str(refused.value).partition("by hand: ")[2].split(" && ")
    create = f"kafka-topics.sh --bootstrap-server {managed.address} --create --topic by-hand"
    assert f"{create}-state --partitions 2 --config cleanup.policy=compact" in commands
    assert f"{create}-models --partitions 1 --config cleanup.policy=compact" in commands
    assert f"{create}-join --partitions 2 --config cleanup.policy=delete" in commands


def test_a_worker_logs_in_with_client_credentials(managed, stage, issuer, oauth):
    extras = {"oauth_scope": "kafka", "oauth_extensions": {"logicalCluster": stage.name}}
    stage.drain(kafka=oauth | extras)
    assert len(stage.predictions()) == 5
    assert issuer.requests[0] == {"grant_type": "client_credentials", "scope": "kafka"}
    assert f"logicalCluster={stage.name}" in managed.log.read_text()


def test_idle_connections_outlive_their_first_token(stage, issuer, oauth):
    issuer.lifetime = 11  # librdkafka renews after 80%, give or take a second, and logs in at 90%
    topic = stage.topics["predictions"]
    with (
        closing(connect(stage.settings(kafka=oauth).kafka)) as client,
        closing(client.producer(stage.name)) as producer,
    ):
        first_expires = max(issuer.expiries.values())
        issuer.lifetime = 3600
        wait_for(lambda: time.time() > first_expires + 0.5)
        producer.begin()
        producer.send(topic, [None], [b"{}"], 0)
        producer.commit()
        assert client.spans([Partition(topic, 0)])[Partition(topic, 0)].end > 0
    assert len(issuer.requests) == 2


def test_a_wrong_secret_is_refused_without_showing_it(oauth):
    with pytest.raises(Refused, match=r"HTTP 401.*client id") as refused:
        connect(KafkaSettings(**oauth | {"sasl_password": "wrong-secret"}))
    assert "wrong-secret" not in str(refused.value)


def test_a_token_serves_through_an_outage_of_its_issuer_until_it_expires(
    issuer, oauth, monkeypatch
):
    source = tokens.token_source(KafkaSettings(**oauth))
    token = source.fetch()
    issuer.down = True
    monkeypatch.setattr(tokens, "time", Mock(time=lambda: token.expires - 1))
    assert source.fetch() == token
    assert len(issuer.requests) == 2
    monkeypatch.setattr(tokens, "time", Mock(time=lambda: token.expires + 1))
    with pytest.raises(Interrupted, match="oauth_token_url"):
        source.fetch()


def test_a_worker_signs_in_as_msk_demands(stage, msk):
    stage.drain(kafka=msk | {"aws_region": issuer_mock.AWS_REGION})
    assert len(stage.predictions()) == 5


def test_msk_needs_the_right_region(stage, msk, monkeypatch):
    settings = stage.settings(kafka=msk | {"connect_timeout_ms": 1000}).kafka
    with pytest.raises(UserError, match=r"kafka\.aws_region"):
        connect(settings)
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    with pytest.raises(Unreachable, match="AWS credentials"):
        connect(settings)
