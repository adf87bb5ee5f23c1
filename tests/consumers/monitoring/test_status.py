"""Each trouble is named soon, for as long as it lasts, and then said to be over."""

import logging
import random
import re
from pathlib import Path

import numpy as np
import pytest

import streambayes as sb
from consumers.monitoring.problems import CHECKS
from tests.rig import Rig, payments, stream

ROOT = Path(__file__).parents[3]
LATE = {"topics": {"labels": "labels"}}


@pytest.fixture(autouse=True)
def everything_logged(caplog):
    caplog.set_level(logging.INFO, "consumers")


def healthy(**options):
    rig = Rig(**options)
    rig.feed(*stream(1200, spread=0.25))
    assert rig.state == "healthy"
    return rig


def assert_lasts(rig, state):
    for seconds in (0, 61, 3600):
        rig.wait(seconds)
        assert rig.state == state
    assert rig.metric("problem", problem=state.lower().replace(" ", "_")) == 1


def assert_over(rig, state, caplog):
    rig.figures.refresh()
    assert state not in [incident.problem.state for incident in rig.figures.incidents.open]
    assert state in [incident.problem.state for incident in rig.figures.incidents.ended]
    assert rig.metric("problem", problem=state.lower().replace(" ", "_")) == 0
    assert caplog.text.count(f" {state}: ") == 1
    assert re.search(f"over after .*: {state}", caplog.text)


def refuse(rig, messages, topic="events"):
    for _ in range(messages):
        rig.monitor.dead_letter("bad_json", "JSON is malformed", f"{topic}/0@1", b"{oops")
    rig.monitor.committed()
    rig.wait(1)


def test_the_states_of_an_untroubled_worker():
    X, y = stream(1000)
    rig = Rig()
    assert rig.state == "waiting for events"
    rig.feed(X[:10])
    assert rig.state == "waiting for labels"
    rig.feed(X, y)
    assert rig.state == "healthy"
    rig.monitor.ready(False)
    assert rig.state == "rejoining"
    rig.monitor.ready()
    rig.wait(3600)
    assert rig.state == "idle"
    rig.feed(X[:10])
    assert rig.state == "healthy"  # labels did not stop: everything did
    rig.feed(X[:400], size=1)
    assert rig.state == "no labels lately"


def test_a_backlog_and_a_stall():
    rig = healthy()
    rig.monitor.lag({("events", 0): 50_000})
    assert rig.state == "catching up"
    rig.wait(90)
    assert rig.state == "stalled"
    rig.monitor.lag({("events", 0): 0})
    assert rig.state == "healthy"
    rig.now += 90
    assert (rig.state, rig.metric("stuck")) == ("stalled", 1)


def test_kafka_is_named_also_once_the_worker_has_lost_its_partitions(caplog):
    rig = healthy()
    rig.monitor.broker(False)
    assert "kafka:9092" in rig.status.detail
    rig.monitor.ready(False)
    assert_lasts(rig, "Kafka unreachable")
    rig.monitor.broker(True)
    assert_over(rig, "Kafka unreachable", caplog)


@pytest.mark.parametrize("each_second", [1, 500])
def test_malformed_events_after_good_ones(each_second, caplog):
    rig = healthy()
    for _ in range(15):
        refuse(rig, each_second)
    assert_lasts(rig, "no usable events")
    assert "'dead-letters'" in rig.status.detail
    rig.feed(*stream(15 * each_second), size=each_second)
    assert_over(rig, "no usable events", caplog)


def test_a_few_dead_letters_are_no_trouble_but_malformed_labels_among_good_events_are():
    rig = healthy(**LATE)
    for seed in range(10):
        rig.predict(*stream(100, seed=seed, spread=0.25))
        refuse(rig, 10)
    assert rig.state == "healthy"
    rig.predict(*stream(100, spread=0.25))
    refuse(rig, 10, "labels")
    assert rig.state == "no usable labels"


def test_accuracy_at_chance_outlasts_the_drift_notice_and_a_restart(caplog):
    rig = healthy()
    X, y = stream(6000, seed=1, spread=0.25)
    shuffled = random.Random(0).sample(y, len(y))
    rig.feed(X[:400], shuffled[:400])
    assert rig.metric("problem", problem="drift") == 1
    assert re.search(r"drift: accuracy fell from 9\d\.\d% to [2-4]\d\.\d%", caplog.text)
    restarted = Rig(rig.model.copy())
    restarted.monitor.restore_totals([rig.monitor.dump_totals()])
    rig.feed(X[400:2000], shuffled[400:2000])
    assert_lasts(rig, "accuracy low")
    assert rig.metric("problem", problem="drift") == 0
    assert rig.metric("problem", problem="no_better_than_guessing") == 1
    rig.feed(X, y)
    assert_over(rig, "accuracy low", caplog)

    restarted.feed(X[400:800], shuffled[400:800])
    assert restarted.state == "accuracy low"


