"""Stray timestamps do not move event time, and a backlog is read in its order."""

import random
import time

import pytest

from consumers.worker.join import Arrivals, PendingEvent
from consumers.worker.join.records import Parcel, event_of
from tests.consumers.worker.joins import LoneJoin
from tests.consumers.worker.stage import examples, labels_of, unlabelled, wait_for

HOUR = 3_600_000
DAY = 24 * HOUR
NAIVE = {"kind": "naive"}


def now():
    return int(time.time() * 1000)


@pytest.mark.parametrize("default_label", [None, "ok"])
@pytest.mark.parametrize(("age", "stray_age"), [(30, 0), (30, 20), (30, 15_000), (0.3, 30)])
def test_strays_among_events_and_labels_lose_no_label(default_label, age, stray_age):
    """Ages are in days. One event in twenty is astray, as are the first and the last."""
    chance = random.Random(0)
    join = LoneJoin(expire_seconds=3600, default_label=default_label)
    start = now() - int(age * DAY)
    stray = now() - stray_age * DAY
    step = HOUR // 100
    for n in range(400):
        is_stray = n in (0, 399) or chance.random() < 0.05
        join.events([n], [stray if is_stray else start + n * step])
        if n >= 60:
            join.labels([n - 60], [stray if n % 7 == 0 else start + n * step])
        if n % 50 == 0:
            join.restart()
    join.labels(range(340, 400), [start + 400 * step] * 60)
    join.events(range(1000, 1040), [now() + DAY] * 40)
    labelled = {n for n, label, _ in join.learned if label == "fraud"}
    held = [event_of(entry) for entry in join.join.events.entries.values()]
    assert labelled | {each.features for each in held if each.label} >= set(range(1, 400))


def test_a_slow_word_that_a_source_was_idle_does_not_cover_a_replay_since():
    join = LoneJoin(expire_seconds=1).join
    event = PendingEvent({}, b"")
    join.process([], Arrivals(range(40), [DAY] * 40, [event] * 40), Arrivals())
    was_idle = Parcel(watermarks={"labels-0": now()})
    wait_for(lambda: now() > was_idle.watermarks["labels-0"])
    join.process([], Arrivals(range(40, 80), [2 * DAY] * 40, [event] * 40), Arrivals())
    join.process([was_idle], Arrivals(), Arrivals())
    assert join.expire({}, ["labels-0"]).drops == {}
    assert join.expire({"labels-0": now()}, ["labels-0"]).drops == {"expired": 40}


def test_a_backlog_of_the_last_minute_expires_as_it_is_read():
    join = LoneJoin(expire_seconds=1).join
    start = now() - 20_000
    times = range(start, start + 10_000, 100)
    join.process([], Arrivals(range(100), times, [PendingEvent({}, b"")] * 100), Arrivals())
    assert join.expire({"events-0": start + 5000}, ["events-0"]).drops == {"expired": 40}


def test_a_stray_event_holds_up_no_expiry():
    join = LoneJoin(expire_seconds=1)
    join.events(["stray"], [now()])
    join.events(range(1000), range(1000, 101_000, 100))
    assert len(join.join.events) < 30
    assert b"stray" in join.join.events.entries


@pytest.mark.parametrize("role", ["events", "labels"])
def test_one_message_stamped_now_expires_nothing_of_a_replay(make_stage, role):
    stage = make_stage("confluent", 2, 1, model=NAIVE, join={"expire_seconds": 3600})
    events = examples(101)
    then = now() - 30 * DAY
    with stage.running() as figures:
        stage.send("events", unlabelled(events[:100]), timestamp=then)
        wait_for(lambda: figures.pending == 100)
        stage.send(role, (unlabelled if role == "events" else labels_of)(events[100:]))
    assert stage.drain().group().dropped == {}
    stage.send("labels", labels_of(events[:100]), timestamp=then + 1000)
    totals = stage.drain().group()
    assert (totals.labels, totals.dropped) == (100, {})


@pytest.mark.parametrize("stamps", ["own", "strays", "when sent"])
def test_a_backlog_knows_the_labels_of_its_time_and_no_more(make_stage, stamps):
    """The class changes every 500 events, and a label comes 500 events after its own."""
    model = NAIVE | {"half_life": 20}
    stage = make_stage("confluent", 3, 2, model=model, join={"expire_seconds": 600})
    start = now() - 30 * DAY
    for n in range(4000):
        stamp = start + n * 1000
        is_stray = stamps == "strays" and n % 50 == 0
        event = {"id": n, "features": {"x": 1}}
        stage.send("events", [event], flush=False, timestamp=0 if is_stray else stamp)
        label_stamp = 0 if is_stray or stamps == "when sent" else stamp + 500_000
        stage.send("labels", [{"id": n, "label": n // 500}], flush=False, timestamp=label_stamp)
    stage.producer.flush()
    totals = stage.drain().group()
    assert (totals.labels, totals.dropped) == (4000, {})
    if stamps == "own":
        predicted = {each["id"]: each["prediction"] for each in stage.predictions()}
        assert [predicted[n] for n in range(800, 4000, 500)] == list(range(7))
