"""What became of each labelled row, as arrays of small integers and numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import streambayes as sb

Label = str | int | float | bool
Cost = Callable[[Any, Any], float]
NONE = -1
UNKNOWN = -2  # another worker predicted a class that the codebook lacks, so not the true one


class Codebook(dict[Any, int]):
    """Numbers labels in the order in which they are first seen. `None` is -1."""

    def __init__(self) -> None:
        super().__init__({None: NONE})
        self.labels: list[Label] = []

    def __missing__(self, label: Label) -> int:
        self.labels.append(label)
        self[label] = len(self.labels) - 1
        return self[label]

    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, labels), np.intp, len(labels))

    def pick(self, labels: Sequence[Any], indices: np.ndarray) -> np.ndarray:
        """The codes of `labels[i]` for each index, where -1 stays -1."""
        return self.encode([*labels, None])[indices]


class Outcomes(NamedTuple):
    """Arrays of shape (rows,). Labels are codes of one `Codebook`, and -1 is no answer."""

    true: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray  # the probability given to the predicted class
    likelihood: np.ndarray  # the probability given to the true class
    decided: np.ndarray  # the decision of least risk; -1 without a loss
    rejected: np.ndarray  # whether that decision was no class
    guesses: np.ndarray  # (rows, rivals): what the baselines, and any challengers, said

    @classmethod
    def of(
        cls,
        codebook: Codebook,
        true: np.ndarray,
        answers: sb.Answers,
        decisions: sb.Decisions | None,
        guesses: np.ndarray,
    ) -> Outcomes:
        """Compare a model's answers with the codes of the true labels."""
        rows = np.arange(len(true))
        classes = codebook.encode([*answers.classes, None])
        confidence = likelihood = np.zeros(len(true))
        if answers.classes:
            column_of = np.full(len(codebook), NONE)
            column_of[classes[:-1]] = np.arange(len(answers.classes))
            column = column_of[true]
            confidence = answers.probabilities[rows, answers.best]
            likelihood = np.where(column == NONE, 0.0, answers.probabilities[rows, column])
        decided, rejected = np.full(len(true), NONE), np.zeros(len(true), bool)
        if decisions is not None:
            decided = codebook.pick(decisions.options, decisions.best)
            rejected = ~np.isin(decided, classes)
        return cls(true, classes[answers.best], confidence, likelihood, decided, rejected, guesses)

    @classmethod
    def join(cls, parts: Sequence[Outcomes]) -> Outcomes:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray | slice) -> Outcomes:
        return Outcomes(*(column[rows] for column in self))

    def answered(self) -> Outcomes:
        has_answer = self.predicted != NONE
        return self if has_answer.all() else self.take(has_answer)
