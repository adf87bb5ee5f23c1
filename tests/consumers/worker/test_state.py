"""Durable state: what comes back, what is refused, and what a commit costs."""

import random
from contextlib import closing

import confluent_kafka as ck
import pytest

import streambayes as sb
from consumers.errors import UserError
from consumers.kafka.client import Partition, Records
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings
from consumers.worker.models import learning
from consumers.worker.models import shard_store as shard
from consumers.worker.models.stored import pack, unpack
from consumers.worker.state.group import GroupState
from consumers.worker.state.keys import ShardId
from consumers.worker.state.progress import ProgressStore
from consumers.worker.state.records import Examples, Progress, Summary
from tests.consumers.worker.stage import (
    examples,
    labels_of,
    learn,
    unlabelled,
    wait_for,
)
from tests.streambayes.streams import MAKERS, as_rows, blobs, mixed, prequential

SHARD = ShardId("initial", "events-0")
SMALL_RECORDS = Settings(kafka={"bootstrap_servers": "unused", "max_record_bytes": 16_384})


def read_back(log):
    """The shard's store, as a worker would restore it from these compacted topics."""
    group = GroupState()
    for (topic, key), value in log.items():
        if topic.endswith("models"):
            group.apply(Records(Partition(topic, 0), [0], [key], [value], [0]))
    group.check_whole()
    store = shard.ShardStore(SMALL_RECORDS, SHARD, group, 1)
    for (topic, key), value in log.items():
        if topic.endswith("state"):
            store.apply(key, value)
    return store


def started(store, model):
    store.start(lambda: (pack(model), Summary(0)), shared=True)
    store.snapshot_now()
    return store


def load_shard(store):
    model = unpack(store.snapshot.data)
    for learned in store.journal.take_restored():
        learning.learn(model, learned)
    return model


def append_and_compact(log, outputs):
    for output in outputs:
        for key, value in zip(output.keys, output.values, strict=True):
            log.pop((output.topic, key), None)
            log[output.topic, key] = value


def commit(log, store):
    append_and_compact(log, store.take_changes())
    progress = ProgressStore(SMALL_RECORDS.internal_topics.models, [SHARD.task])
    progress.update(Progress([], b"", {SHARD.model: store.journal.end}))
    append_and_compact(log, progress.take_changes())


@pytest.mark.parametrize("seed", range(3))
def test_the_shard_can_be_restored_after_every_commit(seed, monkeypatch):
    chance, clock = random.Random(seed), [0.0]
    monkeypatch.setattr(shard, "SNAPSHOT_TIME_SHARE", float("inf"))
    monkeypatch.setattr(shard.time, "monotonic", lambda: clock[0])
    model, log = sb.GaussianBayes(), {}
    store = started(read_back(log), model)
    for turn in range(40):
        events = examples(chance.choice([0, 1, 40]), seed=(seed, turn), attributes=60)
        learn(model, events)
        store.learned(Examples([e["features"] for e in events], [e["label"] for e in events]))
        clock[0] += chance.random() / 4
        commit(log, store)
        restored = load_shard(next_store := read_back(log))
        assert restored.statistics() == model.statistics()
        if chance.random() < 0.1:
            model = restored
            store = started(next_store, model)
    assert read_back(log).snapshot.manifest.chunks > shard.CHUNKS_PER_COMMIT
    assert sum(topic.endswith("state") for (topic, _), value in log.items() if value) < 30
    append_and_compact(log, store.erase())
    assert [key for (_, key), value in log.items() if value] == [b"2/progress/events-0"]


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("rows", [mixed(300), as_rows(*blobs(300, 24))], ids=["mixed", "wide"])
def test_a_shard_restored_from_its_journal_is_the_same_to_the_last_bit(make, rows, monkeypatch):
    monkeypatch.setattr(shard, "SNAPSHOT_BYTES_PER_SECOND", 1e-6)  # no snapshot but the first
    store = started(read_back(log := {}), model := make())
    commit(log, store)
    for start in range(0, len(rows), 70):
        batch = [(x, y if n % 7 else None) for n, (x, y) in enumerate(rows[start : start + 70])]
        learning.predict(model, *map(list, zip(*batch, strict=True)))
        labelled = [(x, y) for x, y in batch if y is not None]
        store.learned(Examples(*map(list, zip(*labelled, strict=True))))
        commit(log, store)
    assert not unpack(read_back(log).snapshot.data).classes
    assert prequential(load_shard(read_back(log)), rows) == prequential(model, rows)


def test_a_snapshot_without_its_chunks_is_not_taken_for_no_state():
    commit(log := {}, started(read_back({}), sb.NaiveBayes()))
    del log[next(iter(log))]
    with pytest.raises(Interrupted, match="incomplete"):
        read_back(log)


