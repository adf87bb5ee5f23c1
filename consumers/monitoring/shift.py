"""Which attributes have shifted or gone missing, from a sample of the rows and no labels."""

from __future__ import annotations

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from consumers.monitoring.text import masked, short_name
from streambayes.inputs.numbers import as_number
from streambayes.inputs.values import is_missing

VALUES_PER_SECOND = 3000  # the sampling budget
BLOCK_ROWS = 100
RECENT_BLOCKS = 6
FEWEST_REFERENCE_BLOCKS = 3
REFERENCE_BLOCKS = 20
REFERENCE_SECONDS = 3600  # the reference is renewed, block by block, in about this time
REPORT_SECONDS = 2
MAX_ATTRIBUTES = 500
CATEGORIES = 10  # the rarer ones are pooled
CATEGORY_LETTERS = 40
MIN_VALUES = 100
SMALLEST_SHIFT = 0.1
CHANCE = (
    2.6  # two samples' distance exceeds this, times the root of 1/n + 1/m, 3 times in a million
)


class Column(NamedTuple):
    """One attribute's values in some rows."""

    numbers: np.ndarray
    categories: list[str]


class Shift(NamedTuple):
    name: str
    state: str  # "missing", "new", "shifted" or "steady"
    distance: float  # 0 to 1: the larger of the changes in values and in presence
    present_before: float
    present_now: float
    median_before: float | None = None
    median_now: float | None = None
    categories: Sequence[tuple[str, float, float]] = ()  # the most changed: shares before and now


Block = dict[str, Column]


