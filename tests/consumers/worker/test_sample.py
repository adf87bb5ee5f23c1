"""Beyond memory the pending events lie on disk, and beyond the caps they are a sample."""

import numpy as np
import pytest

from consumers.worker.join import spill
from tests.consumers.worker.joins import LoneJoin

BATCH = 100


def run(is_fraud, delay, risks=None, restarts=False, **table):
    """One event a second, all within one wait. Returns the join after all have expired."""
    count = len(is_fraud)
    join = LoneJoin(expire_seconds=2 * count, **{"default_label": "ok"} | table)
    for first in range(0, count + delay, BATCH):
        ids = range(first, min(first + BATCH, count))
        join.events(ids, [n * 1000 for n in ids], risks and risks[first : first + BATCH])
        due = [n for n in range(max(0, first - delay), first + BATCH - delay) if is_fraud[n]]
        join.labels(due, [first * 1000] * len(due))
        assert len(join.join.events) <= join.join.events.caps.entries
        if restarts and first % 3000 == 0:
            join.restart()
    join.settings.join.max_pending += 20
    join.restart()
    join.events([f"later{n}" for n in range(20)], [10_000 * count] * 20)
    return join


def weight_of(join, label):
    return sum(weight for _, each, weight in join.learned if each == label)


def frauds(count, rate, seed=0):
    return (np.random.default_rng(seed).random(count) < rate).tolist()


def test_within_the_caps_nothing_is_sampled():
    join = run(frauds(2000, 0.02), 1000, max_pending=2000)
    assert [(n, weight) for n, _, weight in join.learned] == [(n, 1) for n in range(2000)]


def test_what_does_not_fit_in_memory_is_kept_whole_on_disk():
    is_fraud = frauds(10_000, 0.05)
    join = run(is_fraud, 5000, restarts=True, memory_megabytes=0.1)
    assert join.learned == [(n, "fraud" if y else "ok", 1) for n, y in enumerate(is_fraud)]
    assert join.drops == {}
    join.commit()
    assert len(join.changelog) == 20 + 1  # the later events, and the clock


def test_memory_is_bounded_also_in_a_restore_and_a_spilled_id_is_still_known():
    join = LoneJoin(memory_megabytes=0.1)
    join.events(range(5000), range(5000))
    for _ in range(2):
        assert len(join.join.events) == 5000
        assert len(join.join.events.entries) < 350
        join.restart()
    join.events([0], [5000])
    join.labels([1], [5000])
    assert (join.drops, join.learned) == ({"duplicate_event": 1}, [(1, "fraud", 1)])


def test_a_full_disk_leaves_a_sample_and_says_so(monkeypatch, caplog):
    monkeypatch.setattr(spill, "SCHEMA", spill.SCHEMA + "PRAGMA max_page_count = 20;")
    join = run(frauds(5000, 0.05), 100, memory_megabytes=0.2)
    assert "database or disk is full" in caplog.text
    assert len(join.learned) < 3000
    assert weight_of(join, "ok") + weight_of(join, "fraud") == pytest.approx(5000, abs=20)


def test_caps_that_are_lowered_keep_the_whole_weight():
    join = LoneJoin(memory_megabytes=0.1, default_label="ok", expire_seconds=100)
    join.events(range(5000), range(5000))
    join.settings.join.max_pending = 1000
    join.restart()
    join.events([5000], [5000])
    assert len(join.join.events) == 1000
    join.events(range(6000, 6020), [10**6] * 20)
    assert weight_of(join, "ok") == pytest.approx(5001, abs=20)


def test_beyond_both_memory_and_the_caps_the_rate_stays_true():
    is_fraud = frauds(20_000, 0.2)
    join = run(is_fraud, 9000, restarts=True, max_pending=4000, memory_megabytes=0.3)
    assert weight_of(join, "fraud") == pytest.approx(sum(is_fraud), rel=0.15)
    assert weight_of(join, "ok") + weight_of(join, "fraud") == pytest.approx(20_000, abs=20)


def test_every_prompt_positive_is_kept_and_the_weights_add_up():
    is_fraud = frauds(20_000, 0.01)
    join = run(is_fraud, 200, restarts=True, max_pending=1000)
    kept = [(n, weight) for n, label, weight in join.learned if label == "fraud"]
    assert kept == [(n, 1) for n in np.flatnonzero(is_fraud)]
    assert weight_of(join, "ok") == is_fraud.count(False)
    assert join.drops == {"evicted": 19_000}


@pytest.mark.parametrize(
    ("rate", "delay", "default_label"), [(0.2, 9000, "ok"), (0.6, 200, "ok"), (0.2, 9000, None)]
)
def test_the_rate_stays_true_when_positives_are_lost(rate, delay, default_label):
    is_fraud = frauds(20_000, rate)
    join = run(is_fraud, delay, restarts=True, max_pending=3000, default_label=default_label)
    assert sum(label == "fraud" for _, label, _ in join.learned) < sum(is_fraud) / 2
    assert weight_of(join, "fraud") == pytest.approx(sum(is_fraud), rel=0.12)
    if default_label:
        assert weight_of(join, "ok") + weight_of(join, "fraud") == 20_000


def test_risky_events_are_kept_best_and_no_group_is_biased():
    random = np.random.default_rng(0)
    risks = np.where(random.random(30_000) < 0.02, 0.5, 0.002)
    is_fraud = random.random(30_000) < risks
    join = run(is_fraud.tolist(), 15_000, risks.tolist(), max_pending=3000)
    kept = {n for n, label, _ in join.learned if label == "fraud"}
    assert len(kept & set(np.flatnonzero(risks > 0.1))) > 0.95 * is_fraud[risks > 0.1].sum()
    risky = sum(weight for n, _, weight in join.learned if risks[n] > 0.1)
    assert risky == pytest.approx((risks > 0.1).sum(), rel=0.15)
