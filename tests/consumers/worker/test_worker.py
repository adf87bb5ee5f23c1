"""One worker on Apache Kafka: its answers, its dead letters and its refusals."""

import json
import threading

import confluent_kafka as ck
import pytest
from confluent_kafka.admin import NewTopic

import streambayes as sb
from consumers.errors import UserError
from consumers.kafka import connect
from consumers.kafka.embedded import EmbeddedCluster
from consumers.monitoring.monitor import Monitor
from consumers.worker import Worker
from tests.consumers.messages.registry_mock import avro_bytes, avro_record, running_registry
from tests.consumers.worker.stage import examples, labels_of, learn, unlabelled, wait_for


def headers(message):
    return {name: value.decode() for name, value in message.headers()}


@pytest.mark.parametrize("kind", ["naive", "weighted", "gaussian", "adaptive"])
def test_answers_are_exactly_the_librarys_across_a_restart(make_stage, client_name, kind):
    """A worker snapshots only as it starts here, so every restart has a journal to replay."""
    worker = {"batch_size": 70, "share_interval_ms": 600_000}
    stage = make_stage(client_name, model={"kind": kind}, worker=worker)
    events = examples(600)
    for event in events[::7]:
        del event["label"]
    for start in range(0, len(events), 200):
        stage.send("events", events[start : start + 200])
        stage.drain()

    model = sb.MODELS[kind]()
    for event, message in zip(events, stage.read("predictions"), strict=True):
        assert message.key() == event["id"].encode()
        assert json.loads(message.value()) == {
            "id": event["id"],
            "prediction": model.predict_one(event["features"]),
            "probabilities": model.predict_proba_one(event["features"]),
            "model_version": 1,
        }
        if "label" in event:
            model.learn_one(event["features"], event["label"])


def test_bad_messages_become_dead_letters_and_the_worker_goes_on(make_stage, client_name):
    stage = make_stage(client_name, messages={"max_attributes": 10})
    wide = json.dumps({"features": {f"x{n}": n for n in range(11)}}).encode()
    bad = [b"{not json", b"[1]", b'{"features": {"x": 1}, "label": [1]}', b"[" * 5000, wide, b""]
    huge = b'{"features": {"x": "' + b"a" * 1_020_000 + b'"}}'
    first, last = examples(2)
    stage.send("events", [first, *bad, None, huge])
    stage.send("events", [{"id": "k", "features": {"x0": 1}}], key=b"k" * 950_000)
    stage.send("events", [last])
    figures = stage.drain()

    assert [prediction["id"] for prediction in stage.predictions()] == ["e0", "e1"]
    *letters, cut, long_key = stage.read("dead_letters")
    assert [letter.value() for letter in letters] == bad
    assert [headers(letter)["offset"] for letter in letters] == list("123456")
    assert headers(letters[0]).items() >= {("reason", "bad_json"), ("partition", "0")}
    assert headers(letters[0])["topic"] == stage.topics["events"]
    assert huge.startswith(cut.value())
    assert headers(cut)["truncated_from"] == str(len(huge))
    assert headers(cut)["reason"] == headers(long_key)["reason"] == "too_large"
    assert sum(figures.group().dead_letters.values()) == 8


def test_a_row_that_only_the_model_refuses_is_a_dead_letter(make_stage):
    stage = make_stage(model={"kind": "naive", "kinds": "count"})
    rows = [
        {"id": n, "features": {"word": count}, "label": 1} for n, count in enumerate([1, -1, 2])
    ]
    stage.send("events", rows)
    stage.drain()
    assert [(p["id"], p["prediction"]) for p in stage.predictions()] == [(0, None), (2, 1)]
    (letter,) = stage.read("dead_letters")
    assert headers(letter).items() >= {("reason", "bad_row"), ("offset", "1")}


def test_a_loss_adds_the_decision_of_least_risk(make_stage):
    stage = make_stage(model={"kind": "naive", "loss": {"bad": {"ok": 1e6}}})
    stage.send("events", [*examples(200), {"id": "q", "features": {"x0": -0.5}}])
    stage.drain()
    last = stage.predictions()[-1]
    assert (last["prediction"], last["decision"]) == ("ok", "bad")


