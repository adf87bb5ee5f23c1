"""Few rows, wide rows and idle shards."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import streambayes as sb
from tests.streambayes.streams import accuracy, taught, two_classes


@pytest.mark.parametrize("covariance", ["full", "tied"])
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_gaussian_bayes_with_few_rows_is_near_a_shrunk_qda(covariance, correlation):
    rng = np.random.default_rng(0)
    y = np.arange(3060) % 2
    shared = np.sqrt(correlation) * rng.normal(size=(len(y), 1)) * rng.choice([-1, 1], 40)
    X = np.sqrt(1 - correlation) * rng.normal(size=(len(y), 40)) + shared + 0.8 * y[:, None]
    model = sb.GaussianBayes(covariance)
    model.learn_many(X[:60], y[:60])
    oracle = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage="auto").fit(X[:60], y[:60])
    assert (model.predict_many(X[60:]) == y[60:]).mean() > oracle.score(X[60:], y[60:]) - 0.015


@pytest.mark.parametrize("weighting", ["accuracy", "likelihood"])
def test_a_wide_row_costs_its_own_length(weighting):
    wide = ({f"key{j}": float(j) for j in range(2000)}, "a")
    model = taught(sb.WeightedNaiveBayes(weighting=weighting), two_classes(2000))
    size = len(model.to_bytes())
    taught(model, [wide, wide, *two_classes(10)])
    assert len(model.to_bytes()) - size < 400 * 2000


def test_an_idle_shard_is_aged_before_a_merge(make_exact):
    def swapped(rows):
        return [(x, "ba"["ab".index(y)]) for x, y in rows]

    idle = taught(make_exact(half_life=100), two_classes(1000))
    busy = taught(make_exact(half_life=100), swapped(two_classes(1000, seed=1)))
    idle.age(1000)
    assert accuracy(busy.merge(idle), swapped(two_classes(300, seed=2))) > 0.98
    assert sum(idle.class_counts.values()) == 1000


def test_ageing_is_what_the_labels_of_other_rows_would_do():
    aged = taught(sb.NaiveBayes(half_life=30), two_classes(100))
    single = taught(aged.copy(), [({}, "other")] * 45)
    aged.age(45)
    merged = aged.merge(taught(sb.NaiveBayes(half_life=30), [({}, "other")] * 45))
    x = {"u": 2.0, "v": 1.5}
    assert merged.predict_proba_one(x) == pytest.approx(single.predict_proba_one(x))
