"""Reads the cells in which a table of text holds lists, as JSON or Python writes them."""

import ast
import json
from contextlib import suppress
from typing import Any

import pyarrow as pa

from consumers.files.formats.records import column_of
from consumers.files.names import folded
from consumers.files.request import Request
from consumers.files.spool import array_of
from streambayes.inputs.values import is_missing

_UNREADABLE = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)


def with_lists(table: pa.Table, request: Request, label: str | None) -> pa.Table:
    """A column stays text unless every cell is a list or missing, and nothing wants it as text."""
    kinds = {**request.model_kinds, **request.kinds}
    as_written = [name for name, kind in kinds.items() if kind in ("categorical", "text", "ignore")]
    kept = {folded(name) for name in (*as_written, label, request.id_name, request.key) if name}
    for position, name in enumerate(table.column_names):
        cells = array_of(table.column(position))
        if _starts_with_list(cells) and folded(name) not in kept:
            with suppress(*_UNREADABLE):
                lists = column_of(list(map(_as_list, cells.to_pylist())))
                table = table.set_column(position, name, lists)
    return table


def _starts_with_list(cells: pa.Array) -> bool:
    texts = (cell.as_py() for cell in (cells.drop_null() if cells.null_count else cells))
    return next((text for text in texts if not is_missing(text)), "").lstrip().startswith("[")


def _as_list(text: str | None) -> list[Any] | None:
    if text is None or is_missing(text):
        return None
    try:
        items = json.loads(text)
    except ValueError:
        items = ast.literal_eval(text.strip())
    if not isinstance(items, list):
        raise ValueError("not a list")
    return items
