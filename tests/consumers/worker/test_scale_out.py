"""Several workers in one group, on Apache Kafka."""

import pytest
from confluent_kafka.admin import NewPartitions

import streambayes as sb
from consumers.errors import UserError
from streambayes.inputs.survey import survey
from tests.consumers.worker.stage import (
    assert_same_statistics,
    examples,
    labels_of,
    learn,
    unlabelled,
    wait_for,
    wait_until_shared,
)


def learned(stage, figures):
    return sum(stage.served(figures).class_counts.values())


@pytest.mark.parametrize(
    ("client", "kind"),
    [
        ("confluent", "adaptive"),
        ("kafka-python", "naive"),
        ("confluent", "weighted"),
        ("kafka-python", "gaussian"),
    ],
)
def test_workers_serve_one_model_and_count_a_warm_start_once(make_stage, client, kind, tmp_path):
    events = examples(1000)
    learn(single := sb.MODELS[kind](), events[:100])
    single.save(tmp_path / "start")
    stage = make_stage(
        client, 4, 3, model={"kind": kind}, worker={"warm_start": tmp_path / "start"}
    )
    with stage.running() as first:
        with stage.running() as second:
            wait_until_shared(first, second)
            stage.send("events", [*events[100:400], *unlabelled(events[400:])])
            stage.send("labels", labels_of(events[400:700]))
            wait_for(lambda: learned(stage, first) == learned(stage, second) == 700)
            assert first.process.events and second.process.events
        stage.send("labels", labels_of(events[700:]))
        wait_for(lambda: first.group().labels == 900)
        wait_for(lambda: learned(stage, first) == 1000)

    learn(single, events[100:])
    assert_same_statistics(stage.export(), single)
    assert sorted(p["id"] for p in stage.predictions()) == sorted(e["id"] for e in events[100:])
    assert all(prediction["prediction"] for prediction in stage.predictions())


def test_a_worker_without_a_partition_still_serves_the_model(make_stage):
    stage = make_stage()
    with stage.running() as first, stage.running() as second:
        stage.send("events", examples(50))
        wait_for(lambda: learned(stage, first) == learned(stage, second) == 50)
    assert first.process.events + second.process.events == 50


def test_added_partitions_keep_the_model(make_stage):
    stage, events = make_stage(label_partitions=1), examples(100)
    topic = stage.topics["events"]
    stage.send("events", unlabelled(events[:50]))
    stage.drain()
    stage.admin.create_partitions([NewPartitions(topic, 3)])[topic].result()
    wait_for(lambda: len(stage.producer.list_topics(topic).topics[topic].partitions) == 3)
    stage.send("events", unlabelled(events[50:]), partition=2)
    stage.send("labels", labels_of(events))
    assert learned(stage, stage.drain()) == 100


def test_every_shard_reads_values_as_the_warm_start_does(make_stage, tmp_path):
    start = sb.NaiveBayes()
    start.read_as(survey({"price": ["1.234,50", "7,25"]}))
    start.save(tmp_path / "start")
    stage = make_stage(
        partitions=2, model={"kind": "naive"}, worker={"warm_start": tmp_path / "start"}
    )
    with stage.running() as first, stage.running() as second:
        wait_until_shared(first, second)
        stage.send("events", [{"price": "1.250", "label": "ok"}], partition=1)
        wait_for(lambda: first.group().labels == 1)
    assert stage.export().statistics()["ok"]["mean"] == {"price": 1250}


def test_a_warm_start_of_another_kind_is_refused(make_stage, tmp_path):
    sb.NaiveBayes().save(tmp_path / "start")
    with pytest.raises(UserError, match=r'warm_start .* holds kind "naive"'):
        make_stage(worker={"warm_start": tmp_path / "start"}).drain()


def test_a_warm_start_brings_its_kinds(make_stage, tmp_path):
    sb.AdaptiveBayes(kinds={"zip": "categorical"}).save(tmp_path / "start")
    stage = make_stage(worker={"warm_start": tmp_path / "start"})
    stage.send("events", [{"features": {"zip": 80331}, "label": "ok"}])
    stage.drain()
    assert stage.export().attributes == {"zip": "categorical"}
