"""Receipts on their way between a caller's list of bytes and the kernels' arrays."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from streambayes.inputs.rows import EXCHANGED, Rows

Receipt = bytes | None
_FLOAT = np.dtype("<f4")


class Exchange:
    """The receipts that come with a batch, and those that it is given, each laid end to end."""

    def __init__(self, receipts: Sequence[Receipt], rows: int, longest: int) -> None:
        if len(receipts) != rows:
            raise ValueError(f"X has {rows:,} rows, but there are {len(receipts):,} receipts")
        if not set(map(type, receipts)) <= {bytes, type(None)}:
            raise ValueError("a receipt must be the bytes that `process` gave, or None")
        size = _FLOAT.itemsize
        whole = [each if each and not len(each) % size else b"" for each in receipts]
        self._given = np.frombuffer(b"".join(whole), _FLOAT)
        self._given_start = np.cumsum([0, *map(len, whole)]) // size
        self._issued = np.empty(rows * longest, _FLOAT)  # untouched pages take no memory
        self._issued_end = np.zeros(rows, np.int64)
        self._issued_floats = np.zeros(1, np.int64)

    def attach(self, rows: Rows, first: int) -> None:
        """Serve `rows`, which begin at row `first` of the batch."""
        rows.given = self._given
        rows.given_start = self._given_start[first:]
        rows.issued = self._issued
        rows.issued_end = self._issued_end[first:]
        rows.issued_floats = self._issued_floats
        rows.receipts = EXCHANGED

    def issued(self) -> list[Receipt]:
        data = self._issued[: self._issued_floats[0]].tobytes()
        ends = np.maximum.accumulate(self._issued_end) * _FLOAT.itemsize
        return [data[start:end] or None for start, end in pairwise([0, *ends.tolist()])]
