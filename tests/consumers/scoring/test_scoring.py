from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve

import streambayes as sb
from consumers.scoring import Baselines, Scorer, Tally


def stream(rows, classes, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows).tolist()
    return [{"x": label + rng.normal()} for label in y], y


def score(X, y, size, risk=None, model=None, **options):
    model = model or sb.NaiveBayes()
    scorer = Scorer(**options)
    for start in range(0, len(X), size):
        answers = model.process(X[start : start + size], y[start : start + size])
        decisions = risk and risk.decide(answers)
        losses = risk and (
            lambda y, options: np.array([[risk.cost(t, d) for d in options] for t in y])
        )
        scorer.add(y[start : start + size], answers, decisions, losses=losses)
    return scorer.tally


@pytest.mark.parametrize("classes", [2, 5, 150])
def test_metrics_match_scikit_learn(classes):
    X, y = stream(1500, classes)
    answers = sb.NaiveBayes().process(X, y)
    true, predicted = np.array(y[1:]), np.array(answers.classes)[answers.best[1:]]
    probabilities = answers.probabilities[1:]
    tally = score(X, y, 97)

    assert (tally.answered, tally.unanswered) == (1499, 1)
    assert tally.accuracy == pytest.approx(metrics.accuracy_score(true, predicted))
    assert tally.kappa == pytest.approx(metrics.cohen_kappa_score(true, predicted))
    assert tally.macro_f1 == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    assert tally.confusion == Counter(zip(true.tolist(), predicted.tolist(), strict=True))
    ordered = np.maximum(probabilities[:, np.argsort(answers.classes)], 1e-15)
    assert tally.log_loss == pytest.approx(metrics.log_loss(true, ordered))

    rows = tally.per_class()
    precision, recall, _, support = metrics.precision_recall_fscore_support(
        true, predicted, labels=[row["label"] for row in rows], zero_division=0
    )
    assert [row["precision"] or 0 for row in rows] == pytest.approx(precision)
    assert [row["recall"] or 0 for row in rows] == pytest.approx(recall)
    assert [row["support"] for row in rows] == list(support)

    nudged = np.minimum(probabilities.max(axis=1) + 1e-12, 1)  # its bins close on the right
    right, said = calibration_curve(true == predicted, nudged, n_bins=10)
    assert [b["accuracy"] for b in tally.calibration()] == pytest.approx(right)
    assert [b["confidence"] for b in tally.calibration()] == pytest.approx(said)


def obvious_guesses(codes):
    counts, majority, previous, guesses = Counter(), -1, -1, []
    for code in codes:
        guesses.append([majority, previous])
        if code >= 0:
            counts[code] += 1
            previous = code
            if counts[code] > counts[majority]:
                majority = code
    return guesses


@given(st.lists(st.lists(st.integers(-1, 3), max_size=30), max_size=12))
def test_baselines_match_the_obvious_loop_however_rows_are_batched(batches):
    baselines = Baselines()
    guesses = [row for batch in batches for row in baselines.process(np.array(batch, int)).tolist()]
    assert guesses == obvious_guesses([code for batch in batches for code in batch])


def test_delayed_baselines_see_only_the_labels_that_have_arrived():
    X, y = stream(400, 3)
    guesses = obvious_guesses(y)
    expected = [sum(guesses[i - 30][k] == y[i] for i in range(30, 400)) for k in (0, 1)]
    assert score(X, y, 17, delay=30).baseline_hits == expected


def test_baselines_follow_a_delay_that_varies():
    X, y = stream(400, 3)
    known = np.maximum.accumulate(np.arange(400) - np.random.default_rng(0).integers(60, size=400))
    known = known.clip(0)
    answers, scorer = sb.NaiveBayes().process(X, y), Scorer()
    for start in range(0, 400, 50):
        rows = slice(start, start + 50)
        part = sb.Answers(answers.classes, *(column[rows] for column in answers[1:4]))
        scorer.add(y[rows], part, known=known[rows])
    guesses = obvious_guesses(y)
    expected = [sum(guesses[known[i]][k] == y[i] for i in range(1, 400)) for k in (0, 1)]
    assert scorer.tally.baseline_hits == expected


def test_rejections_are_priced_and_counted_apart():
    X, y = stream(600, 2)
    loss = {0: {"review": 0.2}, 1: {0: 5, "review": 0.2}}
    twin = sb.MinimumRisk(sb.NaiveBayes(), loss)
    decisions = twin.decide(twin.model.process(X, y))
    decided = [decisions.options[best] for best in decisions.best[1:]]
    costs = [loss[t].get(d, float(t != d)) for t, d in zip(y[1:], decided, strict=True)]

    model = sb.NaiveBayes()
    tally = score(X, y, 600, sb.MinimumRisk(model, loss), model)
    assert tally.rejected == decided.count("review") > 0
    assert tally.cost == pytest.approx(np.mean(costs))
    assert {row["label"] for row in tally.per_class()} == {0, 1}
    assert tally.accuracy == score(X, y, 600).accuracy


def test_unlabelled_rows_are_skipped_and_nothing_gives_no_metrics():
    X, y = stream(50, 2)
    assert score(X, [None] * 50, 7) == Tally()
    assert Tally().accuracy is Tally().kappa is Tally().macro_f1 is Tally().log_loss is None
    assert score(X, y[:20] + [None] * 30, 7).answered == 19
