"""The two guesses that need no attributes: the commonest label so far, and the latest one."""

import numpy as np

from consumers.scoring.outcomes import NONE

BASELINES = ("majority", "previous")


class Baselines:
    """Guesses label codes row by row. On a tie the majority stays with the class that had it."""

    def __init__(self) -> None:
        self._counts = np.zeros(0, np.int64)
        self._guess = np.array([NONE, NONE])

    def process(self, codes: np.ndarray) -> np.ndarray:
        """Both guesses from just before each row, as (rows, 2). A code of -1 is not learned."""
        labelled = codes != NONE
        if labelled.all():
            return self._learn(codes)[:-1]
        return self._learn(codes[labelled])[np.cumsum(labelled) - labelled]

    def renumber(self, old_codes: np.ndarray) -> None:
        """Code i now means what `old_codes[i]` did. Every other label is forgotten."""
        size = max(len(self._counts), old_codes.max(initial=0) + 1)
        new_codes = np.full(size + 1, NONE)
        new_codes[old_codes] = np.arange(len(old_codes))
        self._counts = np.pad(self._counts, (0, size - len(self._counts)))[old_codes]
        self._guess = new_codes[self._guess]

    def _learn(self, codes: np.ndarray) -> np.ndarray:
        """The guesses after 0, 1, ... n of these labels, as (n + 1, 2)."""
        added = np.bincount(codes, minlength=len(self._counts))
        before = np.zeros_like(added)
        before[: len(self._counts)] = self._counts
        counts = before + added
        guesses = np.empty((len(codes) + 1, 2), np.intp)
        guesses[0] = self._guess
        guesses[1:, 1] = codes
        leader = self._guess[0]
        lead = before.max(initial=0)
        if leader != NONE and np.count_nonzero(counts >= lead) == 1:
            guesses[1:, 0] = leader
        elif len(codes):
            # Each row's count of its own class; the lead changes hands at each new record.
            order = np.argsort(codes.astype(np.min_scalar_type(len(added))), kind="stable")
            own = np.full(len(codes) + 1, lead)
            start = before - (np.cumsum(added) - added)
            own[order + 1] = np.arange(1, len(codes) + 1) + np.repeat(start, added)
            record = np.maximum.accumulate(own)
            at = np.where(record[1:] > record[:-1], np.arange(1, len(own)), 0)
            guesses[1:, 0] = np.append(leader, codes)[np.maximum.accumulate(at)]
        self._counts, self._guess = counts, guesses[-1].copy()
        return guesses
