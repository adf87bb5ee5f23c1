"""Run rows through a model, and set aside those that it refuses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import streambayes as sb
from consumers.worker.columns import pick
from consumers.worker.state.records import Examples

Learner = sb.BayesClassifier | sb.PerKey


class Part(NamedTuple):
    """Some of the answered rows, with answers that name only their own classes."""

    rows: list[int]
    answers: sb.Answers


class Answered(NamedTuple):
    """The outcome of `predict`. Row numbers are those of the rows given."""

    answers: sb.Answers  # for the rows in `kept`
    kept: Sequence[int]
    labels: list[Any]  # as they were learned: None where refused
    refused_rows: dict[int, str]
    parts: list[Part] | None = None  # only of a model per key


def predict(model: Learner, rows: list[Any], labels: list[Any]) -> Answered:
    """Predict each row, and learn its label. A row whose label is refused is still predicted."""
    kept: Sequence[int] = range(len(rows))
    refused_rows: dict[int, str] = {}
    while True:
        try:
            answers = _process(model, Examples(pick(rows, kept), pick(labels, kept)))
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


def learned_in(answered: Answered, rows: list[Any], predicted: bool) -> Examples:
    """What `predict` has learned, for a model that has `predicted` the rows itself or has not."""
    labels = pick(answered.labels, answered.kept)
    receipts = None if predicted else answered.answers.receipts
    examples = Examples(pick(rows, answered.kept), labels, predicted, receipts)
    if None not in labels:
        return examples
    return take(examples, [number for number, label in enumerate(labels) if label is not None])


def learn(model: Learner, examples: Examples) -> Sequence[int]:
    """Learn the examples that the model takes, and return their numbers."""
    kept: Sequence[int] = range(len(examples.rows))
    while kept:
        try:
            _process(model, take(examples, kept))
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


def _process(model: Learner, examples: Examples) -> Any:
    """Always with receipts: those that a model kept for itself would not outlast a restore."""
    weights = 1.0 if examples.weights is None else examples.weights
    receipts = examples.receipts or [None] * len(examples.rows)
    return model.process(examples.rows, examples.labels, examples.predict, weights, receipts)
