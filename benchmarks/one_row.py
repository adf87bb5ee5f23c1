"""`predict_proba_one` + `learn_one`, beside river."""

from collections.abc import Iterator
from functools import partial

from river import forest, naive_bayes

import streambayes as sb
from benchmarks import data, shapes
from benchmarks.measure import one_row_us, print_table

SIZES = [(8, 2), (20, 5), (50, 2), (50, 10), (200, 2), (200, 10)]


def _by_size() -> Iterator[list[object]]:
    for attributes, classes in SIZES:
        rows, labels, _ = shapes.numeric(200_000 // attributes, attributes, classes)
        few = max(400_000 // (attributes * classes * 4), 200)  # river's cost a row is level
        river = one_row_us(naive_bayes.GaussianNB, rows[:few], labels)
        ours = [one_row_us(model, rows, labels) for model in (sb.NaiveBayes, sb.WeightedNaiveBayes)]
        yield [f"{attributes} x {classes}", river, *ours, *(river / us for us in ours)]


def _on_weather() -> Iterator[list[object]]:
    frame = data.stream("weather")
    labels = frame.pop("label").tolist()
    rows = frame.to_dict("records")
    ours = one_row_us(sb.AdaptiveBayes, rows, labels)
    yield ["AdaptiveBayes", len(rows), ours, None]
    gaussian = one_row_us(naive_bayes.GaussianNB, rows, labels)
    yield ["river GaussianNB", len(rows), gaussian, gaussian / ours]
    for trees, few in ((10, 6_000), (100, 3_000)):
        make = partial(forest.ARFClassifier, n_models=trees, seed=0)
        us = one_row_us(make, rows[:few], labels, repeats=1)
        yield [f"river ARFClassifier ({trees} trees)", few, us, us / ours]


def main() -> None:
    print_table(
        "CPU microseconds a row, on synthetic numeric rows.",
        [
            "attributes x classes", "river GaussianNB", "NaiveBayes", "WeightedNaiveBayes",
            "NaiveBayes, times faster", "Weighted, times faster",
        ],
        _by_size(),
    )  # fmt: skip
    print_table(
        "On the weather stream.",
        ["model", "rows", "CPU us a row", "AdaptiveBayes, times faster"],
        _on_weather(),
    )
