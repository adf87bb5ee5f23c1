"""The label join by itself, and on Apache Kafka."""

import random
import sys
import time
import uuid

import pytest

from consumers.settings import Settings
from consumers.worker.join import Arrivals, Join, PendingEvent
from consumers.worker.join.records import decode_parcel
from consumers.worker.join.restore import JoinRestore
from tests.consumers.worker.stage import examples, labels_of, unlabelled, wait_for

DAY_MS = 86_400_000


def settings(**join):
    kafka = {"bootstrap_servers": "unused", "max_record_bytes": 16_384}
    return Settings(kafka=kafka, join=join)


def opened(owned=(0,), slots=1, log=(), **tables):
    join = Join(settings(**tables), slots, owned)
    for slot, key, value in log:
        if slot in owned:
            join.apply(key, value)
    join.open()
    return join


def events(*numbers, padding=""):
    """Each has its number for its id and its time."""
    return Arrivals(numbers, numbers, [PendingEvent([n, padding], b"") for n in numbers])


def labels(*numbers):
    return Arrivals(numbers, numbers, numbers)


@pytest.mark.parametrize("seed", range(10))
def test_any_order_route_and_restart_matches_each_pair_once(seed):
    chance = random.Random(seed)
    slots = [(0, 1), (2,)]
    joins = [opened(owned, 3) for owned in slots]
    messages = [(events(n, padding="x" * 2000), labels()) for n in range(300)]
    messages += [(events(), labels(n)) for n in range(100, 400) for _ in range(1 + n % 2)]
    chance.shuffle(messages)
    log, matched = [], []

    def process(join, *arguments):
        matches = join.process(*arguments).matches
        assert join is joins[0] or not matches.events  # AdaptiveBayes has one learner
        matched.extend(zip(matches.events, matches.labels, strict=True))

    def commit(join):
        for topic, keys, values, slot, _ in join.take_changes():
            assert all(len(value or b"") < 16_384 for value in values)
            if topic.endswith("waiting"):
                log.extend((slot, *record) for record in zip(keys, values, strict=True))
            else:
                process(joins[slot == 2], list(map(decode_parcel, values)), events(), labels())

    for turn, arrivals in enumerate(messages, 1):
        process(chance.choice(joins), [], *arrivals)
        if chance.random() < 0.02 or turn == len(messages):
            for join in joins * 3:
                commit(join)
            before = [join.events.entries for join in joins]
            joins = [opened(owned, 3, log) for owned in slots]
            assert [join.events.entries for join in joins] == before

    assert all(event.features[0] == label for event, label in matched)
    assert sorted(label for _, label in matched) == list(range(100, 300))
    assert sum(len(join.events) for join in joins) == 100


def test_repeats_are_counted():
    joined = opened().process([], events(1, 1), labels(1, 1, 2, 2))
    assert joined.matches.labels == [1]
    assert joined.drops == {"duplicate_event": 1, "duplicate_label": 2}


def test_expiry_follows_event_time_but_waits_for_the_slowest_input():
    join, sources = opened(expire_seconds=1), ["events-0", "labels-0"]
    drops = join.process([], events(100, 2000, 5000, 5001, 5002), labels(50)).drops
    for watermarks, left in [
        ({"events-0": 10**9}, 5),
        ({"labels-0": 1500}, 4),
        ({"labels-0": 10**9}, 3),
    ]:
        drops += join.expire(watermarks, sources).drops
        assert len(join.events) == left
    assert drops == {"expired": 2, "unmatched_label": 1}


def test_both_caps_hold():
    join = opened(max_pending=3, max_megabytes=0.01)
    drops = join.process([], events(1, 2, 3, 4, 5), labels(11, 12, 13, 14)).drops
    assert len(join.events) == 3
    assert list(join.labels.entries) == [b"12", b"13", b"14"]
    drops += join.process([], events(6, 7, padding="x" * 6000), labels()).drops
    drops += join.process([], events(8, padding="x" * 20_000), labels()).drops
    assert join.events.size <= 10_000
    assert drops == {"evicted": 7 - len(join.events), "evicted_label": 1, "too_large": 1}


