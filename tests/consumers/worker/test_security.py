"""TLS, SASL and access rights, on a broker that demands them."""

import re
import subprocess
from contextlib import closing

import pytest
from confluent_kafka import admin

from consumers.errors import UserError
from consumers.kafka import connect
from consumers.kafka.errors import Unreachable
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage, examples, wait_for

PASSWORD, KEY_PASSWORD = "sasl-secret-123", "key-secret-456"
LOGIN = {"security_protocol": "SASL_SSL", "sasl_username": "admin", "sasl_password": PASSWORD}


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Self-signed certificates for the broker and a client."""
    folder = tmp_path_factory.mktemp("keys")
    for name, lock in (("broker", ["-nodes"]), ("client", ["-passout", f"pass:{KEY_PASSWORD}"])):
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-subj", f"/CN={name}", *lock]
        command += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key"]
        subprocess.run(
            [*command, "-out", f"{name}.crt"], cwd=folder, check=True, capture_output=True
        )
    both = [(folder / name).read_text() for name in ("broker.key", "broker.crt")]
    (folder / "broker.pem").write_text("".join(both))
    (folder / "password").write_text(PASSWORD + "\n")
    return folder


@pytest.fixture(scope="module")
def secure(java, keys):
    module = "org.apache.kafka.common.security"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keys / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": keys / "client.crt",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{module}.plain.PlainLoginModule required user_admin="{PASSWORD}" '
            f'user_confluent="{PASSWORD}" user_kafka_python="{PASSWORD}";'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{module}.scram.ScramLoginModule required;"
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:admin;User:CN=client",
    }
    with closing(Broker(listeners=["SSL", "SASL_SSL"], properties=properties)) as broker:
        yield broker.start(["--add-scram", f"SCRAM-SHA-512=[name=admin,password={PASSWORD}]"])


@pytest.fixture
def stage(secure, client_name):
    with closing(Stage(secure.address, kafka={"client": client_name})) as stage:
        yield stage


def reach(secure, keys, **settings):
    address = secure.address_of(settings["security_protocol"])
    return {"bootstrap_servers": address, "ssl_ca_file": str(keys / "broker.crt")} | settings


@pytest.mark.parametrize("method", ["certificate", "PLAIN", "SCRAM-SHA-512"])
def test_the_same_settings_log_in_with_either_client(secure, keys, stage, method):
    login = LOGIN | {"sasl_mechanism": method, "sasl_password": None}
    login["sasl_password_file"] = keys / "password"
    if method == "certificate":
        login = {
            "security_protocol": "SSL",
            "ssl_certificate_file": keys / "client.crt",
            "ssl_key_file": keys / "client.key",
            "ssl_key_password": KEY_PASSWORD,
        }
    stage.send("events", examples(5))
    stage.drain(kafka=reach(secure, keys, **login))
    assert len(stage.predictions()) == 5


def test_a_wrong_password_gives_one_line_without_it(secure, keys, stage):
    login = LOGIN | {"sasl_password": "wrong-secret-789", "connect_timeout_ms": 1500}
    worker = stage.spawn(kafka=reach(secure, keys, **login), http={"enabled": False})
    assert worker.wait(120) == 1
    (line,) = worker.output.splitlines()
    assert "the SASL user and password" in line
    assert "wrong-secret" not in line


def test_a_broker_that_the_ca_did_not_sign_is_refused(secure, keys, stage):
    login = LOGIN | {"ssl_ca_file": keys / "client.crt", "connect_timeout_ms": 1000}
    with pytest.raises(Unreachable, match="TLS files"):
        connect(stage.settings(kafka=reach(secure, keys, **login)).kafka)


def test_each_missing_right_is_named_until_the_worker_runs(secure, keys, stage, client_name):
    user = client_name.replace("-", "_")
    login = reach(secure, keys, **LOGIN | {"sasl_username": user})
    granted = []

    def grant(kind, name, *operations):
        pattern, allow = admin.ResourcePatternType, admin.AclPermissionType.ALLOW
        rules = [
            admin.AclBinding(kind, name, pattern.PREFIXED, f"User:{user}", "*", operation, allow)
            for operation in operations
        ]
        for created in stage.admin.create_acls(rules).values():
            created.result()
        granted.extend(rules)
        every = admin.AclBindingFilter("ANY", None, pattern.ANY, f"User:{user}", None, "ANY", "ANY")
        wait_for(lambda: len(stage.admin.describe_acls(every).result()) == len(granted))

    stage.send("events", examples(5))
    own = stage.name
    missing = {
        "grant this user Describe": ("TOPIC", own, "DESCRIBE"),
        f"Create topic '{own}-state'": ("TOPIC", own, "CREATE"),
        f"DescribeConfigs of topic '{own}-state'": ("TOPIC", own, "DESCRIBE_CONFIGS"),
        f"Read on group '{own}'": ("GROUP", own, "READ"),
        f"Write on transactional ids prefixed '{own}-'": ("TRANSACTIONAL_ID", own, "WRITE"),
    }
    for role in ("models", "predictions"):
        missing[f"Write to topic [^:]*'{own}-{role}'"] = ("TOPIC", f"{own}-{role}", "WRITE")
    for role in ("models", "events"):
        missing[f"Read topic '{own}-{role}'"] = ("TOPIC", f"{own}-{role}", "READ")
    for role in ("state", "join", "waiting", "checkpoints"):
        grant("TOPIC", f"{own}-{role}", "READ", "WRITE")
    while missing:
        with pytest.raises(UserError, match="grant this user") as raised:
            stage.drain(kafka=login)
        named = [complaint for complaint in missing if re.search(complaint, str(raised.value))]
        assert named, raised.value
        grant(*missing.pop(named[0]))
    stage.drain(kafka=login)
    assert len(stage.predictions()) == 5
