"""The whole group, as one worker sees it."""

import pytest

from consumers.monitoring.history import History, Point
from consumers.monitoring.report import decode, encode
from tests.rig import Rig, payments, stream


def worker(name, partition, **options):
    rig = Rig(**options)
    rig.figures.worker = name
    rig.monitor.lag({} if partition is None else {("events", partition): 7})
    return rig


def test_a_standby_shows_the_sum_of_the_others():
    first, second, standby = worker("a", 0), worker("b", 1), worker("c", None)
    for seed, rig in enumerate((first, second)):
        rig.feed(*stream(2000, seed=seed))
        rig.monitor.pending(10, 1)
    standby.monitor.peer_totals([first.monitor.dump_totals(), second.monitor.dump_totals()])
    standby.hear(first, second)
    group = standby.figures.overview
    assert [report.worker for report in group.workers] == ["a", "b", "c"]
    assert (group.lag, group.pending_events, group.throughput) == (14, 20, 400)
    expected = first.figures.overview.scores.long + second.figures.overview.scores.long
    assert group.scores.long == expected
    assert standby.state == "healthy"
    assert group.busiest.shifts


def test_another_workers_trouble_is_named_here_but_counted_there():
    here, there = worker("a", 0), worker("b", 1)
    here.feed(*stream(1200))
    there.monitor.dead_letter("bad_json", "oops", "events/1@0", b"{oops")
    there.monitor.committed()
    here.hear(there)
    assert (here.state, here.status.worker) == ("no usable events", "b")
    assert here.figures.overview.examples["bad_json"][0].excerpt == "{oops"
    assert here.metric("problem", problem="no_usable_events") == 0
    assert there.metric("problem", problem="no_usable_events") == 1


def test_a_silent_worker_is_lost_until_a_new_one_starts():
    here, there = worker("a", 0), worker("b", 1)
    here.feed(*stream(1200))
    here.hear(there)
    here.wait(50)  # this worker hears nothing at all, not even itself
    assert here.state == "healthy"
    for _ in range(5):
        here.hear()
    assert here.state == "worker lost"
    assert "Nobody reads 1 of its partitions" in here.status.detail
    here.monitor.lag({("events", 0): 0, ("events", 1): 0})
    assert "taken over" in here.status.detail
    here.hear(worker("b", None, now=here.now))
    assert here.state == "healthy"


def test_a_worker_that_says_goodbye_is_not_lost_and_its_scores_last_until_there_are_enough():
    old = worker("a", 0)
    old.feed(*payments(20_000), size=1000)
    new = worker("b", 0, model=old.model, now=old.now + 5)
    new.monitor.restore_totals([old.monitor.dump_totals()])
    old.figures.overview.own.left = True
    new.figures.peers.heard(old.figures.overview.own)
    new.feed(*payments(2000, seed=1), size=1000)
    assert new.state == "healthy"
    scores = new.figures.overview.scores
    assert scores.short.rows == 1000
    assert scores.long.support["fraud"] > 100
    new.feed(*payments(15_000, seed=2), size=1000)
    assert new.figures.overview.scores == new.figures.overview.own.scores[""]


def test_a_flood_of_one_reason_leaves_the_examples_of_another_and_excerpts_are_safe():
    rig = Rig()
    message = b'{"card": "4111 1111 1111 1111", "password": "hunter2", "x": \x1b\xff' + b"y" * 9000
    rig.monitor.dead_letter("bad_value", "4111111111111111 is no count", "events/0@1", message)
    for offset in range(500):
        rig.monitor.dead_letter("bad_json", "oops", f"events/0@{offset}", b"{")
    rig.monitor.committed()
    rig.wait(1)
    examples = rig.figures.overview.examples
    assert [each.source[-3:] for each in examples["bad_json"]] == ["499", "498", "497"]
    (example,) = examples["bad_value"]
    assert example.excerpt.startswith('{"card": "•••", "password": "•••", "x": \\x1b\\xffyyy')
    assert len(example.excerpt) < 260
    assert "4111" not in example.detail


def test_a_day_keeps_a_dip_of_one_second_in_bounded_space_and_goes_on_after_a_restart():
    history = History()
    for second in range(0, 100_000, 5):
        accuracy, lag = (0.3, 900) if second == 50_005 else (0.9, 0)
        history.add(Point(second, {"accuracy": accuracy, "lag": lag, "throughput": second % 10}))
    assert len(history.day) <= 721
    assert len(history.recent) <= 121
    dips = [point.values for point in history.day if point.values["accuracy"] < 0.9]
    assert dips == [{"accuracy": 0.3, "lag": 900, "throughput": pytest.approx(2.5)}]

    restarted = History()
    restarted.add(Point(100_030, {"accuracy": 0.8}))
    restarted.resume(decode(encode(history), History))
    history.add(Point(100_030, {"accuracy": 0.8}))
    assert restarted == history
