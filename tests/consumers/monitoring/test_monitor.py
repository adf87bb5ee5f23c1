import logging

import numpy as np
import pytest
from river import drift

import streambayes as sb
from consumers.errors import UserError
from consumers.monitoring.drift import DriftDetector
from consumers.monitoring.metrics import FiguresCollector
from consumers.monitoring.monitor import merge_totals
from consumers.monitoring.totals import Totals
from tests.rig import Rig, stream


def hits(model, X, y):
    """Test, then train, one row at a time."""
    right = []
    for x, label in zip(X, y, strict=True):
        right.append(model.predict_one(x) == label)
        model.learn_one(x, label)
    return right


def test_totals_and_the_window_match_a_row_by_row_loop():
    X, y = stream(2500)
    rig = Rig(challengers={"forgetful": sb.NaiveBayes(half_life=3)})
    rig.feed(X, y, size=333)
    right = hits(sb.NaiveBayes(), X, y)
    assert rig.metric("events_total") == rig.metric("labels_total") == 2500
    assert rig.metric("correct_total") == sum(right)
    accuracy = "window_accuracy_ratio"
    assert rig.metric(accuracy, role="champion", model="champion") == np.mean(right[-1000:])
    rival = np.mean(hits(sb.NaiveBayes(half_life=3), X, y)[-1000:])
    assert rig.metric(accuracy, role="challenger", model="forgetful") == rival
    repeats = np.mean([a == b for a, b in zip(y[-1001:-1], y[-1000:], strict=True)])
    assert rig.metric(accuracy, role="baseline", model="previous") == repeats
    assert rig.metric("latency_seconds_bucket", le="0.1") == 0
    assert rig.metric("latency_seconds_bucket", le="0.15") == 8


def test_an_aborted_transaction_counts_for_nothing():
    X, y = stream(600)
    rig = Rig(challengers={"twin": sb.NaiveBayes()})
    rig.predict(X, y)
    rig.monitor.dead_letter("bad_json", "oops")
    rig.monitor.dropped("expired", 3)
    assert Totals.from_bytes([rig.monitor.dump_totals()]).events == 600
    assert rig.metric("events_total") == 0
    rig.monitor.aborted()
    rig.model = sb.NaiveBayes()
    rig.challengers = {"twin": sb.NaiveBayes()}
    rig.feed(X, y)

    clean = Rig(challengers={"twin": sb.NaiveBayes()})
    clean.feed(X, y)
    assert rig.figures.process == clean.figures.process
    assert rig.figures.accuracy == clean.figures.accuracy
    assert not rig.figures.dead_letters


def test_counters_sum_across_workers_when_one_takes_over():
    X, y = stream(900)
    first, second = Rig(), Rig()
    first.feed(X[:400], y[:400])
    second.feed(X[400:600], y[400:600])
    shards = [first.monitor.dump_totals(), second.monitor.dump_totals()]
    second.monitor.restore_totals([merge_totals(shards)])
    second.feed(X[600:], y[600:])
    assert first.metric("events_total") + second.metric("events_total") == 900
    stored = Totals.from_bytes([second.monitor.dump_totals()])
    assert stored.events == stored.labels == 900
    assert stored.tally.correct == first.metric("correct_total") + second.metric("correct_total")


def test_stored_totals_keep_label_types_and_refuse_another_version():
    rig = Rig()
    rig.feed([{"x": 1.0}] * 8, [1, "1", 2.5, False] * 2)
    stored = rig.monitor.dump_totals()
    labels = {true for true, _ in Totals.from_bytes([stored]).tally.confusion}
    assert sorted(map(repr, labels)) == ["'1'", "1", "2.5", "False"]
    with pytest.raises(UserError, match="version 9"):
        rig.monitor.restore_totals([b"\x09" + stored[1:]])


@pytest.mark.parametrize("classes", [2, 12, 40])
def test_late_labels_score_the_emitted_prediction_on_another_worker(classes):
    X, y = stream(3000, classes)
    loss = {f"c{code}": {"review": 0.3} for code in range(classes)}
    first = Rig(loss=loss)
    receipts = first.predict(X[:5], receipts=True)  # no answer yet
    first.feed(X[:2000], y[:2000])
    receipts += first.predict(X[2000:], receipts=True)
    answers = first.model.process(X[2000:])
    decisions = first.risk.decide(answers)
    assert max(map(len, receipts)) == 28 + 8 * min(classes, 12)

    other = sb.NaiveBayes()  # it has the classes in another order, and other opinions
    other.process(X[:2000], y[1999::-1])
    second = Rig(other, {"added since": sb.NaiveBayes()}, loss)
    second.monitor.labelled(X[:5] + X[2000:], y[:5] + y[2000:], receipts, [30.0] * 1005)
    second.monitor.committed()

    tally = second.figures.process.tally
    columns = np.array([answers.classes.index(label) for label in y[2000:]])
    decided = [decisions.options[best] for best in decisions.best]
    assert (tally.unanswered, tally.correct) == (5, (answers.best == columns).sum())
    assert tally.log_loss == pytest.approx(
        -np.log(answers.probabilities[range(1000), columns]).mean()
    )
    assert tally.rejected == decided.count("review") > 0
    assert tally.cost_sum == pytest.approx(sum(map(first.risk.cost, y[2000:], decided)))
    assert tally.baseline_hits[1] == y[2000:].count(y[1999])
    assert second.metric("label_delay_seconds_sum") == 30 * 1005
    assert second.metric("window_accuracy_ratio", role="challenger", model="added since") is None


