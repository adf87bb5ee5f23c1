"""Learning and then predicting an array, beside scikit-learn."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB

import streambayes as sb
from benchmarks import shapes
from benchmarks.measure import cpu_seconds, print_table

SIZES = [(8, 2), (20, 5), (50, 2), (50, 10), (200, 2), (200, 10)]
CELLS = 2_000_000

Fit = Callable[[np.ndarray, np.ndarray], Any]


def _compare(ours: type[sb.BayesClassifier], fit: Fit) -> Iterator[list[object]]:
    for attributes, classes in SIZES:
        x, y = shapes.normal(CELLS // attributes, attributes, classes)

        def our_job(x: np.ndarray = x, y: np.ndarray = y) -> None:
            model = ours()
            model.learn_many(x, y)
            model.predict_proba_many(x)

        our_job(x[:100], y[:100])
        mine = cpu_seconds(our_job) / len(x) * 1e6
        theirs = cpu_seconds(lambda x=x, y=y: fit(x, y).predict_proba(x)) / len(x) * 1e6
        yield [f"{attributes} x {classes}", len(x), theirs, mine, theirs / mine]


def main() -> None:
    peers: dict[str, tuple[type[sb.BayesClassifier], Fit]] = {
        "GaussianNB": (
            sb.NaiveBayes,
            lambda x, y: GaussianNB().partial_fit(x, y, range(y.max() + 1)),
        ),
        "QDA": (sb.GaussianBayes, lambda x, y: QuadraticDiscriminantAnalysis().fit(x, y)),
    }
    for peer, (ours, fit) in peers.items():
        print_table(
            f"CPU microseconds a row to learn an array and then predict it, beside {peer}.",
            ["attributes x classes", "rows", f"scikit-learn {peer}", ours.__name__, "times faster"],
            _compare(ours, fit),
        )
