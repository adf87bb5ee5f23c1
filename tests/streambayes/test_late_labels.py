"""What AdaptiveBayes learns when labels are late or rare, or when it is trained and used later."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from river import preprocessing
from sklearn.metrics import average_precision_score

import streambayes as sb
from tests.streambayes.streams import assert_agree, late, mixed, prequential, skill, taught


def spells(n):
    """A class that comes in long spells and a number that wanders: only fresh rows tell much."""
    rng = np.random.default_rng(0)
    y = np.repeat(rng.integers(2, size=n // 60), 60)
    walk = np.cumsum(rng.normal(size=len(y)))
    noisy = 0.8 * y + rng.normal(size=len(y))
    return [{"walk": w, "signal": s} for w, s in zip(walk.tolist(), noisy.tolist(), strict=True)], y


def payments(n, noise=()):
    """A fraud is a usual amount for some customers, but not for the one who pays it."""
    rng = np.random.default_rng(0)
    customer = rng.integers(300, size=n)
    y = rng.random(n) < 0.02
    amount = np.exp(rng.uniform(0, 6, 300))[customer] * rng.normal(1, 0.15, n) * np.where(y, 3, 1)
    columns = {name: rng.normal(size=n) for name in noise}
    return pd.DataFrame({"customer": [f"c{c}" for c in customer], "sum": amount} | columns), y


def trained(X, y):
    model = sb.AdaptiveBayes()
    model.learn_many(X, y)
    return model


def test_fresh_evidence_counts_only_as_far_as_it_is_fresh_when_asked():
    X, y = spells(6000)
    at_once = prequential(sb.AdaptiveBayes(), zip(X, y, strict=True))
    assert skill(at_once[1000:], y[1000:]) > 0.4
    assert skill(late(sb.AdaptiveBayes(), X, y, 300)[1000:], y[1000:]) > 0
    used_later = trained(X[:4500], y[:4500]).predict_proba_many(X[4500:])
    assert skill(used_later, y[4500:]) > -0.05


@pytest.mark.parametrize("learned_before", [0, 1000])
def test_late_labels_that_alternate_with_predictions_find_their_own_receipts(learned_before):
    rows = mixed(2000, missing=0)
    model = taught(sb.AdaptiveBayes(), mixed(learned_before, seed=1))
    for (x, _), (old, y) in zip(rows[300:], rows, strict=False):
        model.predict_one(x)
        model.learn_one(old, y)
    assert model._core.state.pending.held >= 290


def test_a_scaler_in_front_does_not_hide_that_labels_come_at_once():
    X, y = spells(3000)
    answers = prequential(
        preprocessing.StandardScaler() | sb.AdaptiveBayes(), zip(X, y, strict=True)
    )
    assert skill(answers[1000:], y[1000:]) > 0.4


def test_receipts_kept_by_the_caller_teach_what_the_models_own_do():
    X, y = (list(each) for each in zip(*mixed(1500, missing=0), strict=True))
    X = [x | {"id": f"e{i % 400}"} for i, x in enumerate(X)]  # unknown when asked, then known
    keeping = sb.AdaptiveBayes()
    own = late(keeping, X, y, 150)
    given = late(sb.AdaptiveBayes(), X, y, 150, with_receipts=True)
    assert skill(own[500:], y[500:]) == pytest.approx(skill(given[500:], y[500:]), abs=0.02)
    verdicts = keeping._core.state.mixer.verdicts
    assert verdicts.was_asked[200 : verdicts.held].mean() > 0.8


def test_with_receipts_predicting_leaves_no_trace():
    model = taught(sb.AdaptiveBayes(), mixed(200))
    before = model.to_bytes()
    X = [x for x, _ in mixed(300, seed=1)]
    assert all(model.process(X, receipts=[None] * 300).receipts)
    model.explain_one(X[0])
    assert model.to_bytes() == before


def test_a_receipt_names_its_classes_whatever_their_order():
    rows = mixed(900)
    X, y = (list(each) for each in zip(*mixed(600, seed=1), strict=True))
    issuer = taught(sb.AdaptiveBayes(), rows)
    receipts = issuer.process(X, receipts=[None] * len(X)).receipts
    learners = [
        taught(sb.AdaptiveBayes(), [({}, c) for c in issuer.classes[::way]]) for way in (1, -1)
    ]
    for learner in learners:
        learner.process(X, y, False, receipts=receipts)
    first, second = (learner._core.state.panel.weight for learner in learners)
    assert first == pytest.approx(second, abs=1e-4)


@given(
    st.binary(max_size=80) | st.lists(st.floats(width=32), max_size=30).map(np.float32).map(bytes)
)
def test_a_receipt_that_makes_no_sense_does_no_harm(junk):
    X, y = zip(*mixed(30), strict=True)
    model = sb.AdaptiveBayes()
    model.process(X, y, False, receipts=[junk] * 30)
    assert sum(model.predict_proba_one(X[0]).values()) == pytest.approx(1)


@pytest.mark.parametrize("receipts", [[None], ["text", None]])
def test_receipts_of_the_wrong_number_or_type_change_nothing(receipts):
    model = sb.AdaptiveBayes()
    with pytest.raises(ValueError, match="receipt"):
        model.process([{"a": 1}, {"a": 2}], ["x", "y"], receipts=receipts)
    assert model.classes == []


def test_a_saved_model_keeps_the_receipts_that_wait():
    X, y = (list(each) for each in zip(*mixed(900), strict=True))
    model = sb.AdaptiveBayes()
    late(model, X, y, 200)
    twin = sb.from_bytes(model.to_bytes())
    for each in (model, twin):
        each.learn_many(X[650:], y[650:])
    assert_agree(model, twin, mixed(50, seed=1), 0)


def test_some_receipts_outlast_any_delay_in_bounded_memory():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400_000, 1))
    model = trained(X[:50], [0, 1] * 25)
    model.process(X[50:150_000])
    size = model.nbytes
    model.process(X[150_000:])
    assert model.nbytes == size < 20e6
    model.learn_many(X[50:2050], [0, 1] * 1000)
    assert model._core.state.mixer.verdicts.was_asked.sum() > 50


def test_it_finds_which_number_is_unusual_for_an_id():
    X, y = payments(20_000, noise="abcdefghij")
    scores = [p.get(True, 0) for p in late(sb.AdaptiveBayes(), X, y, 500, step=500)]
    assert average_precision_score(y[10_000:], scores[10_000:]) > 0.8


def test_a_rare_class_gets_its_true_rate_on_average():
    X, y = payments(20_000)
    risks = [p.get(True, 0) for p in late(sb.AdaptiveBayes(), X, y, 2000, step=500)]
    assert np.mean(risks[4000:]) == pytest.approx(y.mean(), rel=0.25)


def test_merged_shards_know_what_each_knew():
    X, y = payments(24_000)
    # Each meets the columns, the classes and the ids in an order of its own.
    shards = [trained(X[first:20_000:3], y[first:20_000:3]) for first in range(2)]
    shards.append(trained(X[:50].drop(columns="customer"), np.arange(50) < 1))
    shards[2].learn_many(X[2:20_000:3], y[2:20_000:3])
    merged = shards[0].merge(*shards[1:])

    def precision(model):
        return average_precision_score(y[22_000:], model.predict_proba_many(X[22_000:])[True])

    assert precision(merged) > max(0.8, min(map(precision, shards)))
    merged.learn_many(X[20_000:22_000], y[20_000:22_000])
    assert precision(merged) > 0.8


def test_merged_trees_keep_their_categories_apart():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(list("pqrs"), 12_000) for name in "ab"})
    y = (X.a == X.b).to_numpy()
    shards = [trained(X[first:10_000:2], y[first:10_000:2]) for first in range(2)]
    assert (shards[0].merge(shards[1]).predict_many(X[10_000:]) == y[10_000:]).all()


def test_a_number_that_cycles_is_no_evidence_for_a_rare_class():
    rng = np.random.default_rng(0)
    hour = np.arange(100_000) % 5000 * 24 // 5000
    model = trained(pd.DataFrame({"hour": hour}), rng.random(100_000) < 0.005)
    for asked in (0, 6, 12, 23):
        assert 0.003 < model.predict_proba_one({"hour": asked})[True] < 0.008


def test_a_sharp_threshold_in_a_heavy_tail_is_found():
    rng = np.random.default_rng(0)
    amount = rng.lognormal(4, 1, 100_000)
    model = trained(amount[:, None], rng.random(100_000) < np.where(amount > 600, 0.3, 0.004))
    above = [model.predict_proba_one({0: x})[True] for x in (650, 800, 1000, 1500, 3000)]
    assert np.mean(above) == pytest.approx(0.3, abs=0.06)
    assert max(model.predict_proba_one({0: x})[True] for x in (20, 100, 400)) < 0.015


@pytest.mark.parametrize("pair", [(0, 1), (8, 9), (98, 99)])
def test_a_correlation_is_found_wherever_its_columns_stand(pair):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 100))
    y = rng.integers(2, size=6000)
    X[:, pair[1]] = (2 * y - 1) * X[:, pair[0]] + 0.1 * X[:, pair[1]]
    frame = pd.DataFrame(X).add_prefix("x")
    assert (trained(frame[:5000], y[:5000]).predict_many(frame[5000:]) == y[5000:]).mean() > 0.9
