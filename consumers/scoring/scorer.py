"""Scores one model over a stream of batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from consumers.scoring.baselines import BASELINES, Baselines
from consumers.scoring.outcomes import NONE, Codebook, Cost, Label, Outcomes
from consumers.scoring.tally import Tally

if TYPE_CHECKING:
    import streambayes as sb


class Scorer:
    """Keeps the running `tally` of a model's answers.

    `cost(true, decided)` prices decisions, as `MinimumRisk.cost` does. With `delay`, the
    baselines see each label that many rows late, as the model does.
    """

    def __init__(self, cost: Cost | None = None, delay: int = 0) -> None:
        self.tally = Tally()
        self._cost = cost
        self._codebook = Codebook()
        self._baselines = Baselines()
        self._delayed = np.full((delay, len(BASELINES)), NONE)

    def add(
        self,
        labels: Sequence[Label | None],
        answers: sb.Answers,
        decisions: sb.Decisions | None = None,
    ) -> Tally:
        """Score one answer per label, skipping labels of None. Returns this batch's own tally."""
        true = self._codebook.encode(labels)
        guesses = np.concatenate([self._delayed, self._baselines.process(true)])
        guesses, self._delayed = guesses[: len(true)], guesses[len(true) :]
        outcomes = Outcomes.of(self._codebook, true, answers, decisions, guesses)
        batch = Tally.of(outcomes.take(true != NONE), self._codebook.labels, self._cost)
        self.tally += batch
        return batch
