"""A sliding window of rows, each of which takes room for its own terms only."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Array, Extent, Scalar, Use, Vector
from streambayes.engine.rings import interleave

ROWS = "window"
ENTRIES = "window_entries"
LEAST_ROOM = 64


class Window(Block):
    """Row i is in slot `i % size`, and owns the `length[slot]` entries from `start[slot]`.

    New entries go at `end`. When that reaches `room`, those still in use move to the front. A
    subclass adds an array of (entries, columns) for what it keeps of each term.
    """

    size = Scalar(int, Use.SETTING)
    pushed = Scalar(int, stored="pushed")
    start = Array(ROWS, dtype=np.int64, upto=ENTRIES, stored="start")
    length = Array(ROWS, dtype=np.int64, upto=ENTRIES, stored="length")

    room = Extent(ENTRIES, start=LEAST_ROOM, stored="room")
    end = Scalar(int, upto=ENTRIES, stored="end")
    attribute = Array(ENTRIES, dtype=np.int32, fill=-1, refers="attributes", stored="attribute")

    def absorb(self, others: Sequence[Self]) -> None:
        super().absorb(others)
        self.refill([self, *others], self.size)

    def refill(self, parts: Sequence[Self], size: int) -> None:
        """Hold the latest `size` rows of `parts`, taken in turn."""
        part, slot = interleave([each.pushed for each in parts], self.size)
        rows = (part * self.size + slot)[-size:]
        shifted = [each.start + i * len(self.attribute) for i, each in enumerate(parts)]
        lengths = np.concatenate([each.length for each in parts])[rows]
        entries = entries_of(np.concatenate(shifted)[rows], lengths)
        room = max(len(entries), LEAST_ROOM)
        for name, field in self.fields.items():
            if isinstance(field, Array) and field.axes[0] in (ROWS, ENTRIES):
                chosen, count = (rows, size) if field.axes[0] == ROWS else (entries, room)
                joined = np.concatenate([getattr(each, name) for each in parts])
                array = field.blank((count, *joined.shape[1:]))
                array[: len(chosen)] = joined[chosen]
                setattr(self, name, array)
        self.start[: len(rows)] = np.cumsum(lengths) - lengths
        self.size = size
        self.pushed = len(rows)
        self.room = room
        self.end = len(entries)

    def is_consistent(self) -> bool:
        ends = (self.start + self.length)[self.length > 0]
        is_unused = not (self.start + self.length)[self.pushed :].any()
        return bool(is_unused and max(ends.max(initial=0), self.length.sum()) <= self.end)


def entries_of(starts: Vector, lengths: Vector) -> Vector:
    """The numbers of the entries of some rows, one row after another."""
    offsets = np.cumsum(lengths) - lengths
    return np.repeat(starts - offsets, lengths) + np.arange(lengths.sum())


@kernel
def _compact(window: Window, values: Vector, columns: int) -> None:
    end = 0
    for row in range(window.pushed - smaller(window.pushed, window.size), window.pushed):
        slot = row % window.size
        start = window.start[slot]
        window.start[slot] = end
        for entry in range(start, start + window.length[slot]):
            window.attribute[end] = window.attribute[entry]
            for column in range(columns):
                values[end, column] = values[entry, column]
            end += 1
    window.end = end


@hot_kernel
def reserve_entries(window: Window, values: Vector, columns: int, count: int) -> None:
    """Have room for `count` more entries, or ask for it. Gives back room that is not needed."""
    if window.end + count > window.room:
        _compact(window, values, columns)
        needed = window.end + count
        if 3 * needed > 2 * window.room or 4 * needed < window.room:
            window.room = larger(2 * needed, LEAST_ROOM)
