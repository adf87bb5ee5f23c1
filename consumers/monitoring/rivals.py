"""What the served model is compared with: the baselines and the challengers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING

import numpy as np

from consumers.scoring import Baselines, Codebook

if TYPE_CHECKING:
    import streambayes as sb


class Rivals:
    def __init__(self, codebook: Codebook, challengers: Sequence[str]) -> None:
        self._codebook = codebook
        self._challengers = challengers
        self._baselines = Baselines()
        self.commit()

    def process(self, true: np.ndarray, challengers: Mapping[str, sb.Answers]) -> np.ndarray:
        """Every rival's guess at each row, as codes of shape (rows, rivals). Labels are learned."""
        answers = [challengers[name] for name in self._challengers]
        columns = [self._codebook.pick(each.classes, each.best) for each in answers]
        return np.column_stack([self._baselines.process(true), *columns])

    def learn(self, true: np.ndarray) -> None:
        self._baselines.process(true)

    def commit(self) -> None:
        self._committed = copy(self._baselines)

    def abort(self) -> None:
        self._baselines = copy(self._committed)
