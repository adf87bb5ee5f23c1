"""The values of each column that the library is shown, to decide how the column is read."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from consumers.files.source import Source
from consumers.files.spool import array_of

_CELLS = 4_000
_FEWEST_ROWS = 50
_MOST_ROWS = 400
_MEASUREMENTS = 4  # that are shown of a column of nothing else
_BELOW_UNIX_TIMES = 1e9


def sample_values(source: Source, names: list[str]) -> dict[str, list[Any]]:
    """Values from all over the file, in its order, with None for an empty cell."""
    rows = min(max(_CELLS // len(names), _FEWEST_ROWS), _MOST_ROWS)
    table = source.sample(names, rows)
    point_is_decimal = not source.scan.has_semicolons
    return {
        name: _values(array_of(column), point_is_decimal)
        for name, column in zip(names, table.columns, strict=True)
    }


def _values(cells: pa.Array, point_is_decimal: bool) -> list[Any]:
    if pa.types.is_list(cells.type):
        return [[]]
    if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
        return cells.cast(pa.timestamp("s"), safe=False).cast(pa.string()).to_pylist()
    if point_is_decimal and (pa.types.is_string(cells.type) or pa.types.is_floating(cells.type)):
        with suppress(pa.ArrowInvalid):
            return _abridged(cells)
    return cells.to_pylist()


def _abridged(cells: pa.Array) -> list[Any]:
    """Plain numbers with fractions are no codes or ids, and a few of them say all there is.

    Judging a value costs as much as reading a hundred, which tells on a wide file.
    """
    numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    fractions = np.flatnonzero((np.floor(numbers) < numbers) & (numbers < _BELOW_UNIX_TIMES))
    if len(fractions) < _MEASUREMENTS:
        return cells.to_pylist()
    return [cells[index].as_py() for index in fractions[:_MEASUREMENTS].tolist()]
