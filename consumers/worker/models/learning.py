"""Run rows through a model, and set aside those that it refuses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import streambayes as sb
from consumers.worker.columns import pick
from consumers.worker.state.records import Examples


class Answered(NamedTuple):
    """The outcome of `predict`. Row numbers are those of the rows given."""

    answers: sb.Answers  # for the rows in `kept`
    kept: Sequence[int]
    labels: list[Any]  # as they were learned: None where refused
    refused_rows: dict[int, str]


def predict(model: sb.BayesClassifier, rows: list[Any], labels: list[Any]) -> Answered:
    """Predict each row, and learn its label. A row whose label is refused is still predicted."""
    kept: Sequence[int] = range(len(rows))
    refused_rows: dict[int, str] = {}
    while True:
        try:
            answers = model.process(pick(rows, kept), pick(labels, kept))
            return Answered(answers, kept, labels, refused_rows)
        except sb.BadRows as error:
            labels = list(labels)
            for index, reason in error.reasons.items():
                row = kept[index]
                if labels[row] is None:
                    refused_rows[row] = reason
                else:
                    labels[row] = None
            kept = [row for row in kept if row not in refused_rows]


def learn(model: sb.BayesClassifier, examples: Examples) -> Sequence[int]:
    """Learn the examples that the model takes, and return their numbers."""
    kept: Sequence[int] = range(len(examples.rows))
    while kept:
        part = take(examples, kept)
        weights = 1.0 if part.weights is None else part.weights
        try:
            model.process(part.rows, part.labels, part.predict, weights)
            break
        except sb.BadRows as error:
            kept = [row for index, row in enumerate(kept) if index not in error.reasons]
    return kept


def take(examples: Examples, numbers: Sequence[int]) -> Examples:
    return Examples(
        pick(examples.rows, numbers),
        pick(examples.labels, numbers),
        examples.predict,
        examples.receipts and pick(examples.receipts, numbers),
        examples.weights and pick(examples.weights, numbers),
    )
