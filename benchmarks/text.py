"""The SMS Spam Collection through the one-row calls, beside river."""

from collections.abc import Callable
from functools import partial
from typing import Any

from river import feature_extraction, naive_bayes

import streambayes as sb
from benchmarks import data
from benchmarks.measure import one_row_us, print_table


def _river() -> Any:
    return feature_extraction.BagOfWords(on="body") | naive_bayes.MultinomialNB()


def _accuracy(model: Any, rows: list[Any], labels: list[str]) -> str:
    right = 0
    for row, label in zip(rows, labels, strict=True):
        right += model.predict_one(row) == label
        model.learn_one(row, label)
    return f"{right / len(rows):.2%}"


def main() -> None:
    frame = data.sms()
    labels = frame.pop("label").tolist()
    rows = frame.to_dict("records")
    makers: dict[str, Callable[[], Any]] = {"river BagOfWords, MultinomialNB": _river}
    makers |= {m.__name__: partial(m, kinds={"body": "text"}) for m in sb.MODELS.values()}
    times = [one_row_us(make, rows, labels) for make in makers.values()]
    print_table(
        f"Each of {len(rows):,} messages is tokenised, predicted and then learned.",
        ["model", "accuracy", "CPU us a row", "times faster than river"],
        (
            [name, _accuracy(make(), rows, labels), us, times[0] / us]
            for (name, make), us in zip(makers.items(), times, strict=True)
        ),
    )