def test_a_pending_event_of_8_attributes_takes_under_500_bytes():
    count = 20_000
    event = PendingEvent({f"attribute_{n:02}": n + 0.5 for n in range(8)}, bytes(44))
    join = opened()
    ids = [uuid.uuid4() for _ in range(count)]
    join.process([], Arrivals(ids, range(count), [event] * count), labels())
    table = join.events.entries
    assert sum(map(sys.getsizeof, [table, *table, *table.values()])) / count < 420


def test_events_are_predicted_while_the_join_is_restored(make_stage, client_name, monkeypatch):
    stage, rows = make_stage(client_name, 2, 1, model={"kind": "naive"}), examples(200)
    stage.send("events", unlabelled(rows[:100]))
    stage.drain()
    with monkeypatch.context() as slow:
        slow.setattr(JoinRestore, "advance", lambda *_: time.sleep(0.01))
        with stage.running() as figures:
            for part in (rows[100:150], rows[150:]):
                stage.send("events", unlabelled(part))
                stage.send("labels", labels_of(part))
                wait_for(lambda last=part[-1]["id"]: last in {p["id"] for p in stage.predictions()})
            stage.send("labels", labels_of(rows[:100]))
            assert figures.group().labels == 0
            slow.undo()
            wait_for(lambda: figures.group().labels == 200)
    totals = stage.drain().group()
    assert (totals.events, totals.labels, totals.dropped) == (200, 200, {})


def test_drops_are_counted_and_logged_and_an_idle_label_topic_stalls_nothing(
    make_stage, client_name, caplog
):
    stage = make_stage(client_name, 2, 1, join={"expire_seconds": 3600})
    events, now = unlabelled(examples(30)), int(time.time() * 1000)
    with stage.running() as figures:
        stage.send("labels", [{"id": "nobody", "label": "ok"}], timestamp=now - DAY_MS)
        stage.send("events", events[:10], timestamp=now - DAY_MS)
        wait_for(lambda: figures.pending == 10)
        stage.send("events", [*events[10:], {"features": {"x0": 1}}])
        wait_for(lambda: sum(figures.group().dropped.values()) == 12)
    assert len(stage.predictions()) == 31
    assert figures.group().dropped == {"expired": 10, "unmatched_label": 1, "no_id": 1}
    assert "dropped as expired" in caplog.text
    assert stage.drain().pending == 20


def test_a_backlog_longer_than_the_expiry_loses_no_label(make_stage, client_name):
    stage = make_stage(client_name, 2, 1, join={"expire_seconds": 60}, worker={"batch_size": 20})
    events, now = examples(2000), int(time.time() * 1000)
    for n in range(20):
        part, stamp = events[100 * n : 100 * n + 100], now - DAY_MS + n * 3_600_000
        stage.send("events", unlabelled(part), timestamp=stamp)
        stage.send("labels", labels_of(part), timestamp=stamp + 1000)
    totals = stage.drain().group()
    assert (totals.labels, totals.dropped) == (2000, {})


def test_a_backlog_larger_than_the_cap_loses_no_label(make_stage, client_name):
    stage = make_stage(client_name, 1, 1, model={"kind": "naive"}, join={"max_pending": 20_000})
    events, now = examples(80_000, attributes=1), int(time.time() * 1000)
    for n in range(0, len(events), 500):
        part, stamp = events[n : n + 500], now - DAY_MS + n
        stage.send("events", unlabelled(part), timestamp=stamp, flush=False)
        stage.send("labels", labels_of(part), timestamp=stamp + 1000, flush=False)
    stage.producer.flush()
    totals = stage.drain().group()
    assert (totals.labels, totals.dropped) == (80_000, {})


def test_a_full_join_and_an_empty_label_topic_stall_nothing(make_stage, client_name):
    stage = make_stage(client_name, 1, 2, join={"max_pending": 10}, worker={"batch_size": 5})
    stage.send("events", unlabelled(examples(100)))
    figures = stage.drain()
    assert (figures.process.events, figures.pending) == (100, 10)
    assert figures.process.dropped == {"evicted": 90}
