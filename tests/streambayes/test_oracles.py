"""The kernels against scikit-learn, SciPy and slow, obvious versions."""

import math
from collections import Counter, deque

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn import discriminant_analysis, naive_bayes

import streambayes as sb
from tests.streambayes.streams import as_rows, blobs, mixed, prequential, taught


def in_label_order(model, probabilities):
    return probabilities[:, np.argsort(model.classes)]


def slow_naive(history, x, weights=None, half_life=math.inf):
    """Naive Bayes straight from its formulas."""
    fade = [0.5 ** (age / half_life) for age in reversed(range(len(history)))]
    scores = {}
    for label in dict.fromkeys(y for _, y in history):
        scores[label] = math.log(
            sum(w for w, (_, y) in zip(fade, history, strict=True) if y == label)
        )
        for name, value in x.items():
            everyone = [
                (r[name], w, y) for w, (r, y) in zip(fade, history, strict=True) if name in r
            ]
            own = [each for each in everyone if each[2] == label] or everyone
            distinct = {each[0] for each in everyone}
            n = sum(w for _, w, _ in own)
            if isinstance(value, float) and len(distinct) > 1:
                (mean, variance), (_, overall) = moments(own), moments(everyone)
                term = stats.norm.logpdf(value, mean, math.sqrt((n * variance + overall) / (n + 1)))
            elif value in distinct:
                term = math.log((sum(w for v, w, _ in own if v == value) + 1) / (n + len(distinct)))
            else:
                term = 0
            scores[label] += term * (weights or {}).get(name, 1)
    return dict(zip(scores, special.softmax(list(scores.values())), strict=True))


def moments(entries):
    values, weights, _ = zip(*entries, strict=True)
    mean = np.average(values, weights=weights)
    return mean, np.average((np.array(values) - mean) ** 2, weights=weights)


@pytest.mark.parametrize("half_life", [None, 1.5, 30])
def test_naive_bayes_follows_its_formulas(half_life):
    rows = mixed(150)
    answers = prequential(sb.NaiveBayes(half_life), rows)
    for i in range(1, len(rows)):
        expected = slow_naive(rows[:i], rows[i][0], half_life=half_life or math.inf)
        assert answers[i] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("window", [1, 7, 50])
def test_accuracy_weights_are_those_of_one_attribute_models(window):
    rows, model = mixed(200), sb.WeightedNaiveBayes(window)
    names = {name for x, _ in rows for name in x}
    alone = {name: sb.NaiveBayes() for name in names}
    hits = {name: deque(maxlen=window) for name in names}
    for i, (x, y) in enumerate(rows):
        if i % 10 == 9:
            expected = slow_naive(rows[:i], x, model.weights)
            assert model.predict_proba_one(x) == pytest.approx(expected, abs=1e-9)
        for name in names:
            part = {name: x[name]} if name in x else {}
            hits[name].append(alone[name].predict_one(part) == y)
            alone[name].learn_one(part, y)
        model.learn_one(x, y)
        right = {name: sum(hits[name]) for name in model.attributes}
        total = sum(right.values())
        expected = {name: len(right) * a / total if total else 1 for name, a in right.items()}
        assert model.weights == pytest.approx(expected)


def test_likelihood_weights_come_near_the_optimum_of_their_window():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=6000)
    copied, single = rng.normal(y), rng.normal(y)
    X = np.column_stack([copied, copied, copied, single, rng.normal(size=len(y))])
    model = sb.WeightedNaiveBayes(weighting="likelihood")
    model.learn_many(X, y)
    fit = naive_bayes.GaussianNB().fit(X, y)
    terms = stats.norm.logpdf(X[-1000:, None], fit.theta_, np.sqrt(fit.var_))

    def loss(weights):
        scores = special.log_softmax(np.log(fit.class_prior_) + terms @ weights, axis=1)
        return -scores[np.arange(1000), y[-1000:]].mean()

    best = optimize.minimize(loss, np.ones(5), bounds=[(0, None)] * 5).fun
    weights = np.array([model.weights[j] for j in range(5)])
    assert weights.min() >= 0
    assert loss(weights) < best + 0.003 < loss(np.ones(5)) - 0.05


