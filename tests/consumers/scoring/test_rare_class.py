"""Scores for a rare class, against scikit-learn."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax
from sklearn import metrics

import streambayes as sb
from consumers.scoring import Ranking, Scorer, Tally, Window
from consumers.scoring.window import rare_classes


def answers_of(classes, table):
    return sb.Answers(classes, table, np.full(len(table), len(classes)), table.argmax(axis=1))


def fraud(rows, rate=0.01, sharpness=1.0, seed=0):
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(rows) < rate
    log_odds = np.log(rate) + 2.5 * (rng.normal(size=rows) + 2.5 * is_fraud) - 3.1
    return is_fraud, expit(sharpness * log_odds)


def tally_of(is_fraud, chance, decisions=None, **options):
    answers = answers_of(["ok", "fraud"], np.column_stack([1 - chance, chance]))
    return Scorer().add(np.where(is_fraud, "fraud", "ok").tolist(), answers, decisions, **options)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("sharpness", [0.2, 1, 5])
def test_two_classes_match_scikit_learn(sharpness, weighted):
    true, chance = fraud(60_000, sharpness=sharpness)
    weight = np.random.default_rng(1).choice([1, 2.5, 8] if weighted else [1], len(true))
    parts = np.array_split(np.arange(len(true)), 7)
    tally = sum((tally_of(true[p], chance[p], weights=weight[p]) for p in parts), Tally())
    scores, by = tally.summary(), {"sample_weight": weight}

    assert scores["rare_class"] == "fraud"
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(true, chance, **by), abs=2e-4)
    expected = metrics.average_precision_score(true, chance, **by)
    assert scores["average_precision"] == pytest.approx(expected, abs=0.01)
    if sharpness <= 1:  # else the two clip probabilities differently
        assert scores["skill"] == pytest.approx(metrics.d2_log_loss_score(true, chance, **by))
    order = np.argsort(-chance)
    top = order[np.cumsum(weight[order]) <= 0.01 * weight.sum()]
    expected = (weight * true)[top].sum() / (weight @ true)
    assert scores["recall_at_1_percent"] == pytest.approx(expected, abs=0.01)

    (_, false_alarms), (missed, caught) = metrics.confusion_matrix(true, chance > 0.5, **by)
    row = tally.per_class()[1]
    assert row["precision"] == pytest.approx(caught / (caught + false_alarms))
    assert row["recall"] == pytest.approx(caught / (caught + missed))
    assert row["false_alarm_rate"] == pytest.approx(false_alarms / (weight @ ~true))
    assert scores["kappa"] == pytest.approx(metrics.cohen_kappa_score(true, chance > 0.5, **by))


def test_each_threshold_of_the_curve_gives_its_precision_and_recall():
    true, chance = fraud(5000, 0.05)
    curve = tally_of(true, chance).curve("fraud")
    assert len(curve.threshold) > 300
    for threshold, precision, recall, false_alarm_rate, share in zip(*curve, strict=True):
        flagged = chance >= threshold
        assert precision == pytest.approx(true[flagged].mean(), abs=0.01)
        assert recall == pytest.approx(flagged[true].mean(), abs=0.005)
        assert false_alarm_rate == pytest.approx(flagged[~true].mean(), abs=0.001)
        assert share == pytest.approx(flagged.mean(), abs=0.001)


@given(st.lists(st.tuples(st.booleans(), st.sampled_from([0, 1e-300, 1e-9, 0.3, 0.5, 0.99, 1.0]))))
def test_ties_and_extremes_match_scikit_learn_exactly(rows):
    true, chance = map(np.array, zip(*rows, (True, 0.3), (False, 0.3), strict=True))
    tally = tally_of(true, chance)
    curve = tally.curve("fraud")
    assert curve.auc == pytest.approx(metrics.roc_auc_score(true, chance))
    assert curve.average_precision == pytest.approx(metrics.average_precision_score(true, chance))
    assert Ranking.from_bytes(tally.rankings["fraud"].to_bytes()) == tally.rankings["fraud"]


def test_many_classes_give_the_mean_and_a_class_not_yet_known_has_no_probability():
    rng = np.random.default_rng(0)
    true = rng.integers(4, size=6000)
    table = softmax(rng.normal(size=(6000, 4)) + 1.5 * np.eye(4)[true], axis=1)
    table[:1000, 3] = 0
    table /= table.sum(axis=1, keepdims=True)
    scorer = Scorer()
    scorer.add(true[:1000].tolist(), answers_of([0, 1, 2], table[:1000, :3]))
    scorer.add(true[1000:].tolist(), answers_of([3, 2, 1, 0], table[1000:, ::-1]))
    scores = scorer.tally.summary()
    expected = metrics.roc_auc_score(true, table, multi_class="ovr")
    assert scores["auc"] == pytest.approx(expected, abs=2e-4)
    expected = metrics.average_precision_score(true, table)
    assert scores["average_precision"] == pytest.approx(expected, abs=0.005)


def test_one_class_has_no_skill_or_ranking():
    scores = tally_of(np.ones(9, bool), np.ones(9)).summary()
    assert scores["accuracy"] == 1
    assert scores["skill"] is scores["auc"] is scores["rare_class"] is None


def test_a_cost_for_each_event_stands_beside_that_of_deciding_one_class_always():
    true, chance = fraud(5000, 0.05)
    rng = np.random.default_rng(2)
    amount, weight = rng.lognormal(4, 1, 5000), rng.integers(1, 4, 5000)
    blocked = chance * amount > 2 * (1 - chance)

    def losses(labels, options):
        is_fraud = np.array(labels) == "fraud"
        by_option = {"ok": amount * is_fraud, "fraud": 2.0 * ~is_fraud}
        return np.column_stack([by_option[option] for option in options])

    decisions = sb.Decisions(["ok", "fraud"], np.zeros((5000, 2)), blocked.astype(int))
    tally = tally_of(true, chance, decisions, losses=losses, weights=weight)
    realised = np.where(blocked, 2 * ~true, amount * true)
    assert tally.cost == pytest.approx(np.average(realised, weights=weight))
    assert tally.constant_costs == {
        "ok": pytest.approx(np.average(amount * true, weights=weight)),
        "fraud": pytest.approx(np.average(2 * ~true, weights=weight)),
    }
    expected = metrics.recall_score(true, blocked, sample_weight=weight)
    assert tally.per_decision()[1]["recall"] == pytest.approx(expected)


@pytest.mark.parametrize(("rate", "most_rows"), [(0.4, 1150), (0.002, 70_000)])
def test_the_window_holds_enough_of_the_rare_class_and_no_more(rate, most_rows):
    true, chance = fraud(100_000 if rate < 0.1 else 5000, rate)
    window, total, size = Window(), Tally(), 250 if rate < 0.1 else 50
    for start in range(0, len(true), size):
        batch = tally_of(true[start : start + size], chance[start : start + size])
        total += batch
        window.add(batch, next(iter(rare_classes(total.support)), None))
        assert len(window.blocks) <= 30
    rows = window.tally.rows
    assert 1000 <= rows <= most_rows
    assert window.tally.support["fraud"] == true[-rows:].sum() >= 100
    expected = metrics.roc_auc_score(true[-rows:], chance[-rows:])
    assert window.tally.summary()["auc"] == pytest.approx(expected, abs=1e-3)


def test_pooling_one_off_labels_keeps_the_scores_of_the_real_classes():
    true, chance = fraud(5000, 0.05)
    burst = answers_of(["ok", "fraud"], np.tile([0.99, 0.01], (1000, 1)))
    tally = tally_of(true, chance) + Scorer().add([f"id{n}" for n in range(1000)], burst)
    pooled = tally.pooled({"ok", "fraud"})
    assert len(pooled.confusion) == 5
    assert pooled.rare_class == tally.rare_class == "fraud"
    assert pooled.per_class() == tally.per_class()[:2]
    assert pooled.accuracy == tally.accuracy


def test_rankings_stay_few_while_classes_come_and_go():
    scorer = Scorer()
    table = np.full((40, 40), 1 / 40)
    for batch in range(20):
        classes = ["real", *(f"id{batch}-{n}" for n in range(39))]
        scorer.add(["real", *classes[:-1]], answers_of(classes, table))
        assert len(scorer.tally.rankings) <= 100
    assert scorer.tally.curve("real").auc == pytest.approx(0.5)
