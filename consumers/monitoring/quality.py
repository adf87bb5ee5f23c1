"""How good the answers have been lately, and when that changed."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from consumers.monitoring.drift import HitRate
from consumers.monitoring.receipts import SERVED
from consumers.monitoring.text import quoted
from consumers.scoring import Codebook, Outcomes, Tally, Window
from consumers.scoring.outcomes import NONE
from consumers.scoring.window import ROWS, rare_classes

ACCURACY_BLOCK = 32
ACCURACY_TOLERANCE = 0.12
RECALL_BLOCK = 3
RECALL_TOLERANCE = 0.5
WATCHED_CLASSES = 5
RARITY_HALF_LIFE = 100_000  # labels, so that a class that has ceased does not stay the rare one

log = logging.getLogger(__name__)


class Drift(NamedTuple):
    time: float
    label: Any  # the class whose recall changed, or None for accuracy
    before: float
    after: float

    @property
    def direction(self) -> str:
        return "worse" if self.after < self.before else "better"

    def __str__(self) -> str:
        what = "accuracy" if self.label is None else f"recall of {quoted(self.label)}"
        verb = "fell" if self.direction == "worse" else "rose"
        return f"{what} {verb} from {self.before:.1%} to {self.after:.1%}"


class Windows:
    """One model's latest scores: over 1,000 labels, and over as many as a rare class needs."""

    def __init__(self) -> None:
        self.short = Window()
        self.long = Window()


class Quality:
    def __init__(self) -> None:
        self.models: defaultdict[str, Windows] = defaultdict(Windows, {SERVED: Windows()})
        self.rare: list[Any] = []  # the rare classes, the rarest first
        self.drifts: deque[Drift] = deque(maxlen=50)
        self.accuracy = HitRate(ACCURACY_BLOCK, ACCURACY_TOLERANCE)
        self.recalls: dict[Any, HitRate] = {}
        self._support: Any = Counter()
        self._kept: set[Any] = set()
        self._usual_recalls: dict[Any, float] = {}
        self._heaviest = 1.0
        self._random = np.random.default_rng(0)

    def resume(self, past: Tally) -> None:
        """Take what is usual from the group's past, so that a restart hides no fall."""
        if self._support or past.rows < ROWS:
            return
        share = min(RARITY_HALF_LIFE / past.answered, 1)
        self._support = Counter({label: share * rows for label, rows in past.support.items()})
        self.accuracy = HitRate(ACCURACY_BLOCK, ACCURACY_TOLERANCE, past.accuracy)
        self._usual_recalls = {
            label: caught / rows for label, (caught, rows) in past.caught().items() if rows >= 50
        }

    def add(self, tallies: Mapping[str, Sequence[Tally]], kept: set[Any]) -> None:
        """Take in each model's tallies. Labels that are not `kept` are pooled."""
        for tally in tallies.get(SERVED, ()):
            self._count_classes(tally, kept)
        if self._kept - kept:
            for windows in self.models.values():
                windows.short.keep_classes(kept)
                windows.long.keep_classes(kept)
        self._kept = kept
        for name, parts in tallies.items():
            for part in parts:
                tally = part.pooled(kept)
                self.models[name].short.add(replace(tally, rankings={}))
                self.models[name].long.add(tally, self.rare[0] if self.rare else None)

    def watch(self, rows: Outcomes, codebook: Codebook, now: float) -> list[Drift]:
        """Follow accuracy and the recall of each rare class. Returns the drifts in these rows."""
        hits = (rows.true == rows.predicted)[self._unweighted(rows.weight)]
        drifts = [Drift(now, None, *change) for change in self.accuracy.update(hits, now)]
        answer = np.where(rows.decided == NONE, rows.predicted, rows.decided)
        caught = (answer == rows.true) | rows.rejected
        self.recalls = {label: self._recall(label) for label in self.rare[:WATCHED_CLASSES]}
        for label, recall in self.recalls.items():
            changes = recall.update(caught[rows.true == codebook[label]], now)
            drifts += [Drift(now, label, *change) for change in changes]
        for drift in drifts:
            log.log(
                logging.WARNING if drift.direction == "worse" else logging.INFO, "drift: %s", drift
            )
        self.drifts += drifts
        return drifts

    def _count_classes(self, tally: Tally, kept: set[Any]) -> None:
        fade = 0.5 ** (tally.rows / RARITY_HALF_LIFE)
        support = tally.support
        self._support = Counter({y: fade * self._support[y] + support[y] for y in kept})
        self.rare = rare_classes(self._support)

    def _recall(self, label: Any) -> HitRate:
        usual = self._usual_recalls.get(label)
        return self.recalls.get(label) or HitRate(RECALL_BLOCK, RECALL_TOLERANCE, usual)

    def _unweighted(self, weight: np.ndarray) -> np.ndarray:
        """Picks rows in proportion to their weights, so that sampling by the join is no drift."""
        faded = self._heaviest * 0.5 ** (len(weight) / ROWS)
        self._heaviest = max(weight.max(initial=1.0), faded)
        return self._random.random(len(weight)) * self._heaviest < weight
