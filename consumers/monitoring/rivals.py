"""What the served model is compared with: the baselines and the challengers."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

import streambayes as sb
from consumers.scoring import Baselines, Codebook
from consumers.scoring.outcomes import NONE

log = logging.getLogger(__name__)


class Rivals:
    """They see the same rows as the served model, live in memory only, and emit nothing."""

    def __init__(self, codebook: Codebook, challengers: Mapping[str, sb.BayesClassifier]) -> None:
        self._codebook = codebook
        self._challengers = list(challengers.values())
        self._baselines = Baselines()
        self.commit()

    def warm_up(self) -> None:
        for model in self._challengers:
            model.warm_up()

    def process(self, rows: Sequence[Any], labels: Sequence[Any], true: np.ndarray) -> np.ndarray:
        """Every rival's guess at each row, as codes of shape (rows, rivals). Labels are learned."""
        guesses = self._baselines.process(true)
        if not self._challengers:
            return guesses
        self._learned |= bool((true != NONE).any())
        columns = [self._run(model, rows, labels, True) for model in self._challengers]
        return np.column_stack([guesses, *columns])

    def learn(self, rows: Sequence[Any], labels: Sequence[Any], true: np.ndarray) -> None:
        self._baselines.process(true)
        for model in self._challengers:
            self._learned = True
            self._run(model, rows, labels, False)

    def commit(self) -> None:
        self._committed = copy(self._baselines)
        self._learned = False

    def abort(self) -> None:
        """A challenger cannot unlearn, and would be scored on rows that it has seen."""
        self._baselines = copy(self._committed)
        if self._learned:
            log.info("the challengers start afresh after an aborted transaction")
            self._challengers = [model.clone() for model in self._challengers]
            self._learned = False

    def _run(
        self, model: sb.BayesClassifier, rows: Sequence[Any], labels: Sequence[Any], predict: bool
    ) -> np.ndarray:
        try:
            answers = model.process(rows, labels, predict)
        except sb.BadRows as error:  # its `kinds` may refuse what the served model takes
            good = [row for row in range(len(rows)) if row not in error.reasons]
            guesses = np.full(len(rows), NONE)
            if good:
                kept = [rows[row] for row in good], [labels[row] for row in good]
                guesses[good] = self._run(model, *kept, predict)
            return guesses
        return self._codebook.pick(answers.classes, answers.best)
