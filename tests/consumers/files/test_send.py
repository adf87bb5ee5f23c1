import json
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from consumers.commands.file_arguments import opened
from consumers.errors import UserError
from consumers.files import replay
from consumers.files.delay import Delay
from consumers.files.notes import Notes
from consumers.settings import Settings
from tests.consumers.worker.stage import Stage


@pytest.fixture
def stage(broker, cli, payments):
    payments.to_csv("data.csv", index=False)
    with closing(Stage(broker.address, 1, 1, model={"kind": "naive"})) as stage:
        yield stage


def write_config(stage, client="confluent", **topics):
    kafka = stage.tables["kafka"] | {"client": client}
    lines = [f"kafka.{key} = {json.dumps(value)}" for key, value in kafka.items()]
    lines += [f'topics.{role} = "{name}"' for role, name in (stage.topics | topics).items()]
    Path("config.toml").write_text("\n".join(lines))


def values(stage, role):
    return [json.loads(message.value()) for message in stage.read(role)]


def test_rows_arrive_in_order_with_labels_inline(cli, stage, payments, client_name):
    write_config(stage, client_name)
    assert "Sent 300 events" in cli("send", "data.csv", "--config", "config.toml").stdout
    found = [event["features"] | {"label": event["label"]} for event in values(stage, "events")]
    assert found == [row.dropna().to_dict() for _, row in payments.iterrows()]
    assert values(stage, "labels") == []


def test_two_replays_with_late_labels_are_each_learned(cli, stage, payments):
    write_config(stage)
    for _ in range(2):
        cli("send", "data.csv", "--config", "config.toml", "--delay", 50)
    assert not any("label" in event for event in values(stage, "events"))
    stage.drain()
    assert stage.export().class_counts == Counter(payments["label"].tolist() * 2)


def test_a_missing_topic_or_a_bad_file_sends_nothing(cli, stage):
    write_config(stage, labels="misspelt")
    with pytest.raises(UserError, match=r"no topic 'misspelt' \(topics.labels\)"):
        cli("send", "data.csv", "--config", "config.toml", "--delay", 1)
    with Path("data.csv").open("a") as file:
        file.write("1,2\n")
    with pytest.raises(UserError, match="line 302"):
        cli("send", "data.csv", "--config", "config.toml")
    assert values(stage, "events") == []


class Recorder:
    """A producer and a clock that only sleeping moves."""

    def __init__(self):
        self.now, self.sent = 0.0, []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def send(self, topic, keys, values, times):
        self.sent += [(self.now, topic, key) for key in keys]

    def flush(self):
        self.flushed = len(self.sent)


def test_rate_and_delay_set_the_schedule(tmp_path, monkeypatch):
    (tmp_path / "data").write_text("id,x,label\na,1,y\nb,2,\nc,3,y\n")
    recorder = Recorder()
    monkeypatch.setattr(replay, "time", recorder)
    settings = Settings(kafka={"bootstrap_servers": "127.0.0.1:1"}, topics={"labels": "labels"})
    with opened([tmp_path / "data"], None, Notes()) as data:
        replay.replay(data.batches(1), recorder, settings, Delay(rows=1), rate=2)
    assert recorder.sent == [
        (0.0, "events", b"a"),
        (0.5, "events", b"b"),
        (1.0, "events", b"c"),
        (1.0, "labels", b"a"),
        (1.0, "labels", b"c"),
    ]
    assert recorder.flushed == 5


def test_a_replay_by_time_sends_only_the_reported_labels_and_stamps_all(cli, stage, client_name):
    write_config(stage, client_name)
    start = int(time.time()) - 5 * 86_400
    labels = ["ok", "fraud", "", "ok", "fraud"]
    rows = [f"e{i},{start + 86_400 * i},{i},{label}\n" for i, label in enumerate(labels)]
    Path("data.csv").write_text("id,at,x,label\n" + "".join(rows))
    options = ["--time", "at", "--delay", "2d", "--default-label", "ok"]
    shown = cli("send", "data.csv", "--config", "config.toml", *options).stdout
    assert "Sent 5 events" in shown
    assert "and 2 labels" in shown
    assert values(stage, "events") == [{"id": f"e{i}", "features": {"x": i}} for i in range(5)]
    stamps = [message.timestamp()[1] / 1000 - start for message in stage.read("events")]
    assert stamps == [86_400 * i for i in range(5)]
    assert values(stage, "labels") == [{"id": id_, "label": "fraud"} for id_ in ("e1", "e4")]
    on_time, held_to_now = (message.timestamp()[1] / 1000 for message in stage.read("labels"))
    assert on_time == start + 3 * 86_400
    assert start + 5 * 86_400 <= held_to_now <= time.time()


def test_the_key_of_a_model_per_key_is_sent_as_it_is_written(cli, stage):
    write_config(stage)
    with Path("config.toml").open("a") as file:
        file.write('\nmodel.per = "tenant"')
    tenants = [str(2**60 + number) for number in range(30)]
    Path("data.csv").write_text("Tenant,x,label\n" + "".join(f"{t},1,a\n" for t in tenants))
    cli("send", "data.csv", "--config", "config.toml")
    assert [event["features"]["tenant"] for event in values(stage, "events")] == tenants
