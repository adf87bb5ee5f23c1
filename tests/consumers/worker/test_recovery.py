"""Mishaps that a worker gets over by itself, on Apache Kafka."""

import json
from contextlib import nullcontext

import pytest
from confluent_kafka.admin import NewTopic

import streambayes as sb
from consumers.kafka.errors import RecordRefused
from consumers.worker import loop
from tests.consumers.worker.stage import (
    examples,
    labels_of,
    unlabelled,
    wait_for,
    wait_until_shared,
)

NAIVE = {"kind": "naive"}


@pytest.fixture(autouse=True)
def retry_at_once(monkeypatch):
    monkeypatch.setattr(loop, "RETRY_SECONDS", 0)


def recreate(stage, role, **config):
    topic = stage.topics[role]
    stage.admin.delete_topics([topic])[topic].result()
    config = {key.replace("_", "."): str(value) for key, value in config.items()}
    new = NewTopic(topic, 1, config=config)
    wait_for(lambda: not stage.admin.create_topics([new])[topic].exception())  # once it is gone
    wait_for(lambda: topic in stage.admin.list_topics().topics)
    stage.reconnect()


@pytest.mark.parametrize("running", [False, True], ids=["stopped", "running"])
def test_an_events_topic_that_was_made_again_is_read_from_its_start(
    make_stage, client_name, running, caplog
):
    stage, events = make_stage(client_name, model=NAIVE), examples(250)
    stage.send("events", events[:100])
    stage.drain()
    with stage.running() if running else nullcontext() as figures:
        recreate(stage, "events")
        stage.send("events", events[100:])
        wait_for(lambda: not running or figures.process.events >= 150)
    stage.drain()
    assert [p["id"] for p in stage.predictions()] == [event["id"] for event in events]
    assert "was deleted and made again; reading it from its start" in caplog.text


def test_compacted_output_topics_get_a_key_for_an_event_that_has_none(make_stage, client_name):
    stage = make_stage(client_name, model=NAIVE)
    recreate(stage, "predictions", cleanup_policy="compact")
    recreate(stage, "dead_letters", cleanup_policy="compact")
    stage.send("events", [{"id": "keyed", "x": 1}])
    stage.send("events", [b'{"id": 7, "x": 1}', b'{"x": 1}', b"{"])
    stage.drain()
    place = stage.topics["events"].encode() + b"/0@"
    assert [m.key() for m in stage.read("predictions")] == [b"keyed", b"7", place + b"2"]
    assert [m.key() for m in stage.read("dead_letters")] == [place + b"3"]


def test_what_is_too_large_for_an_output_topic_becomes_a_dead_letter(make_stage, client_name):
    stage = make_stage(client_name, model=NAIVE)
    recreate(stage, "predictions", max_message_bytes=250_000)
    stage.send("events", [{"id": "large", "x": 1}], key=b"k" * 300_000)
    stage.send("events", examples(5))
    stage.drain()
    assert len(stage.predictions()) == 5
    assert [json.loads(m.value())["id"] for m in stage.read("dead_letters")] == ["large"]


def test_a_refusal_that_nothing_mends_is_a_clear_exit(make_stage, client_name):
    stage = make_stage(client_name, model=NAIVE, kafka={"max_record_bytes": 20_000})
    recreate(stage, "predictions", max_message_bytes=500)
    stage.send("events", examples(1), key=b"k" * 1000)
    with pytest.raises(RecordRefused, match=r"Write to topic.*max\.message\.bytes"):
        stage.drain()


def test_after_a_burst_of_one_off_labels_predictions_shrink_and_a_new_class_is_learned(make_stage):
    stage = make_stage(model=NAIVE)
    junk = [event | {"label": event["id"]} for event in examples(1500, 1, first=1000)]
    after = examples(3000, 2, first=3000)
    for event in after[::3]:
        event["label"] = "new"
        event["features"]["x0"] += 10
    for part in (examples(500), junk, after):
        stage.send("events", part)
        stage.drain()
    stage.send("events", [{"id": "last", "x0": 10, "x1": 0, "x2": 0}])
    stage.drain()
    *earlier, last = stage.predictions()
    assert len(earlier) == 5000
    assert (last["prediction"], set(last["probabilities"])) == ("new", {"ok", "bad", "new"})
    assert set(stage.export().classes) == {"ok", "bad", "new"}


def test_a_label_outside_model_classes_is_refused_and_its_event_is_still_predicted(make_stage):
    stage = make_stage(label_partitions=1, model=NAIVE | {"classes": ["ok", 1]})
    labels = ["ok", "typo", "1", 1, 2]
    events = [{"id": n, "features": {"x": n}, "label": label} for n, label in enumerate(labels * 2)]
    stage.send("events", [*events[:5], *unlabelled(events[5:])])
    stage.send("labels", labels_of(events[5:]))
    figures = stage.drain()
    assert len(stage.predictions()) == 10
    assert sorted(stage.export().class_counts.values()) == [2, 4]
    assert (figures.pending, figures.process.dropped) == (2, {"refused_label": 2})
    assert [json.loads(m.value())["label"] for m in stage.read("dead_letters")] == ["typo", 2]


def test_an_idle_shard_is_aged_by_the_labels_of_the_whole_group(make_stage):
    stage = make_stage(partitions=2, model=NAIVE | {"half_life": 100})
    before, after = examples(2000), examples(1000, 1, first=2000)
    for event in after:
        event["label"] = {"ok": "bad", "bad": "ok"}[event["label"]]
    busy_alone = sb.NaiveBayes(half_life=100)
    busy_alone.learn_many([e["features"] for e in after], [e["label"] for e in after])
    probe = {"x0": 1.5, "x1": 1.5, "x2": 1.5}
    expected = pytest.approx(busy_alone.predict_proba_one(probe), abs=0.02)

    with stage.running() as first, stage.running() as second:
        wait_until_shared(first, second)
        for partition, events, total in [(0, before, 2000), (1, after, 3000)]:
            stage.send("events", events, partition=partition)
            for figures in (first, second):
                wait_for(lambda f=figures, n=total: sum(stage.served(f).class_counts.values()) == n)
        assert stage.served(first).predict_proba_one(probe) == expected
        assert stage.served(second).predict_proba_one(probe) == expected
        assert stage.export().predict_proba_one(probe) == expected
    assert stage.served(stage.drain()).predict_proba_one(probe) == expected
