"""Makes tables out of dicts, as JSON, LIBSVM and nested Parquet give them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from consumers.files.column_types import as_text
from consumers.files.names import check_names

Record = dict[str, Any]

_TABLE_CELLS = 2_000_000
_SPARSE_SHARE = 0.05  # of the cells that have a value
_MIXED = (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError)


def tables_of_records(records: list[Record]) -> Iterator[pa.Table]:
    """A column for each name in flat records, in order of first appearance."""
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_names(names)
    size = _TABLE_CELLS // max(len(names), 1)
    for start in range(0, len(records), size):
        some = records[start : start + size]
        if sum(map(len, some)) < _SPARSE_SHARE * len(some) * len(names):
            columns = _sparse_columns(some)
        else:
            present = dict.fromkeys(chain.from_iterable(some)) if len(records) > size else names
            columns = {name: column_of([record.get(name) for record in some]) for name in present}
        yield pa.table(columns or {"": pa.nulls(len(some))})


def _sparse_columns(records: list[Record]) -> dict[str, pa.Array]:
    """The same columns, with a step of Python for each value and not for each cell."""
    by_name: dict[str, dict[int, Any]] = defaultdict(dict)
    for row, record in enumerate(records):
        for name, value in record.items():
            by_name[name][row] = value
    columns = {}
    for name, by_row in by_name.items():
        places = np.zeros(len(records), np.int32)
        places[list(by_row)] = np.arange(1, len(by_row) + 1)
        columns[name] = column_of([None, *by_row.values()]).take(places)
    return columns


def column_of(values: list[Any]) -> pa.Array:
    """Values of one type keep it. A mixture, or a number too long for Arrow, becomes text."""
    try:
        return pa.array(values)
    except _MIXED:
        pass
    if any(isinstance(value, list) for value in values):
        return pa.array(list(map(_as_texts, values)), pa.list_(pa.string()))
    return pa.array(list(map(as_text, values)), pa.string())


def _as_texts(value: Any) -> list[str | None] | None:
    if value is None:
        return None
    return list(map(as_text, value if isinstance(value, list) else [value]))
