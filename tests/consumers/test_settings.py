import re
from pathlib import Path

import pytest

from consumers.errors import UserError
from consumers.kafka import connect
from consumers.kafka.embedded import EmbeddedCluster
from consumers.settings import Settings, load_settings

ROOT = Path(__file__).parents[2]
BROKER = '[kafka]\nbootstrap_servers = "127.0.0.1:9092"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "settings.toml").write_text(text)
        settings = load_settings(tmp_path / "settings.toml")
        settings.model.build()
        for challenger in settings.challengers:
            challenger.build()
        return settings

    return load


@pytest.mark.parametrize("file", sorted((ROOT / "config").glob("*.toml")), ids=lambda f: f.name)
def test_the_examples_load(load, file, monkeypatch):
    if "sasl_username" in file.read_text():
        monkeypatch.setenv("STREAMBAYES_KAFKA__SASL_PASSWORD", "secret")
    assert load(file.read_text()).kafka.bootstrap_servers


def test_the_docs_name_every_key_and_their_examples_load(load):
    page = (ROOT / "docs/settings.md").read_text()
    for field in Settings.model_fields.values():
        for key, setting in getattr(field.annotation, "model_fields", {}).items():
            assert f"`{setting.alias or key}`" in page
    pages = page + (ROOT / "docs/service.md").read_text()
    for example in re.findall(r"```toml\n(.*?)```", pages, re.DOTALL):
        load(example if "bootstrap_servers" in example else BROKER + example)


def test_the_environment_overrides_the_file_key_by_key(load, monkeypatch):
    monkeypatch.setenv("STREAMBAYES_KAFKA__GROUP", "2024")
    monkeypatch.setenv("STREAMBAYES_KAFKA__OPTIONS", '{"client.rack": "a"}')
    monkeypatch.setenv("STREAMBAYES_MODEL__HALF_LIFE", "50")
    settings = load(BROKER + 'group = "file"\n[model]\nkind = "naive"')
    assert (settings.kafka.group, settings.kafka.bootstrap_servers) == ("2024", "127.0.0.1:9092")
    assert settings.kafka.options == {"client.rack": "a"}
    assert settings.model.build().half_life == 50


def test_the_embedded_cluster_ignores_the_environment(monkeypatch):
    monkeypatch.setenv("STREAMBAYES_KAFKA__BOOTSTRAP_SERVERS", "127.0.0.1:1")
    with EmbeddedCluster() as cluster:
        assert cluster.settings().kafka.bootstrap_servers == cluster.address


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "set kafka.bootstrap_servers or STREAMBAYES_KAFKA__BOOTSTRAP_SERVERS"),
        ("[kafka", "is not valid TOML"),
        ('[kafka]\nbootstrap_server = "a"', "did you mean bootstrap_servers?"),
        (BROKER + "[topic]", "unknown key topic: did you mean topics?"),
        (BROKER + 'client = "java"', "kafka.client: Input should be 'confluent' or 'kafka-python'"),
        (BROKER + 'security_protocol = "SASL_SSL"', "SASL needs sasl_username"),
        (BROKER + 'sasl_password = "x"', "needs security_protocol"),
        (BROKER + '[topics]\npredictions = "events"', "must all differ"),
        (BROKER + '[model]\nkind = "naive"\nhalflife = 3', "did you mean half_life?"),
        (BROKER + '[model]\nkind = "weighted"\nwindow = -1', "window"),
        (BROKER + '[model]\nloss = { a = "high" }', "loss"),
        (BROKER + '[worker]\nwarm_start = "absent"', "worker.warm_start"),
        (BROKER + "[[challengers]]\n[[challengers]]", "same name"),
    ],
)
def test_a_mistake_gives_one_line_that_says_what_to_change(load, text, message):
    with pytest.raises(UserError, match=re.escape(message)) as raised:
        load(text)
    assert "\n" not in str(raised.value)


def test_secrets_show_in_no_error_and_no_repr(load, client_name):
    login = BROKER + 'security_protocol = "SASL_SSL"\nsasl_password = "hunter2"\n'
    with pytest.raises(UserError) as incomplete:
        load(login + 'sasl_pasword = "hunter2"')
    options = '[kafka.options]\nacks = "hunter2"\nsecret = "hunter2"'
    settings = load(f'{login}client = "{client_name}"\nsasl_username = "me"\n{options}')
    with pytest.raises(UserError, match="refuses its settings") as refused:
        connect(settings.kafka)
    shown = [incomplete.value, refused.value, repr(settings), settings.model_dump_json()]
    assert "hunter2" not in " ".join(map(str, shown))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ('[model]\nclasses = ["ok", "fraud"]\nloss.fruad.ok = 5', "'fruad', which is not one of"),
        ('[model]\nloss.fraud.ok = "card.sum"\n[messages]\nignore = ["card"]', "ignore drops"),
    ],
)
def test_a_loss_that_could_never_apply_is_refused(load, tables, message):
    with pytest.raises(UserError, match=message):
        load(BROKER + tables)