def test_a_predicted_class_that_has_not_reached_the_scoring_worker_is_still_an_answer():
    first, second = Rig(), Rig()
    first.feed([{"x": 1.0}] * 4, ["new"] * 4)
    X = [{"x": 1.0}]
    second.monitor.labelled(X, ["old"], first.predict(X, receipts=True))
    second.monitor.committed()
    tally = second.figures.process.tally
    assert (tally.answered, tally.correct, tally.unanswered) == (1, 0, 0)
    assert tally.summary()
    second.monitor.labelled(X, ["new"], first.predict(X, receipts=True))
    second.monitor.committed()
    second.wait(1)
    assert second.figures.window.accuracy == 0.5
    assert second.figures.window.confusion == {("new", "new"): 1, ("old", None): 1}


def test_a_challenger_learns_late_labels_as_the_champion_does():
    X, y = stream(1200)
    rig = Rig(challengers={"twin": sb.NaiveBayes()})
    for start in range(0, 1200, 100):
        rows, labels = X[start : start + 100], y[start : start + 100]
        receipts = rig.predict(rows, receipts=True)
        for model in (rig.model, *rig.challengers.values()):
            model.process(rows, labels, predict=False)
        rig.monitor.labelled(rows, labels, receipts)
        rig.monitor.committed()
    rig.wait(1)
    assert rig.figures.accuracy[0] == rig.figures.accuracy[-1] > 0.7


def test_drift_is_logged_counted_and_shown_until_it_has_passed(caplog):
    X, y = stream(9000, spread=0.25)
    rig = Rig(sb.NaiveBayes(half_life=200))
    rig.feed(X[:4000], y[:4000])
    assert (rig.state, rig.metric("drifts_total", direction="worse")) == ("healthy", 0)
    swapped = [{"c0": "c2", "c2": "c0"}.get(label, label) for label in y]
    with caplog.at_level(logging.WARNING):
        rig.feed(X[4000:4400], swapped[4000:4400])
    assert rig.state == "drift"
    assert rig.metric("drifts_total", direction="worse") == caplog.text.count("drift:") >= 1
    rig.feed(X[4400:], swapped[4400:], size=50)
    assert rig.state == "healthy"


@pytest.mark.parametrize("seed", range(5))
def test_blocks_find_a_change_about_when_adwin_does_row_by_row(seed):
    errors = np.random.default_rng(seed).random(24000) < np.repeat([0.1, 0.25], [20000, 4000])
    adwin, detector = drift.ADWIN(), DriftDetector()
    for row, error in enumerate(errors.tolist()):
        adwin.update(error)
        if adwin.drift_detected and row > 20000:
            break
    assert detector.update(errors[:20000]) == []
    before, after = detector.update(errors[20000 : row + 300])[0]
    assert before == pytest.approx(0.1, abs=0.02)
    assert after > before


@pytest.mark.parametrize("start", range(6000, 6032, 5))
def test_a_burst_of_errors_from_a_model_that_recovers_fast_is_found(start):
    rates = np.repeat([0.03, 0.6, 0.03], [start, 64, 500])
    changes = DriftDetector().update(np.random.default_rng(start).random(len(rates)) < rates)
    assert any(after > before for before, after in changes)


def test_the_status_names_each_kind_of_trouble():
    X, y = stream(1000)
    rig = Rig()
    rig.monitor.ready(False)
    assert rig.state == "starting"
    rig.monitor.ready()
    assert rig.state == "waiting for events"
    rig.monitor.dead_letter("bad_json", "oops")
    rig.monitor.committed()
    assert rig.state == "no usable events"
    rig.feed(X, y)
    assert rig.state == "healthy"
    rig.wait(3600)
    assert rig.state == "idle"
    rig.feed(X[:10])
    assert rig.state == "healthy"  # labels did not stop: everything did
    rig.feed(X[:400], size=1)
    assert rig.state == "no labels lately"
    rig.monitor.lag({("events", 0): 50_000})
    assert rig.state == "catching up"
    rig.wait(90)
    assert rig.state == "stalled"
    rig.monitor.lag({("events", 0): 0})
    rig.feed(X, y)
    assert rig.state == "healthy"
    rig.now += 90
    assert (rig.state, rig.metric("stuck")) == ("stalled", 1)


def test_metrics_stay_few_with_many_classes_and_attributes():
    X, y = stream(1500, classes=120, spread=30)
    rig = Rig()
    rig.feed([x | {f"a{(i + k) % 300}": 1.0 for k in range(40)} for i, x in enumerate(X)], y, 50)
    samples = {m.name: m.samples for m in FiguresCollector(rig.figures).collect()}
    cells = samples["streambayes_confusion"]
    assert len({cell.labels["actual"] for cell in cells}) == 41
    assert sum(cell.value for cell in cells) == 1499
    assert len(samples["streambayes_attribute_weight"]) == 40
    assert len(samples["streambayes_attribute_shift_ratio"]) == 20
