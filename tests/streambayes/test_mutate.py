"""Changing an argument keeps what was learned, or says that it cannot."""

import pytest

import streambayes as sb
from tests.streambayes.streams import assert_agree, mixed, prequential, taught

ROWS = mixed(300)


def test_a_half_life_applies_from_when_it_is_set(make):
    model = taught(make(), [({}, "old")] * 100)
    model.half_life = 5
    taught(model, [({}, "new")] * 50)
    assert model.class_counts == {"old": 100, "new": 50}
    assert model.predict_one({}) == "new"
    assert sb.from_bytes(model.to_bytes()).half_life == 5


def test_forgetting_can_be_stopped():
    model = taught(sb.NaiveBayes(half_life=1), [({}, "a")] * 70)
    model.mutate({"half_life": None})
    taught(model, [({}, "b")] * 6)
    assert model.predict_proba_one({}) == pytest.approx({"a": 2 / 8, "b": 6 / 8})


@pytest.mark.parametrize(
    ("make", "changes"),
    [
        (sb.NaiveBayes, {"smoothing": 20}),
        (sb.NaiveBayes, {"counts": "complement", "kinds": {"unmet": "text"}}),
        (sb.GaussianBayes, {"covariance": "tied", "shrinkage": 0.5}),
        (sb.WeightedNaiveBayes, {"window": 20}),
        (lambda **given: sb.WeightedNaiveBayes(**{"window": 250} | given), {"window": 5000}),
    ],
)
def test_it_is_as_if_the_argument_had_always_been_so(make, changes):
    model = taught(make(), ROWS[:200])
    model.mutate(changes)
    assert_agree(taught(model, ROWS[200:210]), taught(make(**changes), ROWS[:210]), ROWS)
    assert repr(model) == repr(make(**changes))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"halflife": 5}, "did you mean half_life"),
        ({"half_life": -1}, "half_life must be"),
        ({"weighting": "likelihood"}, "cannot be kept with weighting='likelihood'"),
        ({"counts": "bernoulli"}, "cannot be kept"),
        ({"kinds": {"a": "categorical"}}, "cannot be kept"),
    ],
)
def test_a_refused_change_changes_nothing(changes, message):
    model = taught(sb.WeightedNaiveBayes(), ROWS)
    before = model.to_bytes()
    with pytest.raises(ValueError, match=message):
        model.mutate(changes)
    assert model.to_bytes() == before


def test_anything_may_change_before_learning():
    model = sb.WeightedNaiveBayes()
    model.weighting = "likelihood"
    expected = prequential(sb.WeightedNaiveBayes(weighting="likelihood"), ROWS)
    assert prequential(model, ROWS) == expected


def test_a_model_inside_a_wrapper_can_be_mutated():
    rule = sb.MinimumRisk(taught(sb.NaiveBayes(), ROWS))
    rule.model.mutate({"half_life": 7})
    assert rule.model.clone({"smoothing": 3}, include_attributes=True).arguments == (
        sb.NaiveBayes(7, smoothing=3).arguments
    )