@pytest.mark.parametrize("d", [3, 21, 70])
@pytest.mark.parametrize(
    ("model", "oracle"),
    [
        (sb.NaiveBayes(smoothing=0), naive_bayes.GaussianNB(var_smoothing=0)),
        (sb.GaussianBayes("diagonal", 0), naive_bayes.GaussianNB(var_smoothing=0)),
        (sb.GaussianBayes("full", 0), discriminant_analysis.QuadraticDiscriminantAnalysis()),
        (sb.GaussianBayes("tied", 0), discriminant_analysis.LinearDiscriminantAnalysis("lsqr")),
    ],
    ids=["naive", "diagonal", "qda", "lda"],
)
def test_normal_models_match_scikit_learn(model, oracle, d):
    (X, y), (queries, _) = blobs(1003, d, spread=1 / d), blobs(300, d, seed=1, spread=1 / d)
    model, expected = model.clone(), oracle.fit(X, y).predict_proba(queries)
    model.predict_learn_many(X, y)
    in_one_call = model.predict_proba_many(queries)
    singly = np.vstack([model.predict_proba_many(row[None]) for row in queries])
    assert in_label_order(model, in_one_call) == pytest.approx(expected, abs=1e-7)
    assert in_label_order(model, singly) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("covariance", ["full", "tied"])
@pytest.mark.parametrize("held", [1, 7, 19, 22])
def test_missing_attributes_are_marginalised(covariance, held):
    X, y = blobs(803, 23, spread=0.1)
    columns = np.random.default_rng(held).permutation(23)[:held]
    whole, part = sb.GaussianBayes(covariance, 0), sb.GaussianBayes(covariance, 0)
    whole.learn_many(X, y)
    part.learn_many(X[:, columns], y)
    gappy = np.full((20, 23), np.nan)
    gappy[:, columns] = X[:20, columns]
    assert whole.predict_proba_many(gappy) == pytest.approx(
        part.predict_proba_many(X[:20, columns])
    )


@pytest.mark.parametrize("make", [sb.GaussianBayes, sb.AdaptiveBayes])
def test_covariances_are_over_the_rows_that_held_both(make):
    rows = mixed(500)
    frame = pd.DataFrame([x | {"y": y} for x, y in rows])
    for label, found in taught(make(), rows).statistics().items():
        own = frame[frame.y == label]
        assert found["count"] == len(own)
        assert found["mean"] == pytest.approx(own[["a", "b", "late"]].mean().to_dict())
        for a, b in [("a", "a"), ("a", "b"), ("late", "b")]:
            both = own[[a, b]].dropna().to_numpy()
            assert found["covariance"][a][b] == pytest.approx(np.cov(both.T, ddof=0)[0, 1])


def test_full_shrinkage_is_the_diagonal_model():
    rows = as_rows(*blobs(200))
    shrunk, diagonal = (taught(m, rows) for m in (sb.GaussianBayes("full", 1), sb.NaiveBayes()))
    for x, _ in rows[:20]:
        assert shrunk.predict_proba_one(x) == pytest.approx(diagonal.predict_proba_one(x))


def test_a_forgetting_covariance_weighs_rows_by_age():
    X, y = blobs(3000, 20, classes=1)
    model = sb.GaussianBayes(half_life=25)
    model.learn_many(X, y)
    found = pd.DataFrame(model.statistics()[0]["covariance"]).sort_index().sort_index(axis=1)
    fade = 0.5 ** (np.arange(len(X))[::-1] / 25)
    assert found.to_numpy() == pytest.approx(np.cov(X.T, ddof=0, aweights=fade), abs=1e-9)


def test_categories_match_scikit_learn():
    X, y = blobs(400)
    codes = np.digitize(X, [-1, 0, 1])
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in codes.T])
    model = sb.NaiveBayes(kinds="categorical")
    model.learn_many(codes, y)
    expected = naive_bayes.CategoricalNB().fit(codes, y).predict_proba(codes)
    assert in_label_order(model, model.predict_proba_many(codes)) == pytest.approx(expected)


@pytest.mark.parametrize("half_life", [None, 5, 200])
@pytest.mark.parametrize(
    ("form", "oracle"),
    [
        ("multinomial", naive_bayes.MultinomialNB),
        ("bernoulli", naive_bayes.BernoulliNB),
        ("complement", naive_bayes.ComplementNB),
    ],
)
def test_counts_match_scikit_learn(form, oracle, half_life):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    X = rng.poisson((rng.random((3, 150)) * 4 / np.arange(1, 151))[y])
    X = X[:, X.any(axis=0)]
    fade = 0.5 ** (np.arange(len(y))[::-1] / (half_life or math.inf))
    expected = oracle().fit(X, y, sample_weight=fade).predict_proba(X)
    dense, sparse = (sb.NaiveBayes(half_life, "count", form) for _ in range(2))
    dense.learn_many(X, y)
    for counts, label in zip(X, y, strict=True):
        sparse.learn_one(Counter({j: n for j, n in enumerate(counts.tolist()) if n}), label)
    for model in (dense, sparse, dense.merge()):
        assert in_label_order(model, model.predict_proba_many(X)) == pytest.approx(
            expected, abs=1e-9
        )
