"""A long table, which goes a column at a time, gives what the loop gives for its rows."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import streambayes as sb
from streambayes import model_file
from streambayes.columnar import tables
from tests.streambayes.streams import blobs


def gaps(X, rng):
    X[rng.random(X.shape) < 0.2] = np.nan
    X[rng.random(X.shape) < 0.01] = np.inf
    X[:4000, 2] = np.nan


def spikes(X, rng):
    X[[5, 5000, 5100], [0, 1, 1]] = 1e12


def zeros(X, rng):
    X[X < 1] = 0


def constants(X, rng):
    X[:, 0] = 0.1
    X[:5000, 1] = 3.0


def offsets(X, rng):
    X *= [1e-30, 1e30, 1, 1000]
    X += [0, 0, 1e5, 0]


def by_the_loop(call, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tables, "_LONG_TABLE", 10**9)
        return call()


@pytest.mark.parametrize("spoil", [gaps, spikes, zeros, constants, offsets])
@pytest.mark.parametrize("as_table", [np.asarray, pd.DataFrame])
def test_learning(spoil, as_table, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = blobs(20_000, classes=5)
    y[:9000] %= 3
    spoil(X, rng)
    w = rng.integers(1, 4, len(y))
    fast, slow = sb.NaiveBayes(), sb.NaiveBayes()
    fast.learn_many(as_table(X), y, w)
    by_the_loop(partial(slow.learn_many, as_table(X), y, w), monkeypatch)
    found, expected = (model_file.decode(each.to_bytes())[1].arrays for each in (fast, slow))
    for name, array in expected.items():
        np.testing.assert_allclose(found[name], array, rtol=1e-9, err_msg=name)
    x = dict(enumerate(X[-1]))
    assert fast.predict_proba_one(x) == pytest.approx(slow.predict_proba_one(x))


@pytest.mark.parametrize("spoil", [gaps, spikes, zeros, constants, offsets])
@pytest.mark.parametrize(
    "model",
    [
        sb.NaiveBayes(half_life=500),
        sb.NaiveBayes(smoothing=0),
        sb.WeightedNaiveBayes(),
        sb.WeightedNaiveBayes(weighting="likelihood"),
    ],
)
def test_predicting(spoil, model, monkeypatch):
    X, y = blobs(6000, classes=5)
    spoil(X, np.random.default_rng(0))
    model = model.clone()
    model.learn_many(X, y)
    X[::7] *= np.geomspace(1, 1000, len(X[::7]))[:, None]
    found = model.process(X)
    expected = by_the_loop(partial(model.process, X), monkeypatch)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, 1e-7, 1e-300)
    np.testing.assert_array_equal(found.best, expected.best)
    np.testing.assert_array_equal(found.known, expected.known)
