"""Which attributes have shifted or gone missing, from a sample of the rows and no labels."""

from __future__ import annotations

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

VALUES_PER_SECOND = 3000  # the sampling budget
BLOCK_ROWS = 100
RECENT_BLOCKS = 3
REFERENCE_BLOCKS = 10
REFERENCE_SECONDS = 3600  # the reference is renewed, block by block, in about this time
MAX_ATTRIBUTES = 500
CATEGORIES = 10  # the rarer ones are pooled
MIN_VALUES = 100
THRESHOLD = 0.25


def short_name(name: object, limit: int = 100) -> str:
    text = str(name)
    return text if len(text) <= limit else text[: limit - 1] + "…"


class Column(NamedTuple):
    """One attribute's values in one block of rows."""

    numbers: np.ndarray
    categories: np.ndarray  # hashes


class Shift(NamedTuple):
    name: str
    state: str  # "missing", "new", "shifted" or "steady"
    distance: float  # 0 to 1: the larger of the changes in values and in presence
    present_before: float
    present_now: float
    median_before: float | None
    median_now: float | None


Block = dict[str, Column]


class AttributeShift:
    """Compares the latest few hundred sampled rows with a sample of the past hour."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.example: dict[str, Any] | None = None  # a recent row
        self._clock = clock
        self._budget = float(VALUES_PER_SECOND)
        self._sampled_at = self._renewed_at = clock()
        self._rows = 0
        self._values: defaultdict[str, tuple[list[float], list[int]]] = defaultdict(
            lambda: ([], [])
        )
        self._recent: deque[Block] = deque()
        self._reference: deque[Block] = deque(maxlen=REFERENCE_BLOCKS)
        self._blocks: tuple[list[Block], list[Block]] = ([], [])
        self._report: tuple[object, list[Shift]] = (None, [])

    def sample(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Keep evenly spaced rows, as many as the budget allows."""
        if not rows:
            return
        now = self._clock()
        earned = max(now - self._sampled_at, 0) * VALUES_PER_SECOND
        self._budget, self._sampled_at = min(self._budget + earned, VALUES_PER_SECOND), now
        wanted = int(self._budget / (min(len(rows[0]), MAX_ATTRIBUTES) + 1))
        if wanted > 0:
            for row in rows[:: math.ceil(len(rows) / wanted)]:
                self._keep(row, now)

    def report(self) -> list[Shift]:
        """Every watched attribute, the most changed first. Safe from any thread."""
        blocks, (reported, report) = self._blocks, self._report
        if reported is not blocks:
            before, now = blocks
            names = {name for block in (*before, *now) for name in block}
            shifts = [_compare(name, before, now) for name in names] if before else []
            report = sorted(shifts, key=lambda shift: (-shift.distance, shift.name))
            self._report = blocks, report
        return report

    def _keep(self, row: Mapping[str, Any], now: float) -> None:
        for name, value in islice(row.items(), MAX_ATTRIBUTES):
            if value is not None and value != "":
                numbers, categories = self._values[short_name(name)]
                number = _number(value)
                if number is None:
                    categories.append(hash(value))
                elif math.isfinite(number):
                    numbers.append(number)
        self._budget -= min(len(row), MAX_ATTRIBUTES) + 1
        if not self._rows:
            self.example = dict(islice(row.items(), MAX_ATTRIBUTES))
        self._rows += 1
        if self._rows == BLOCK_ROWS:
            self._close_block(now)

    def _close_block(self, now: float) -> None:
        sizes = Counter({name: len(n) + len(c) for name, (n, c) in self._values.items()})
        self._recent.append(
            {
                name: Column(np.array(self._values[name][0]), np.array(self._values[name][1], int))
                for name, size in sizes.most_common(MAX_ATTRIBUTES)
                if size >= BLOCK_ROWS // 20
            }
        )
        self._values.clear()
        self._rows = 0
        if len(self._recent) > RECENT_BLOCKS:
            oldest = self._recent.popleft()
            due = now - self._renewed_at >= REFERENCE_SECONDS / REFERENCE_BLOCKS
            if due or len(self._reference) < REFERENCE_BLOCKS:
                self._reference.append(oldest)
                self._renewed_at = now
        if len(self._reference) >= RECENT_BLOCKS:
            self._blocks = list(self._reference), list(self._recent)


def _number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else float(value)
    except (ValueError, TypeError, OverflowError):
        return None


def _gather(name: str, blocks: Iterable[Block]) -> Column:
    empty = Column(np.zeros(0), np.zeros(0, int))
    numbers, categories = zip(*(block.get(name, empty) for block in blocks), strict=True)
    return Column(np.sort(np.concatenate(numbers)), np.concatenate(categories))


def _compare(name: str, reference: list[Block], recent: list[Block]) -> Shift:
    before, now = _gather(name, reference), _gather(name, recent)
    numeric = len(before.numbers) > len(before.categories)
    if numeric:  # text in a numeric attribute is missing to the model
        old, new = before.numbers, now.numbers
    else:
        old, new = (np.append(c.categories, c.numbers.view(np.int64)) for c in (before, now))
    was, is_now = len(old) / (BLOCK_ROWS * len(reference)), len(new) / (BLOCK_ROWS * len(recent))
    change = 0.0
    if min(len(old), len(new)) >= MIN_VALUES:
        change = _kolmogorov_smirnov(old, new) if numeric else _total_variation(old, new)
    distance = max(change, abs(is_now - was))
    if distance < THRESHOLD:
        state = "steady"
    elif distance == change:
        state = "shifted"
    else:
        state = "missing" if is_now < was else "new"
    medians = [float(v[len(v) // 2]) if numeric and len(v) else None for v in (old, new)]
    return Shift(name, state, distance, was, is_now, *medians)


def _kolmogorov_smirnov(old: np.ndarray, new: np.ndarray) -> float:
    """The widest gap between the distribution functions of two sorted samples."""
    at = np.concatenate([old, new])
    gaps = old.searchsorted(at, "right") / len(old) - new.searchsorted(at, "right") / len(new)
    return float(np.abs(gaps).max())


def _total_variation(old: np.ndarray, new: np.ndarray) -> float:
    """Half the summed change in the shares of the commonest categories and of all the rest."""
    _, category = np.unique(np.concatenate([old, new]), return_inverse=True)
    size = category.max() + 1
    before = np.bincount(category[: len(old)], minlength=size) / len(old)
    after = np.bincount(category[len(old) :], minlength=size) / len(new)
    changes = (after - before)[np.argsort(np.maximum(before, after))[-CATEGORIES:]]
    return float(np.abs(changes).sum() + abs(changes.sum())) / 2