def test_aborted_input_is_never_read(make_stage, client_name):
    stage = make_stage(client_name)
    upstream = ck.Producer(stage.client_config | {"transactional.id": stage.name})
    upstream.init_transactions()
    ends = (upstream.abort_transaction, upstream.commit_transaction, upstream.abort_transaction)
    for event, end in zip(examples(3), ends, strict=True):
        upstream.begin_transaction()
        upstream.produce(stage.topics["events"], json.dumps(event))
        upstream.flush()
        end()
    stage.drain()
    assert [prediction["id"] for prediction in stage.predictions()] == ["e1"]


def test_a_missing_topic_is_named_or_created(make_stage, client_name):
    stage = make_stage(client_name)
    topics = {"events": f"{stage.name}-absent"}
    with pytest.raises(UserError, match=r"no topic '\S+-absent' \(topics.events\)"):
        stage.drain(topics=topics)
    stage.drain(topics=topics | {"create_partitions": 2})
    assert len(stage.admin.list_topics().topics[topics["events"]].partitions) == 2


def test_an_internal_topic_that_would_lose_state_is_refused(make_stage, client_name):
    stage = make_stage(client_name)
    name = f"{stage.name}-state"
    stage.admin.create_topics([NewTopic(name, 1)])[name].result()
    with pytest.raises(UserError, match=r"cleanup\.policy=delete; set it to compact"):
        stage.drain()


def test_offsets_lost_to_retention_stop_the_worker_until_it_is_told_to_skip(
    make_stage, client_name
):
    stage = make_stage(client_name)
    stage.drain()
    stage.send("events", examples(10))
    for deleted in stage.admin.delete_records(
        [ck.TopicPartition(stage.topics["events"], 0, 6)]
    ).values():
        deleted.result()
    with pytest.raises(UserError, match=r"no longer has offset 0.*kafka.skip_lost_offsets"):
        stage.drain()
    stage.drain(kafka={"skip_lost_offsets": True})
    assert [prediction["id"] for prediction in stage.predictions()] == ["e6", "e7", "e8", "e9"]


def test_a_registry_outage_is_outlasted_with_no_dead_letter(make_stage):
    schema = avro_record("Event", id="string", x="double", label="string")
    with running_registry() as registry:
        stage = make_stage(registry={"url": registry.url})
        row = {"id": "a", "x": 1.5, "label": "ok"}
        stage.send("events", [registry.add(schema) + avro_bytes(schema, row)])
        registry.status["/"] = 503
        with stage.running() as figures:
            wait_for(lambda: len(registry.requests) >= 2)
            registry.status.clear()
            wait_for(lambda: figures.process.events)
    assert [prediction["id"] for prediction in stage.predictions()] == ["a"]
    assert not list(stage.read("dead_letters"))


def test_the_commands_run_stop_on_sigterm_and_export(make_stage, client_name, tmp_path):
    stage = make_stage(client_name)
    worker = stage.spawn().wait_to_say("serving")
    stage.send("events", events := examples(50))
    wait_for(lambda: len(stage.predictions()) == 50)
    worker.stop()
    export = stage.spawn("export", "--out", tmp_path / "model")
    assert export.wait() == 0, export.output
    learn(model := sb.AdaptiveBayes(), events)
    row = events[0]["features"]
    assert sb.load(tmp_path / "model").predict_proba_one(row) == model.predict_proba_one(row)


def test_a_worker_runs_on_the_embedded_cluster(client_name):
    with EmbeddedCluster() as cluster:
        settings = cluster.settings(kafka={"client": client_name}, topics={"labels": "labels"})
        client, events = connect(settings.kafka), examples(300)
        producer = client.producer()
        for topic, messages in (("events", unlabelled(events)), ("labels", labels_of(events))):
            producer.send(topic, [None] * 300, [json.dumps(each).encode() for each in messages])
        producer.flush()
        producer.close()
        client.close()
        monitor = Monitor(settings)
        thread = threading.Thread(target=Worker(settings, monitor).run, args=(True,))
        thread.start()
        thread.join()
    assert (monitor.figures.process.events, monitor.figures.process.labels) == (300, 300)
