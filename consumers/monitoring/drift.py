"""Notices when a hit rate, such as accuracy or one class's recall, changes or stays low."""

from collections import deque
from typing import NamedTuple

import numpy as np
from river.drift import ADWIN

SMALLEST_CHANGE = 0.002
REMEMBERED_BLOCKS = 512
RECENT_BLOCKS = 16
USUAL_BLOCKS = 300  # the memory of the usual level
STANDARD_ERRORS = 4
NEW_NORMAL_SECONDS = 24 * 3600


class Change(NamedTuple):
    before: float
    after: float


class ChangeDetector:
    """river's ADWIN on the number of hits in each block, at a fraction of the cost.

    Sums, unlike means, leave both terms of its bound as they are for single hits.
    """

    def __init__(self, block: int) -> None:
        self._block = block
        # Its defaults count values. One block must be enough to show a short burst of errors.
        self._adwin = ADWIN(clock=1, min_window_length=1, grace_period=2)
        self._latest: deque[int] = deque(maxlen=REMEMBERED_BLOCKS)
        self._hits = 0
        self._blocks = 0

    def update(self, hits: int) -> Change | None:
        self._adwin.update(hits)
        self._latest.append(hits)
        self._hits += hits
        self._blocks += 1
        if not self._adwin.drift_detected:
            return None
        change = self._likeliest_change()
        self._latest.clear()
        self._hits = self._blocks = 0
        return change if abs(change.after - change.before) >= SMALLEST_CHANGE else None

    def _likeliest_change(self) -> Change:
        """ADWIN only drops its oldest blocks, which says little of when and how far it changed."""
        hits_after = np.cumsum(list(reversed(self._latest))[:-1])
        blocks_after = np.arange(1, len(hits_after) + 1)
        blocks_before = self._blocks - blocks_after
        after = hits_after / blocks_after
        before = (self._hits - hits_after) / blocks_before
        cut = np.argmax((after - before) ** 2 * blocks_after * blocks_before)
        return Change(float(before[cut]) / self._block, float(after[cut]) / self._block)


class Level:
    """The recent hit rate against the usual one, which stands still while the recent one is low.

    It is low when it has lost `tolerance` of the usual rate, by more than chance explains, and
    until it has regained half of that.
    """

    def __init__(self, block: int, tolerance: float, usual: float | None = None) -> None:
        self.usual = usual or 0.0
        self.low_since: float | None = None
        self._block = block
        self._tolerance = tolerance
        self._recent: deque[int] = deque()
        self._recent_hits = 0
        self._usual_blocks = 0 if usual is None else RECENT_BLOCKS

    @property
    def rows(self) -> int:
        return len(self._recent) * self._block

    @property
    def recent(self) -> float:
        return self._recent_hits / self.rows

    def update(self, hits: int, now: float) -> None:
        self._recent.append(hits)
        self._recent_hits += hits
        if len(self._recent) > RECENT_BLOCKS:
            self._retire(self._recent.popleft())
        loss = self.usual - self.recent
        if self.low_since is None:
            if loss > self._tolerance * self.usual and loss > self._noise():
                self.low_since = now
        elif now - self.low_since > NEW_NORMAL_SECONDS:
            self.usual = self.recent
            self.low_since = None
        elif loss < self._tolerance * self.usual / 2:
            self.low_since = None

    def _retire(self, hits: int) -> None:
        self._recent_hits -= hits
        if self.low_since is None:
            self._usual_blocks = min(self._usual_blocks + 1, USUAL_BLOCKS)
            self.usual += (hits / self._block - self.usual) / self._usual_blocks

    def _noise(self) -> float:
        rate = (self.usual + self.recent) / 2
        inverse_rows = 1 / self.rows + 1 / (self._usual_blocks * self._block)
        return STANDARD_ERRORS * (rate * (1 - rate) * inverse_rows) ** 0.5


class HitRate:
    """Cuts a stream of hits and misses into blocks, for a `ChangeDetector` and a `Level`."""

    def __init__(self, block: int, tolerance: float, usual: float | None = None) -> None:
        self.level = Level(block, tolerance, usual)
        self._detector = ChangeDetector(block)
        self._block = block
        self._waiting = np.zeros(0, bool)

    def update(self, hits: np.ndarray, now: float) -> list[Change]:
        hits = np.concatenate([self._waiting, hits])
        whole = len(hits) - len(hits) % self._block
        self._waiting = hits[whole:].copy()
        changes = []
        for count in hits[:whole].reshape(-1, self._block).sum(axis=1).tolist():
            self.level.update(count, now)
            if change := self._detector.update(count):
                changes.append(change)
        return changes