def test_a_journal_that_lacks_a_part_is_not_taken_for_a_shorter_one(monkeypatch):
    monkeypatch.setattr(shard, "SNAPSHOT_BYTES_PER_SECOND", 1e-6)
    commit(log := {}, store := started(read_back({}), sb.NaiveBayes()))
    store.learned(Examples([{"x": 1}], ["ok"]))
    commit(log, store)
    del log[SMALL_RECORDS.internal_topics.state, b"2/journal/initial/events-0/0"]
    with pytest.raises(Interrupted, match="incomplete"):
        load_shard(read_back(log))


def test_a_model_of_50_megabytes_comes_back_and_commits_stay_small(
    make_stage, client_name, tmp_path
):
    model = sb.GaussianBayes()
    rows = [event["features"] for event in examples(330, attributes=256)]
    model.process(rows, [n // 3 for n in range(330)], predict=False)
    model.save(tmp_path / "large")
    stage = make_stage(client_name, model={"kind": "gaussian"})
    internal = stage.settings().internal_topics[:2]

    def written():
        return sum(len(m.value() or b"") for topic in internal for m in stage.read(topic))

    tables = {"warm_start": tmp_path / "large", "share_interval_ms": 600_000}
    with stage.running(worker=tables) as figures:
        snapshot = written()
        for n in range(5):
            stage.send("events", [{"id": n, "features": rows[n], "label": n}])
            wait_for(lambda n=n: figures.process.events > n)
    assert 50e6 < snapshot < written() < snapshot + 100_000, snapshot
    model.process(rows[:5], list(range(5)), predict=False)
    restored = stage.served(stage.drain())
    assert restored.class_counts == model.class_counts
    assert restored.predict_proba_one(rows[3]) == model.predict_proba_one(rows[3])


@pytest.mark.parametrize("other", [{"kind": "gaussian"}, {"kind": "naive", "half_life": 10}])
def test_another_model_is_refused_and_changes_nothing(make_stage, other):
    stage = make_stage(model={"kind": "naive"})
    stage.send("events", examples(20))
    stage.drain()
    with pytest.raises(UserError, match=r'holds kind "naive".*new kafka.group'):
        stage.drain(model=other)
    assert sum(stage.served(stage.drain()).class_counts.values()) == 20


@pytest.mark.parametrize("role", ["models", "state", "waiting"])
def test_deleted_state_is_never_replaced_in_silence(make_stage, client_name, role):
    stage = make_stage(client_name)
    stage.send("events", examples(5))
    stage.drain()
    topic = f"{stage.name}-{role}"
    stage.admin.delete_topics([topic])[topic].result()
    wait_for(lambda: topic not in stage.admin.list_topics().topics)
    with pytest.raises(UserError, match=f"its state in topic '{topic}' is gone"):
        stage.drain()


def test_offsets_set_by_hand_for_a_new_group_are_adopted_on_request(make_stage):
    stage = make_stage()
    stage.send("events", examples(5))
    with closing(ck.Consumer(stage.client_config | {"group.id": stage.name})) as operator:
        operator.commit(
            offsets=[ck.TopicPartition(stage.topics["events"], 0, 3)], asynchronous=False
        )
    with pytest.raises(UserError, match="adopt_offsets"):
        stage.drain()
    assert stage.drain(kafka={"adopt_offsets": True}).process.events == 2


def test_a_confusion_matrix_too_large_for_a_record_does_not_stop_the_worker(make_stage):
    stage = make_stage(kafka={"max_record_bytes": 16_384}, model={"kind": "naive"})
    chance = random.Random(0)
    stage.send("events", [e | {"label": f"{chance.randrange(50):0100}"} for e in examples(2000)])
    stage.drain()
    totals = stage.drain().group()
    assert totals.labels == 2000
    assert totals.tally.confusion


def test_expired_group_offsets_do_not_repeat_events(make_stage):
    stage = make_stage()
    stage.send("events", examples(20))
    stage.drain()
    stage.admin.delete_consumer_groups([stage.name])[stage.name].result()
    assert stage.drain().process.events == 0
    assert len(stage.predictions()) == 20


def test_state_of_an_unknown_version_is_refused(make_stage):
    stage = make_stage()
    stage.drain()
    stage.producer.produce(f"{stage.name}-models", b"?", b"3/snapshot/events-0")
    stage.producer.flush()
    with pytest.raises(UserError, match="not of state version 2"):
        stage.drain()


def test_pending_events_and_totals_come_back_and_labels_score_what_was_emitted(
    make_stage, client_name
):
    stage = make_stage(client_name, 3, 2)
    events = examples(400)
    stage.send("events", [*events[:100], *unlabelled(events[100:])])
    assert stage.drain().pending == 300
    stage.send("labels", [b"{", None, {"id": "e1"}, *labels_of(events[100:])])
    figures = stage.drain()

    truth = {event["id"]: event["label"] for event in events}
    answered = [p for p in stage.predictions() if p["prediction"] is not None]
    right = sum(p["prediction"] == truth[p["id"]] for p in answered)
    totals = figures.group()
    assert (figures.pending, totals.events, totals.labels) == (0, 400, 400)
    assert totals.tally.accuracy == right / len(answered)
    assert sorted(letter.value() for letter in stage.read("dead_letters")) == [b"{", b'{"id":"e1"}']
