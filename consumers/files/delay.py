"""Holds rows back until their labels are due."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from consumers.errors import UserError
from consumers.files.dataset import Batch, Dataset
from consumers.files.notes import Notes
from consumers.files.times import Times, clock

_UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "min": 60, "m": 60, "s": 1, "ms": 0.001}
_STEP = r"([0-9]{1,12}(?:\.[0-9]+)?) ?(ms|min|[wdhms]) ?"
_MOST_ROWS = 2**52
_TOLERATED_LAG = 0.1  # of the delay, on average


class Delay(NamedTuple):
    """How late labels come: by a number of rows, or else by the file's own time."""

    rows: int = 0
    seconds: float | None = None

    @classmethod
    def parse(cls, text: str) -> "Delay":
        """
        >>> Delay.parse("500"), Delay.parse("1h30m")
        (Delay(rows=500, seconds=None), Delay(rows=0, seconds=5400.0))
        """
        if re.fullmatch(r"[0-9]{1,30}", text):
            return cls(rows=int(text))
        if not re.fullmatch(f"({_STEP})+", text):
            raise UserError(
                "--delay takes a number of rows, or a time such as 30s, 15m, 12h, 7d or 2w, "
                f"not {text!r}"
            )
        steps = re.findall(_STEP, text)
        return cls(seconds=sum(float(number) * _UNITS[unit] for number, unit in steps))

    @property
    def is_zero(self) -> bool:
        return not self.rows and not self.seconds

    def usual_rows(self, data: Dataset) -> float:
        """How many rows pass, on average, before a label arrives."""
        if self.seconds is None or data.times is None:
            return self.rows
        span = data.times.latest - data.times.earliest
        return data.rows * self.seconds / span if span else data.rows


class Step(NamedTuple):
    """A batch, and the rows whose labels arrive before one of its rows."""

    batch: Batch
    due: Batch
    known: np.ndarray
    """For each row of `batch`, how many of the file's first rows have their label by then."""
    first: int
    """The number of rows before `batch`."""

    def without_overlap(self) -> Iterator["Step"]:
        """The same rows, in steps whose due rows all belong to earlier steps."""
        batch, due, known, first = self
        first_due = learned = int(known[-1]) - due.rows
        start = 0
        while start < batch.rows:
            stop = int(np.searchsorted(known, first + start, "right"))
            arrived = int(known[stop - 1])
            some_due = due.slice(learned - first_due, arrived - learned)
            yield Step(batch.slice(start, stop - start), some_due, known[start:stop], first + start)
            learned = arrived
            start = stop


def in_words(seconds: float) -> str:
    """
    >>> in_words(604_800), in_words(5_400), in_words(1)
    ('7 days', '90 minutes', '1 second')
    """
    units = {"day": 86_400, "hour": 3_600, "minute": 60}
    whole = (unit for unit, length in units.items() if seconds and seconds % length == 0)
    unit = next(whole, "second")
    count = seconds / units.get(unit, 1)
    return f"{count:,.10g} {unit}{'' if count == 1 else 's'}"


def check_order(times: Times, delay: Delay, notes: Notes) -> None:
    """Rows must come in the order of their times, give or take a small part of the delay."""
    if not times.out_of_order or not delay.seconds:
        return
    if times.mean_lag > _TOLERATED_LAG * min(delay.seconds, times.latest - times.earliest):
        raise UserError(
            f"--time: the rows are not in the order of {times.name!r}: {times.out_of_order:,} are "
            "earlier than a row above them. Sort the file by that column, oldest first"
        )
    notes.add(
        f"Rows that are earlier than a row above them, and count as if at its time: "
        f"{times.out_of_order:,}."
    )


def with_due(batches: Iterable[Batch], delay: Delay) -> Iterator[Step]:
    """Pair each batch with the rows whose labels arrive during it.

    A label arrives just after the `delay.rows` rows that follow its own, or just before the first
    row that is `delay.seconds` later. Steps with empty batches bring the labels left at the end.
    """
    waiting = _Waiting()
    seen = 0
    now = -np.inf
    for batch in batches:
        numbers = np.arange(seen, seen + batch.rows)
        if delay.seconds is None:
            times = numbers
            waiting.add(batch, numbers + min(delay.rows, _MOST_ROWS) + 1)
        else:
            times = clock(batch.times.to_numpy(), now)
            waiting.add(batch, times + delay.seconds)
        known = np.minimum(waiting.arrived_by(times), numbers)
        yield Step(batch, waiting.take(int(known[-1])), known, seen)
        seen += batch.rows
        now = times[-1]
    for rest, _ in waiting.batches:
        yield Step(rest.slice(0, 0), rest, np.empty(0, int), seen)


class _Waiting:
    """Rows in order, each with the time at which its label arrives."""

    def __init__(self) -> None:
        self.batches: deque[tuple[Batch, np.ndarray]] = deque()
        self._taken = 0

    def add(self, batch: Batch, arrivals: np.ndarray) -> None:
        self.batches.append((batch, arrivals))

    def arrived_by(self, times: np.ndarray) -> np.ndarray:
        """For each of these rising times, how many labels have arrived, those taken included."""
        near = []
        for _, arrivals in self.batches:
            near.append(arrivals)
            if arrivals[-1] > times[-1]:
                break
        return self._taken + np.searchsorted(np.concatenate(near), times, "right")

    def take(self, known: int) -> Batch:
        """The waiting rows among the file's first `known`. At least one row must stay."""
        due = []
        while True:
            batch, arrivals = self.batches.popleft()
            count = min(known - self._taken, batch.rows)
            due.append(batch.slice(0, count))
            self._taken += count
            if count < batch.rows:
                self.batches.appendleft((batch.slice(count), arrivals[count:]))
                return Batch.join(due)
