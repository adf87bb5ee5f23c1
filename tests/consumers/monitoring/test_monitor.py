"""Counts and scores, through commits, restarts and late labels."""

import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics

import streambayes as sb
from consumers.errors import UserError
from consumers.monitoring import metrics as definitions
from consumers.monitoring.metrics import METRICS, FiguresCollector
from consumers.monitoring.totals import Totals
from tests.rig import Rig, payments, stream


def hits(model, X, y):
    """Test, then train, one row at a time."""
    right = []
    for x, label in zip(X, y, strict=True):
        right.append(model.predict_one(x) == label)
        model.learn_one(x, label)
    return right


def samples(rig):
    return {metric.name: metric.samples for metric in FiguresCollector(rig.figures).collect()}


@pytest.mark.parametrize("size", [250, 2500])
def test_totals_and_the_window_match_a_row_by_row_loop(size):
    X, y = stream(2500)
    rig = Rig(challengers={"forgetful": sb.NaiveBayes(half_life=3)})
    rig.feed(X, y, size)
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
    assert rig.metric("latency_seconds_bucket", le="0.15") == 2500 / size


def test_an_aborted_transaction_counts_for_nothing():
    X, y = stream(600)
    rig = Rig()
    rig.predict(X, y)
    rig.monitor.dead_letter("bad_json", "oops")
    rig.monitor.dropped("expired", 3)
    assert Totals.from_bytes([rig.monitor.dump_totals()]).events == 600
    assert rig.metric("events_total") == 0
    rig.monitor.aborted()
    rig.model = sb.NaiveBayes()
    rig.feed(X, y)

    clean = Rig()
    clean.feed(X, y)
    assert rig.figures.process == clean.figures.process
    assert rig.figures.overview.scores == clean.figures.overview.scores
    assert not rig.figures.overview.examples


def test_counters_sum_across_workers_when_one_takes_over():
    X, y = stream(900)
    first, second = Rig(), Rig()
    first.feed(X[:400], y[:400])
    second.feed(X[400:600], y[400:600])
    second.monitor.restore_totals([first.monitor.dump_totals(), second.monitor.dump_totals()])
    second.feed(X[600:], y[600:])
    assert first.metric("events_total") + second.metric("events_total") == 900
    stored = Totals.from_bytes([second.monitor.dump_totals()])
    assert stored.events == stored.labels == 900
    assert stored.tally.correct == first.metric("correct_total") + second.metric("correct_total")


def test_a_task_that_is_taken_over_is_not_counted_twice():
    first, second = Rig(), Rig()
    first.feed(*stream(400))
    second.monitor.peer_totals([first.monitor.dump_totals()])
    second.monitor.restore_totals([first.monitor.dump_totals()], [])
    assert second.figures.group().labels == 400


def test_stored_totals_keep_label_types_and_refuse_another_version():
    rig = Rig()
    rig.feed([{"x": 1.0}] * 8, [7, "seven", 2.5, False] * 2)
    stored = rig.monitor.dump_totals()
    labels = Totals.from_bytes([stored]).tally.support
    assert sorted(map(repr, labels)) == ["'seven'", "2.5", "7", "False"]
    with pytest.raises(UserError, match="version 9"):
        rig.monitor.restore_totals([b"\x09" + stored[1:]])


def test_stored_totals_fit_a_small_record_whatever_the_labels():
    random = np.random.default_rng(0)
    names = [random.bytes(100).hex() for _ in range(40)]
    X, y = stream(2000, classes=40, spread=30)
    rig = Rig(kafka={"bootstrap_servers": "unused", "max_record_bytes": 20_000})
    rig.feed(X, [names[int(label[1:])] for label in y])
    stored = rig.monitor.dump_totals()
    assert len(stored) <= 5000
    assert sum(Totals.from_bytes([stored]).tally.confusion.values()) == 1999


def test_the_totals_and_receipts_of_release_0_1_0_open():
    """It had learned 6 "a" and 2 "b", and then said 3 to 1 for "a", beside one challenger."""
    rig = Rig(challengers={"twin": sb.NaiveBayes()})
    rig.model.process([{}, {}], ["a", "b"])
    rig.monitor.serving(rig.model)
    rig.monitor.restore_totals([bytes.fromhex(V1_TOTALS)])
    stored = rig.figures.stored
    assert (stored.events, stored.labels, stored.tally.rows) == (9, 8, 7)
    assert stored.tally.confusion == {("a", "a"): 5, ("b", "a"): 2}
    assert stored.dead_letters == {"bad_json": 1}

    old = bytes.fromhex(V1_RECEIPT)
    rig.monitor.labelled([{}] * 3, ["a", "b", "b"], [old, *rig.predict([{}], receipts=True), old])
    rig.monitor.committed()
    tally = rig.figures.process.tally
    assert tally.log_loss_sum == pytest.approx(-np.log([0.75, 0.5, 0.25]).sum())
    assert rig.figures.stored.labels == 11


