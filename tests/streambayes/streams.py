"""Seeded streams, and ways to feed them to a model."""

from functools import partial

import numpy as np
import pytest

import streambayes as sb

MAKERS = {
    "naive": sb.NaiveBayes,
    "accuracy": sb.WeightedNaiveBayes,
    "likelihood": partial(sb.WeightedNaiveBayes, weighting="likelihood"),
    "full": sb.GaussianBayes,
    "tied": partial(sb.GaussianBayes, "tied"),
    "adaptive": sb.AdaptiveBayes,
}
EXACT = ["naive", "full", "tied"]


def blobs(n, d=4, classes=3, seed=0, spread=2.0):
    """Correlated normal classes, the same for every seed, as a matrix and its labels."""
    shape = np.random.default_rng(d)
    centres = shape.normal(size=(classes, d)) * spread
    mixers = np.eye(d) + shape.normal(size=(classes, d, d)) / np.sqrt(d) / 2
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=n)
    return centres[y] + np.einsum("nij,nj->ni", mixers[y], rng.normal(size=(n, d))), y


def as_rows(X, y):
    return [
        ({f"x{j}": v for j, v in enumerate(x)}, c)
        for x, c in zip(X.tolist(), y.tolist(), strict=True)
    ]


def two_classes(n, seed=0):
    """Two attributes, each of which puts "a" and "b" four deviations apart."""
    rng = np.random.default_rng(seed)
    return [
        ({"u": rng.normal(4 * c), "v": rng.normal(4 * c)}, "ab"[c]) for c in rng.integers(2, size=n)
    ]


def mixed(n, seed=0, missing=0.15):
    """Numbers, a category and a flag, with gaps; an attribute and a class come late."""
    rng = np.random.default_rng(seed)
    rows = []
    for i in range(n):
        c = int(rng.integers(3 if i > n // 3 else 2))
        shared = rng.normal()
        x = {
            "a": c + shared,
            "b": shared + rng.normal(0, 1 + c),
            "colour": f"c{rng.binomial(6, 0.2 + 0.25 * c)}",
            "flag": bool(rng.random() < 0.3 + 0.2 * c),
        }
        if i > n // 2:
            x["late"] = rng.normal(c)
        rows.append(({k: v for k, v in x.items() if rng.random() >= missing}, f"class {c}"))
    return rows


def taught(model, rows):
    for x, y in rows:
        model.learn_one(x, y)
    return model


def prequential(model, rows):
    answers = []
    for x, y in rows:
        answers.append(model.predict_proba_one(x))
        model.learn_one(x, y)
    return answers


def accuracy(model, rows):
    return np.mean([model.predict_one(x) == y for x, y in rows])


def assert_same_answers(ours, theirs, tolerance=1e-9):
    for one, other in zip(ours, theirs, strict=True):
        assert one == pytest.approx(other, abs=tolerance)


def assert_agree(model, other, rows, tolerance=1e-9):
    answers = [[m.predict_proba_one(x) for x, _ in rows] for m in (model, other)]
    assert_same_answers(*answers, tolerance)


def late(model, X, y, delay, step=50, with_receipts=False):
    """Each row's probabilities by class, when its label is learned `delay` rows after it."""
    answers, receipts, learned = [], [], 0
    for first in range(0, len(X), step):
        due = slice(learned, max(first - delay, 0))
        learned = due.stop
        model.process(X[due], y[due], False, receipts=receipts[due] if with_receipts else None)
        rows = X[first : first + step]
        found = model.process(rows, receipts=[None] * len(rows) if with_receipts else None)
        receipts += found.receipts or []
        answers += [dict(zip(found.classes, p, strict=True)) for p in found.probabilities.tolist()]
    return answers


def skill(answers, y):
    """The share of a constant answer's log loss that `answers` save."""
    shares = np.unique(y, return_counts=True)[1] / len(y)
    loss = -np.mean([np.log(max(p.get(c, 0), 1e-6)) for p, c in zip(answers, y, strict=True)])
    return 1 + loss / (shares @ np.log(shares))