def test_drift_clears_when_the_stream_stops():
    X, y = stream(4600, spread=0.25)
    rig = Rig(sb.NaiveBayes(half_life=20))
    rig.feed(X[:4000], y[:4000])
    rig.feed(X[4000:], [{"c0": "c2", "c2": "c0"}.get(label, label) for label in y[4000:]])
    assert rig.state == "drift"
    rig.wait(61)
    assert rig.state == "healthy"


def test_a_rare_class_that_stops_being_caught_while_accuracy_stays_at_99_percent(caplog):
    rig = Rig()
    rig.feed(*payments(30_000), size=1000)
    rig.wait(61)
    assert rig.state == "healthy"
    assert "'fraud' was caught in" in rig.status.detail
    assert rig.metric("window_labels") > 8000
    rig.feed(*payments(6000, seed=1, signal=0), size=1000)
    assert rig.metric("window_accuracy_ratio", role="champion", model="champion") > 0.98
    assert "drift: recall of 'fraud' fell" in caplog.text
    assert_lasts(rig, "rare class missed")
    rig.feed(*payments(10_000, seed=2), size=1000)
    assert_over(rig, "rare class missed", caplog)


def test_thinning_the_common_class_is_no_drift():
    X, y = payments(60_000, rate=0.03, signal=1.5)
    rig = Rig()
    rig.model.process(X, y)
    for start in range(0, 60_000, 2000):
        step = 1 if start < 20_000 else 20
        kept = [n for n in range(start, start + 2000) if y[n] == "fraud" or n % step == 0]
        rows, labels = [X[n] for n in kept], [y[n] for n in kept]
        weights = np.where(np.array(labels) == "fraud", 1.0, step)
        rig.label(rows, labels, rig.predict(rows, receipts=True), weights)
        rig.monitor.committed()
    assert rig.metric("drifts_total", direction="worse") == 0


def test_labels_whose_ids_match_no_event(caplog):
    rig = healthy(**LATE)
    for _ in range(10):
        rig.monitor.joined(read=2, met=0, waiting=2)
        rig.monitor.committed()
        rig.wait(1)
    assert_lasts(rig, "labels match no event")
    assert "messages.id_field" in rig.status.detail
    rig.monitor.joined(read=30, met=30, waiting=0)
    rig.monitor.committed()
    assert_over(rig, "labels match no event", caplog)


def test_labels_of_events_that_the_join_sampled_out_are_no_trouble_until_none_matches():
    rig = healthy(**LATE)
    rig.monitor.dropped("evicted", 1080)
    for met in [5] * 10 + [0] * 5:
        assert rig.state == "healthy"
        rig.monitor.joined(50, met, 45)
        rig.monitor.committed()
        rig.wait(1)
    assert rig.state == "labels match no event"


def test_labels_for_one_class_name_the_default_label(caplog):
    X, _ = stream(130)
    rig = Rig(**LATE)
    rig.label(X, ["fraud"] * 130, rig.predict(X, receipts=True))  # none had an answer
    rig.monitor.committed()
    assert_lasts(rig, "one class only")
    assert "'fraud'" in rig.status.detail
    assert "join.default_label" in rig.status.detail
    assert [r.levelname for r in caplog.records if "join.default_label" in r.message] == ["WARNING"]
    rig.feed(X[:1], ["ok"])
    assert_over(rig, "one class only", caplog)


@pytest.mark.parametrize(
    ("tables", "advice"),
    [({}, "messages.label_field (perhaps to 'is_fraud')"), (LATE, "'labels' (topics.labels)")],
)
def test_many_events_and_no_label_name_the_likely_setting(tables, advice, caplog):
    rig = Rig(**tables)
    rig.feed([{"x": 1.0, "is_fraud": False}] * 1000)
    assert_lasts(rig, "no labels")
    assert advice in rig.status.detail
    assert advice in caplog.text


def test_every_problem_has_an_alert_and_is_documented():
    alerts = (ROOT / "config/prometheus/alerts.yml").read_text().lower()
    page = (ROOT / "docs/monitoring.md").read_text()
    for check in CHECKS:
        assert f"| {check.state} |" in page
        assert check.level != "bad" or check.state.lower().replace(" ", "_") in alerts


def test_an_attribute_whose_values_never_repeat_is_a_notice(caplog):
    X, y = stream(3000, spread=0.25)
    rig = Rig()
    rig.feed([x | {"order": f"order-{number}"} for number, x in enumerate(X)], y)
    assert rig.state == "healthy"
    assert rig.metric("problem", problem="values_never_repeat") == 1
    assert re.search(r"'order' has come twice.*messages\.id_field.*messages\.ignore", caplog.text)


def test_trouble_with_a_partition_leaves_with_it():
    rig = healthy()
    refuse(rig, 2000)
    assert rig.state == "no usable events"
    rig.monitor.lag({("events", 1): 0})
    assert rig.state == "healthy"