V1_TOTALS = (
    "0185a66576656e747309a574616c6c798ca9636f6e667573696f6e8292a161a1610592a162a16102a8616e737765"
    "72656407a7636f727265637405aa756e616e73776572656401a76465636964656400a872656a656374656400ac6c"
    "6f675f6c6f73735f73756dcb4010d81024dda195a8636f73745f73756dcb0000000000000000ad626173656c696e"
    "655f68697473920506a862696e5f726f77739a00000000000000070000a862696e5f686974739acb000000000000"
    "0000cb0000000000000000cb0000000000000000cb0000000000000000cb0000000000000000cb00000000000000"
    "00cb0000000000000000cb4014000000000000cb0000000000000000cb0000000000000000ae62696e5f636f6e66"
    "6964656e63659acb0000000000000000cb0000000000000000cb0000000000000000cb0000000000000000cb0000"
    "000000000000cb0000000000000000cb0000000000000000cb4015000000000000cb0000000000000000cb000000"
    "0000000000ac646561645f6c65747465727381a86261645f6a736f6e01a764726f7070656480a664726966747380"
)
V1_RECEIPT = (
    "01020300ea49a348fa66af1b0000000000000000fa66af1b39358230fa66af1bfa66af1b393582300000403f0000"
    "803e"
)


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
    expected = metrics.roc_auc_score(columns == 0, answers.probabilities[:, 0])
    auc = second.metric("window_auc_ratio", class_=answers.classes[0])
    assert auc == pytest.approx(expected, abs=1e-3)


def test_a_weighted_sample_of_late_labels_gives_the_rare_class_and_the_costs_of_scikit_learn():
    X, y = payments(30_000, signal=2.5)
    rig = Rig(loss={"fraud": {"ok": "amount"}, "ok": {"fraud": 2}})
    rig.model.process(X[:20_000], y[:20_000])
    kept = [n for n in range(20_000, 30_000) if y[n] == "fraud" or n % 10 == 0]
    X, y = [X[n] for n in kept], [y[n] for n in kept]
    is_fraud = np.array(y) == "fraud"
    weights = np.where(is_fraud, 1.0, 10.0)
    chance = np.array([p["fraud"] for p in rig.model.predict_proba_many(X)])
    blocked = np.array(rig.risk.predict_many(X)) == "fraud"
    amount = np.array([x["amount"] for x in X])
    rig.label(X, y, rig.predict(X, receipts=True), weights)
    rig.monitor.committed()

    assert rig.metric("labels_total") == rig.metric("window_labels") == len(y)
    assert rig.metric("scored_total") == weights.sum()
    for name, expected in {
        "average_precision": metrics.average_precision_score(
            is_fraud, chance, sample_weight=weights
        ),
        "precision": metrics.precision_score(is_fraud, chance > 0.5, sample_weight=weights),
        "recall": metrics.recall_score(is_fraud, chance > 0.5),
    }.items():
        assert rig.metric(f"window_{name}_ratio", class_="fraud") == pytest.approx(
            expected, abs=0.01
        )
    assert rig.metric("class_caught_total", class_="fraud") == (blocked & is_fraud).sum()
    costs = np.where(blocked, 2 * ~is_fraud, amount * is_fraud)
    assert rig.metric("window_cost") == pytest.approx(np.average(costs, weights=weights))
    always_ok = np.average(amount * is_fraud, weights=weights)
    assert rig.metric("window_constant_cost", class_="ok") == pytest.approx(always_ok)


def test_a_predicted_class_that_has_not_reached_the_scoring_worker_is_still_an_answer():
    first, second = Rig(), Rig()
    first.feed([{"x": 1.0}] * 4, ["new"] * 4)
    X = [{"x": 1.0}]
    for label in ("old", "new"):
        second.label(X, [label], first.predict(X, receipts=True))
        second.monitor.committed()
    second.wait(1)
    assert second.figures.overview.scores.short.confusion == {("old", None): 1, ("new", "new"): 1}


