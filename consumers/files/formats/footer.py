"""Finds the totals in a table of text cells, and the remarks under its last row."""

import math
import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.files.formats.header import Row, filled, is_figure, rows_to_judge
from consumers.files.spool import array_of
from streambayes.inputs.columns import read_numbers
from streambayes.inputs.reading import Reading
from streambayes.inputs.values import is_missing

MOST_FOOTER_ROWS = 20
CONTEXT_ROWS = 200  # above the footer, which show what the columns usually hold
_FEWEST_SUMMED = 5  # rows
_TOTAL = re.compile(
    r"\W*((grand|sub|overall)[- ]?)?(totals?|totale|totaal|sum|summe|summa|suma|somme|gesamt\w*"
    r"|all|average|avg|mean|median|min|max|count|trailer|итого|всего|合计|合計|总计|総計|합계)"
    r"( (général|general|geral|result|\(.*\)))?\W*|.* total|total .*",
    re.IGNORECASE,
)

_SUBTOTAL = r"(?i)^\W*(([^ ]+ ){0,2}(sub-?)?totals?|total( [^ ]+){1,2})\W*$"
_NAMING_COLUMNS = 3  # the first ones, in which a subtotal is called that

Column = Callable[[str], Iterable[pa.Array]]


def names_a_total(row: Row) -> bool:
    """Whether the first word in the row is one such as "Total"."""
    words = (cell.strip() for cell in row if cell.strip() and not is_figure(cell))
    word = next(words, "")
    return word.count(" ") < 4 and bool(_TOTAL.fullmatch(word))


def may_hold(column: pa.ChunkedArray, text: str) -> bool:
    """A search of the cells' bytes as one string, which is far quicker than one of each cell."""
    characters = array_of(column).buffers()[2]
    wanted = text.encode()
    if not characters or np.frombuffer(characters, np.uint8).max() < max(wanted):
        return False  # as for a column of digits
    return wanted in characters.to_pybytes()


def without_subtotals(table: pa.Table, label: str) -> pa.Table:
    """Drop the rows that say "Total", unless one of them has a label that other rows have."""
    for name in table.column_names[:_NAMING_COLUMNS]:
        column = table[name]
        if name == label or not (may_hold(column, "otal") or may_hold(column, "OTAL")):
            continue
        says_total = pc.match_substring_regex(column, _SUBTOTAL).fill_null(False)
        if not 0 < pc.sum(says_total).as_py() < len(table) / 4:
            continue
        rest = table.filter(pc.invert(says_total))
        if not pc.any(pc.is_in(table[label].filter(says_total), rest[label].unique())).as_py():
            table = rest
    return table


def count_footer_rows(last: pa.Table, earlier: Column, decimal: str | None) -> int:
    """How many rows at the end of the `last` table are no data.

    `earlier(name)` gives a column of the tables before it.
    """
    context = min(rows_to_judge(last.num_columns), CONTEXT_ROWS)
    tail = last.slice(max(len(last) - context, 0))
    columns = [[(cell or "").strip() for cell in column.to_pylist()] for column in tail.columns]
    for count in range(min(MOST_FOOTER_ROWS, len(tail))):
        row = [column.pop() for column in columns]
        if not columns[0] or not _is_unusual(row, columns):
            return count
        if names_a_total(row) and _is_summary(row, columns):
            continue
        if _is_remark(row, columns):
            continue
        above = last.slice(0, len(last) - count - 1)
        if not _holds_sums(row, columns, above, earlier, decimal):
            return count
    return 0


def _is_numeric(cells: list[str]) -> bool:
    values = [cell for cell in cells if not is_missing(cell)]
    return 2 * sum(1 for cell in values if is_figure(cell)) > len(values)


def _is_unusual(row: Row, above: list[list[str]]) -> bool:
    """Whether a cell is of a sort that its column has not held above the footer."""
    for cell, cells in zip(row, above, strict=True):
        body = cells[: max(len(cells) - MOST_FOOTER_ROWS, len(cells) // 2, 1)]
        if cell in body:
            continue
        is_few_valued = 2 * len(set(body)) <= len(body)
        if not cell or is_few_valued or (not is_figure(cell) and _is_numeric(body)):
            return True
    return False


def _is_summary(row: Row, above: list[list[str]]) -> bool:
    """Whether the row has none of the categories of the rows above it."""
    return not any(
        cell and not is_figure(cell) and cell in cells
        for cell, cells in zip(row, above, strict=True)
    )


def _is_remark(row: Row, above: list[list[str]]) -> bool:
    """Whether the row is only words in its first cells, where no other row has such words."""
    first = row[0]
    if is_missing(first) or is_figure(first) or first in above[0] or filled(row[2:]):
        return False
    if filled(row) == 2:
        return len(row) > 2 and (":" in first or _is_numeric(above[0]))
    most_spaces = max(cell.count(" ") for cell in above[0][: max(len(above[0]) // 2, 1)])
    return _is_numeric(above[0]) or (most_spaces < 3 and (" " in first or ":" in first))


def _holds_sums(
    row: Row, above: list[list[str]], last: pa.Table, earlier: Column, decimal: str | None
) -> bool:
    """Whether each number in the row is the sum of its column."""
    figures = [
        (name, cell)
        for name, cell, cells in zip(last.column_names, row, above, strict=True)
        if is_figure(cell) and _is_numeric(cells)
    ]
    new = any(cell not in cells for cell, cells in zip(row, above, strict=True) if cell)
    if not figures or not new or len(last) < _FEWEST_SUMMED or not _is_summary(row, above):
        return False
    return all(
        _is_sum(cell, [*earlier(name), *last[name].chunks], decimal) for name, cell in figures
    )


def _is_sum(cell: str, column: list[pa.Array], decimal: str | None) -> bool:
    for mark in decimal or ".,":
        reading = Reading("numeric", decimal=mark)
        numbers = np.concatenate([read_numbers(piece, reading) for piece in column])
        total = float(np.nansum(numbers))
        if math.isclose(reading.number(cell), total, rel_tol=1e-4, abs_tol=1e-9):
            return int(np.count_nonzero(numbers)) >= _FEWEST_SUMMED
    return False
