"""Scores one model over a stream of batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from consumers.scoring.baselines import BASELINES, Baselines
from consumers.scoring.outcomes import RANKED_CLASSES, Codebook, Label, Outcomes
from consumers.scoring.tally import Losses, Tally

if TYPE_CHECKING:
    import streambayes as sb


class Scorer:
    """Keeps the running `tally` of a model's answers.

    With `delay`, the baselines see each label that many rows late, as the model does.
    """

    def __init__(self, delay: int = 0) -> None:
        self.tally = Tally()
        self._delay = delay
        self._codebook = Codebook()
        self._baselines = Baselines()
        self._rows = 0
        # The baselines' guesses before each of the latest rows, as far back as may be needed.
        self._guesses = np.empty((0, len(BASELINES)), np.intp)

    def add(
        self,
        labels: Sequence[Label | None],
        answers: sb.Answers,
        decisions: sb.Decisions | None = None,
        *,
        losses: Losses | None = None,
        weights: Sequence[float] | np.ndarray | None = None,
        known: np.ndarray | None = None,
    ) -> Tally:
        """Score one answer per label, skipping labels of None. Returns this batch's own tally.

        `losses` prices the `decisions`. `known` stands in for `delay`: for each row, how many of
        the stream's first rows had their label by then. It never falls.
        """
        true = self._codebook.encode(labels)
        outcomes = Outcomes.of(self._codebook, true, answers, decisions, self._guess(true, known))
        if weights is not None:
            outcomes = outcomes._replace(weight=np.asarray(weights, float))
        batch = Tally.of(outcomes, self._codebook.labels, losses)
        self.tally += batch
        if len(self.tally.rankings) > 2 * RANKED_CLASSES:  # the model's classes come and go
            self._drop_rankings()
        return batch

    def _drop_rankings(self) -> None:
        rankings = self.tally.rankings
        support = self.tally.support
        commonest = sorted(rankings, key=support.__getitem__, reverse=True)[:RANKED_CLASSES]
        self.tally.rankings = {label: rankings[label] for label in commonest}

    def _guess(self, true: np.ndarray, known: np.ndarray | None) -> np.ndarray:
        first = self._rows - len(self._guesses)
        guesses = np.concatenate([self._guesses, self._baselines.process(true)])
        if known is None:
            known = np.maximum(np.arange(self._rows, self._rows + len(true)) - self._delay, 0)
        self._rows += len(true)
        self._guesses = guesses[known[-1] - first :] if len(true) else guesses
        return guesses.take(known - first, axis=0)