def test_challengers_are_scored_on_late_labels_as_the_served_model_is():
    X, y = stream(1200)
    rig = Rig(challengers={"forgetful": sb.NaiveBayes(half_life=1), "twin": sb.NaiveBayes()})
    for start in range(0, 1200, 100):
        rows = X[start : start + 100]
        rig.label(rows, y[start : start + 100], rig.predict(rows, receipts=True))
        rig.monitor.committed()
    rig.wait(1)
    group = rig.figures.overview
    assert group.scores_of("twin") == group.scores
    assert group.scores.long.skill > 0.4 > group.scores_of("forgetful").long.skill


def test_metrics_stay_few_with_many_classes_and_attributes():
    X, y = stream(2000, classes=120, spread=30)
    rig = Rig()
    rig.feed([x | {f"a{(i + k) % 300}": 1.0 for k in range(40)} for i, x in enumerate(X)], y, 50)
    found = samples(rig)
    cells = found["streambayes_confusion"]
    assert len({cell.labels["actual"] for cell in cells}) <= 51
    assert sum(cell.value for cell in cells) == 1999
    assert len(found["streambayes_attribute_weight"]) == 40
    assert len(found["streambayes_attribute_shift_ratio"]) == 20


def test_long_class_names_stay_apart_in_the_metrics():
    X, y = stream(300, classes=2)
    rig = Rig()
    rig.feed(X, ["x" * 120 + label for label in y])
    assert len(samples(rig)["streambayes_class_scored"]) == 2


def test_a_burst_of_one_off_labels_leaves_nothing_behind_and_a_real_new_class_shows():
    X, y = stream(6000)
    rig = Rig()
    rig.feed(X[:1000], y[:1000])
    size = len(rig.monitor.dump_totals())
    for start in range(0, 1000, 100):
        rig.feed(X[:100], [f"id-{start + n}" for n in range(100)])
        assert len(rig.monitor.dump_totals()) < size + 2500
        assert sum(map(len, samples(rig).values())) < 200
    rig.feed(X, ["late" if label == "c2" else label for label in y])
    assert len(rig.model.classes) == 4
    assert len(rig.monitor.dump_totals()) < size + 400
    assert rig.metric("model_dropped", kind="classes") == 1000
    named = {sample.labels["class"] for sample in samples(rig)["streambayes_class_scored"]}
    assert named == {"c0", "c1", "c2", "late", "(others)"}
    assert rig.metric("class_scored_total", class_="late") == y.count("c2")


def test_memory_stays_flat_under_endless_one_off_labels():
    X, y = stream(200)
    rig = Rig()
    rig.feed(X, y)
    answers = rig.model.process(X)

    def feed(batches):
        for batch in batches:
            labels = [f"id-{batch}-{n}" if n % 2 else "c0" for n in range(200)]
            rig.monitor.predicted(X, labels, answers)
            rig.monitor.committed()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = feed(range(40)), feed(range(40, 200))
    finally:
        tracemalloc.stop()
    assert late < early + 400_000
    assert rig.metric("window_accuracy_ratio", role="baseline", model="majority") == 0.5


def test_the_docs_list_every_metric():
    page = (Path(__file__).parents[3] / "docs/monitoring.md").read_text()
    documented = {name.removesuffix("_total") for name in re.findall(r"`(\w+)`", page)}
    assert {metric.name for metric in METRICS} - documented == set()


def test_the_docs_example_adds_two_metrics(monkeypatch):
    page = (Path(__file__).parents[3] / "docs/monitoring.md").read_text()
    example = re.search(r"### Adding a metric.*?```text(.*?)```", page, re.DOTALL)[1]
    monkeypatch.setattr(definitions, "METRICS", eval(f"[{example}]", vars(definitions)))
    rig = Rig()
    rig.feed(*stream(500))
    assert rig.metric("unanswered_total") == 1
    assert rig.metric("window_kappa") == rig.figures.process.tally.kappa


def test_numbered_classes_keep_their_type_under_a_loss_that_spells_them():
    X, y = stream(300, classes=2)
    rig = Rig(loss={"1": {"0": 5}})
    rig.feed(X, [int(label[1]) for label in y])
    rig.label(X[:1], ["1"], rig.predict(X[:1], receipts=True))
    rig.monitor.committed()
    assert rig.figures.stored.classes == {0: y.count("c0"), 1: y.count("c1") + 1}