class AttributeShift:
    """Compares the latest few hundred sampled rows with a sample of the past hour."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self.example: dict[str, Any] | None = None  # a recent row
        self._clock = clock
        self._budget = float(VALUES_PER_SECOND)
        self._sampled_at = clock()
        self._renewed_at = self._sampled_at
        self._rows: list[Mapping[str, Any]] = []  # of the open block
        self._recent: deque[Block] = deque()
        self._reference: deque[Block] = deque(maxlen=REFERENCE_BLOCKS)
        self._blocks: tuple[list[Block], list[Block]] = ([], [])
        self._reported = self._blocks
        self._reported_at = -math.inf
        self._report: list[Shift] = []

    def sample(self, rows: Sequence[Mapping[str, Any]]) -> None:
        """Keep evenly spaced rows, as many as the budget allows."""
        if not rows:
            return
        now = self._clock()
        earned = max(now - self._sampled_at, 0) * VALUES_PER_SECOND
        self._budget = min(self._budget + earned, VALUES_PER_SECOND)
        self._sampled_at = now
        wanted = int(self._budget / (min(len(rows[0]), MAX_ATTRIBUTES) + 1))
        if wanted > 0:
            for row in rows[:: math.ceil(len(rows) / wanted)]:
                self._keep(dict(islice(row.items(), MAX_ATTRIBUTES)), now)

    def report(self) -> list[Shift]:
        """Every watched attribute, the most changed first. One other thread may call it."""
        blocks = self._blocks
        now = self._clock()
        if blocks is not self._reported and abs(now - self._reported_at) >= REPORT_SECONDS:
            names = {name for block in chain(*blocks) for name in block}
            shifts = [_compare(name, *blocks) for name in names]
            self._report = sorted(shifts, key=lambda s: (s.state == "steady", -s.distance, s.name))
            self._reported = blocks
            self._reported_at = now
        return self._report

    def _keep(self, row: dict[str, Any], now: float) -> None:
        self._budget -= len(row) + 1
        if not self._rows:
            self.example = row
        self._rows.append(row)
        if len(self._rows) < BLOCK_ROWS:
            return
        self._recent.append(_block(self._rows))
        self._rows = []
        if len(self._recent) > RECENT_BLOCKS:
            oldest = self._recent.popleft()
            due = now - self._renewed_at >= REFERENCE_SECONDS / REFERENCE_BLOCKS
            if due or len(self._reference) < REFERENCE_BLOCKS:
                self._reference.append(oldest)
                self._renewed_at = now
        if len(self._reference) >= FEWEST_REFERENCE_BLOCKS:
            self._blocks = list(self._reference), list(self._recent)


def _block(rows: list[Mapping[str, Any]]) -> Block:
    values = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            values[name].append(value)
    sizes = Counter({name: len(column) for name, column in values.items()})
    return {
        short_name(name): _column(values[name])
        for name, size in sizes.most_common(MAX_ATTRIBUTES)
        if size >= BLOCK_ROWS // 20
    }


def _column(values: list[Any]) -> Column:
    """A list is watched by its first item."""
    if set(map(type, values)) == {float}:
        floats = np.array(values)
        return Column(floats[np.isfinite(floats)], [])
    numbers = []
    categories = []
    for value in values:
        if isinstance(value, list):
            value = value[0] if value else None
        if value is None or (isinstance(value, str) and is_missing(value)):
            continue
        number = math.nan if isinstance(value, bool) else as_number(value)
        if math.isfinite(number):
            numbers.append(number)
        elif not isinstance(value, float):
            categories.append(short_name(value, CATEGORY_LETTERS))
    return Column(np.array(numbers), categories)


def _gather(name: str, blocks: list[Block]) -> Column:
    columns = [block[name] for block in blocks if name in block]
    numbers = np.concatenate([np.zeros(0), *(column.numbers for column in columns)])
    return Column(np.sort(numbers), list(chain.from_iterable(c.categories for c in columns)))


def _compare(name: str, reference: list[Block], recent: list[Block]) -> Shift:
    before = _gather(name, reference)
    now = _gather(name, recent)
    numeric = len(before.numbers) > len(before.categories)
    # Text in a numeric attribute is missing to the model.
    old: Any = before.numbers if numeric else _as_categories(before)
    new: Any = now.numbers if numeric else _as_categories(now)
    rows_before = BLOCK_ROWS * len(reference)
    rows_now = BLOCK_ROWS * len(recent)
    shift = Shift(name, "steady", 0.0, len(old) / rows_before, len(new) / rows_now)
    if min(len(old), len(new)) >= MIN_VALUES:
        shift = (_compare_numbers if numeric else _compare_categories)(shift, old, new)
        if shift.distance >= _threshold(len(old), len(new)):
            shift = shift._replace(state="shifted")
    gain = shift.present_now - shift.present_before
    if abs(gain) >= _threshold(rows_before, rows_now) and (
        shift.state == "steady" or abs(gain) > shift.distance
    ):
        shift = shift._replace(state="new" if gain > 0 else "missing")
    return shift._replace(distance=max(shift.distance, abs(gain)))


def _threshold(old_size: int, new_size: int) -> float:
    return max(SMALLEST_SHIFT, CHANCE * math.sqrt(1 / old_size + 1 / new_size))


def _as_categories(column: Column) -> list[str]:
    return column.categories + [f"{number:.15g}" for number in column.numbers.tolist()]


def _compare_numbers(shift: Shift, old: np.ndarray, new: np.ndarray) -> Shift:
    """By Kolmogorov-Smirnov: the widest gap between the distribution functions."""
    at = np.concatenate([old, new])
    gaps = old.searchsorted(at, "right") / len(old) - new.searchsorted(at, "right") / len(new)
    return shift._replace(
        distance=float(np.abs(gaps).max()),
        median_before=float(old[len(old) // 2]),
        median_now=float(new[len(new) // 2]),
    )


def _compare_categories(shift: Shift, old: list[str], new: list[str]) -> Shift:
    """By total variation: half the summed change of the commonest shares and of all the rest."""
    before = {name: count / len(old) for name, count in Counter(old).items()}
    now = {name: count / len(new) for name, count in Counter(new).items()}
    largest: Any = Counter(before) | Counter(now)
    changes = {
        name: now.get(name, 0) - before.get(name, 0) for name, _ in largest.most_common(CATEGORIES)
    }
    distance = (sum(map(abs, changes.values())) + abs(sum(changes.values()))) / 2
    moved = sorted(changes, key=lambda name: -abs(changes[name]))[:3]
    categories = [
        (masked(name), before.get(name, 0.0), now.get(name, 0.0))
        for name in moved
        if abs(changes[name]) >= SMALLEST_SHIFT / 4
    ]
    return shift._replace(distance=distance, categories=categories)
