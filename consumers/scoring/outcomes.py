"""What became of each labelled row, as arrays of small integers and numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import streambayes as sb

Label = str | int | float | bool
NONE = -1
UNKNOWN = -2  # another worker predicted a class that the codebook lacks, so not the true one
RANKED_CLASSES = 50  # the model's oldest classes, whose probabilities are kept for ranking


class Codebook(dict[Any, int]):
    """Numbers labels in the order in which they are first seen. `None` is -1."""

    def __init__(self) -> None:
        super().__init__({None: NONE})
        self.labels: list[Label] = []
        self._by_key: dict[Label, int] = {}

    def __missing__(self, label: Label) -> int:
        from streambayes.inputs.values import class_key

        key = class_key(label)  # as in a model, "0" is the class 0
        if key not in self._by_key:
            self._by_key[key] = len(self.labels)
            self.labels.append(label)
        self[label] = self._by_key[key]
        return self[label]

    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, labels), np.intp, len(labels))

    def pick(self, labels: Sequence[Any], indices: np.ndarray) -> np.ndarray:
        """The codes of `labels[i]` for each index, where -1 stays -1."""
        return self.encode([*labels, None])[indices]


class Outcomes(NamedTuple):
    """Arrays whose first axis is the row. Labels are codes of one `Codebook`; -1 is no answer."""

    true: np.ndarray
    weight: np.ndarray  # how many rows of the stream this one stands for
    predicted: np.ndarray
    confidence: np.ndarray  # the probability given to the predicted class
    likelihood: np.ndarray  # the probability given to the true class
    classes: np.ndarray  # (rows, ranked classes)
    probabilities: np.ndarray  # (rows, ranked classes)
    decided: np.ndarray  # the decision of least risk; -1 without a loss
    rejected: np.ndarray  # whether that decision was no class
    guesses: np.ndarray  # (rows, guessers): what the baselines, and any challengers, said

    @classmethod
    def of(
        cls,
        codebook: Codebook,
        true: np.ndarray,
        answers: sb.Answers,
        decisions: sb.Decisions | None,
        guesses: np.ndarray,
    ) -> Outcomes:
        """Compare a model's answers with the codes of the true labels. Each row has weight 1."""
        rows = np.arange(len(true))
        classes = codebook.encode([*answers.classes, None])
        confidence = likelihood = np.zeros(len(true))
        if answers.classes:
            column_of = np.full(len(codebook), NONE)
            column_of[classes[:-1]] = np.arange(len(answers.classes))
            column = column_of[true]
            confidence = answers.probabilities[rows, answers.best]
            likelihood = np.where(column == NONE, 0.0, answers.probabilities[rows, column])
        decided = np.full(len(true), NONE)
        if decisions is not None:
            decided = codebook.pick(decisions.options, decisions.best)
        is_class = np.zeros(len(codebook), bool)
        is_class[classes] = True
        ranked = classes[:-1][:RANKED_CLASSES]
        return cls(
            true=true,
            weight=np.ones(len(true)),
            predicted=classes[answers.best],
            confidence=confidence,
            likelihood=likelihood,
            classes=np.broadcast_to(ranked, (len(true), len(ranked))),
            probabilities=answers.probabilities[:, : len(ranked)],
            decided=decided,
            rejected=~is_class[decided],
            guesses=guesses,
        )

    @classmethod
    def join(cls, parts: Sequence[Outcomes]) -> Outcomes:
        if len(parts) == 1:
            return parts[0]
        width = max(part.classes.shape[1] for part in parts)
        padded = [part._padded(width) for part in parts]
        return cls(*map(np.concatenate, zip(*padded, strict=True)))

    def take(self, rows: np.ndarray | slice) -> Outcomes:
        return Outcomes(*(column[rows] for column in self))

    def where(self, wanted: np.ndarray) -> Outcomes:
        return self if wanted.all() else self.take(wanted)

    def answered(self) -> Outcomes:
        """The rows that have both a label and an answer."""
        return self.where((self.true != NONE) & (self.predicted != NONE))

    def _padded(self, width: int) -> Outcomes:
        missing = width - self.classes.shape[1]
        if not missing:
            return self
        margins = ((0, 0), (0, missing))
        return self._replace(
            classes=np.pad(self.classes, margins, constant_values=NONE),
            probabilities=np.pad(self.probabilities, margins),
        )
