"""Compares what the models said with the labels, whether those come at once or late."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from consumers.monitoring.receipts import SERVED, Receipts
from consumers.scoring import Baselines, Codebook, Label, Outcomes

if TYPE_CHECKING:
    import streambayes as sb

SPARE_LABELS = 2000  # that the codebook may hold besides the model's classes


class Evaluator:
    """Gives `Outcomes` by model: `SERVED`, then each challenger. It runs the baselines too."""

    def __init__(self) -> None:
        self.codebook = Codebook()
        self._receipts = Receipts(self.codebook)
        self._baselines = Baselines()
        self._committed_baselines = copy(self._baselines)
        self._expected: list[Any] = []
        self._decisions: list[Any] = []

    def expect(self, classes: Iterable[Any], decisions: Iterable[Any]) -> None:
        """Name the classes and decisions that another worker's receipts may hold."""
        self._expected = list(classes)
        self._decisions = list(decisions)
        self.codebook.encode(self._expected)

    def compare(
        self,
        labels: Sequence[Label | None],
        answers: Mapping[str, sb.Answers],
        decisions: sb.Decisions | None,
    ) -> dict[str, Outcomes]:
        true = self.codebook.encode(labels)
        guesses = self._baselines.process(true)
        return {
            name: Outcomes.of(
                self.codebook, true, each, decisions if name == SERVED else None, guesses
            )
            for name, each in answers.items()
        }

    def receipts(self, served: Outcomes, answers: Mapping[str, sb.Answers]) -> list[bytes]:
        return self._receipts.write(served, answers)

    def compare_late(
        self,
        labels: Sequence[Label],
        receipts: Sequence[bytes],
        weights: Sequence[float] | np.ndarray | None,
        models: Iterable[str],
    ) -> dict[str, Outcomes]:
        true = self.codebook.encode(labels)
        # Only now, since a loss spells the class 1 as "1", and a code keeps its first spelling.
        self.codebook.encode(self._decisions)
        weight = np.ones(len(true)) if weights is None else np.asarray(weights, float)
        self._baselines.process(true)
        outcomes = self._receipts.read(receipts, true, models)
        return {name: each._replace(weight=weight) for name, each in outcomes.items()}

    def spellings(self, classes: Iterable[Any]) -> set[Any]:
        """These classes as outcomes name them."""
        return {self.codebook.labels[self.codebook[label]] for label in classes}

    def commit(self, kept: Collection[Any]) -> None:
        """Earlier codes are void after this. Labels that are not `kept` may be forgotten."""
        if len(self.codebook) > len(self._expected) + SPARE_LABELS:
            old_codes = np.unique(self.codebook.encode([*self._expected, *kept]))
            labels = self.codebook.labels
            self.codebook = Codebook()
            self.codebook.encode([labels[code] for code in old_codes])
            self._receipts = Receipts(self.codebook)
            self._baselines.renumber(old_codes)
        self._committed_baselines = copy(self._baselines)

    def abort(self) -> None:
        self._baselines = copy(self._committed_baselines)
