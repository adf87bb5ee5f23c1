"""The label join by itself, and on Apache Kafka."""

import random
import sys
import time
import uuid

import pytest

from consumers.kafka.client import Partition, Records
from consumers.settings import Settings
from consumers.worker import stored
from consumers.worker.join import Join
from consumers.worker.state import Ledger
from tests.consumers.worker.stage import examples, labels_of, unlabelled, wait_for

DAY_MS = 86_400_000


def settings(**join):
    return Settings(kafka={"bootstrap_servers": "unused", "max_record_bytes": 16_384}, join=join)


def alone(**join):
    return Join(settings(**join), 1, Ledger(frozenset([0])))


def entries(*numbers, padding=""):
    contents = [[n, padding] for n in numbers]
    return list(zip([b"%d" % n for n in numbers], stored.entries(numbers, contents), strict=True))


@pytest.mark.parametrize("seed", range(10))
def test_any_order_route_and_restart_matches_each_pair_once(seed):
    chance = random.Random(seed)
    slots = [frozenset([0, 1]), frozenset([2])]
    joins = [Join(settings(), 3, Ledger(owned)) for owned in slots]
    messages = [("events", n) for n in range(300)]
    messages += [("labels", n) for n in range(100, 400) for _ in range(1 + n % 2)]
    chance.shuffle(messages)
    log, matched = [], []

    def commit(join):
        for topic, keys, values, slot, _ in list(join.outputs()):
            assert all(len(value or b"") < 16_384 for value in values)
            if topic.endswith("state"):
                log.append(Records(Partition(topic, slot), [], keys, values, []))
            else:
                for key, value in zip(keys, values, strict=True):
                    joins[slot == 2].receive(key, value)

    for turn, (side, number) in enumerate(messages, 1):
        getattr(chance.choice(joins), f"add_{side}")(entries(number, padding="x" * 2000))
        if chance.random() < 0.02 or turn == len(messages):
            for join in joins * 2:
                commit(join)
            matched += [pair for join in joins for pair in join.matches]
            ledgers = [Ledger(owned) for owned in slots]
            for records in log:
                for ledger in ledgers:
                    ledger.apply(records)
            assert [each.events for each in ledgers] == [join.events.entries for join in joins]
            joins = [Join(settings(), 3, ledger) for ledger in ledgers]

    assert all(event == label for event, label in matched)
    assert sorted(stored.entry_time(event) for event, _ in matched) == list(range(100, 300))
    assert sum(len(join.events) for join in joins) == 100


def test_repeats_are_counted():
    join = alone()
    join.add_events(entries(1, 1))
    join.add_labels(entries(1, 1, 2, 2))
    assert len(join.matches) == 1
    assert join.drops == {"duplicate_event": 1, "duplicate_label": 2}


def test_expiry_follows_event_time_but_waits_for_the_slowest_input():
    join, sources = alone(expire_seconds=1), ["events-0", "labels-0"]
    join.add_labels(entries(50))
    join.add_events(entries(100, 2000, 5000))
    for marks, left in [
        ({"events-0": 10**9}, 3),
        ({"labels-0": 1500}, 2),
        ({"labels-0": 10**9}, 1),
    ]:
        join.announce(marks)
        join.expire(sources)
        assert len(join.events) == left
    assert join.drops == {"expired": 2, "unmatched_label": 1}


def test_the_caps_drop_the_oldest():
    join = alone(max_pending=3, max_megabytes=0.01)
    join.add_events(entries(1, 2, 3, 4, 5))
    join.trim()
    assert list(join.events.entries) == [b"3", b"4", b"5"]
    join.add_events(entries(6, 7, padding="x" * 6000) + entries(8, padding="x" * 20_000))
    join.trim()
    assert list(join.events.entries) == [b"7"]
    assert +join.drops == {"evicted": 6, "too_large": 1}


def test_a_pending_event_of_8_attributes_takes_under_500_bytes():
    count = 20_000
    features = {f"attribute_{n:02}": n + 0.5 for n in range(8)}
    join = alone()
    ids = [str(uuid.uuid4()).encode() for _ in range(count)]
    packed = stored.entries(range(count), [(features, bytes(44))] * count)
    join.add_events(zip(ids, packed, strict=True))
    table = join.events.entries
    assert sum(map(sys.getsizeof, [table, *table, *table.values()])) / count < 420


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
    assert "dropped from the label join as expired" in caplog.text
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
