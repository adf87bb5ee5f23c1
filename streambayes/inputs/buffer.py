"""Rows that are filled one at a time, by the compiled reader or by the encoder."""

import struct
from typing import Any

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs.rows import Rows, Steps

_COUNT = Rows.fields["count"].offset
_RUN = Rows.fields["run"].offset
_MOST_ENTRIES = Rows.fields["most_entries"].offset


class Buffer:
    """Python reaches the arrays through memory views, which is the fastest way."""

    def __init__(self, most_rows: int, most_entries: int) -> None:
        self.rows = Rows(most_rows=most_rows, places=np.zeros(most_rows + 1, np.int64))
        self.address = self.rows.address
        self._header = self.rows.header.data
        self._places = self.rows.places.data
        self._use(np.empty(most_entries, np.int64), np.empty(most_entries))

    def _use(self, codes: Vector, values: Vector) -> None:
        self.rows.most_entries = 0  # so that an exception here leaves no room that is not there
        self.rows.codes = codes
        self.rows.values = values
        self.codes = codes.data
        self.values: Any = values.data
        self.rows.most_entries = len(codes)

    def entries(self) -> int:
        return self._places[self._header[_COUNT]]

    def __len__(self) -> int:
        return self._header[_COUNT]

    def truncate(self, rows: int) -> None:
        self._header[_COUNT] = rows

    def reserve(self, entries: int) -> None:
        """Make room for so many more entries."""
        needed = self.entries() + entries
        if needed > self._header[_MOST_ENTRIES]:
            size = 2 * needed
            self._use(np.resize(self.rows.codes, size), np.resize(self.rows.values, size))

    def clear(self) -> None:
        self._header[_COUNT] = 0

    def append(self, codes: list[int], values: list[float]) -> None:
        count = self._header[_COUNT]
        n = len(codes)
        start = self._places[count]
        self.reserve(n)
        struct.pack_into(f"{n}q", self.codes, 8 * start, *codes)
        struct.pack_into(f"{n}d", self.values, 8 * start, *values)
        self._header[_COUNT] = count + 1
        self._header[_RUN] = 0
        self._places[count + 1] = start + n


class OneRow(Buffer):
    """The one row of a one-row call, with its label and weight."""

    def __init__(self) -> None:
        super().__init__(1, 256)
        rows = self.rows
        rows.count = 1
        rows.follow(Steps.asking(1, 0), 0)
        self.label = rows.labels.data
        self.weight: Any = rows.weights.data

    def replace(self, codes: list[int], values: list[float]) -> None:
        self.clear()
        self.append(codes, values)
