"""Finds the header among the first rows of a table of text cells."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from consumers.errors import UserError
from consumers.files.settings import ReadSettings
from streambayes.inputs.values import is_missing

Row = list[str]

_FIGURE = re.compile(r"([A-Z]{1,3}[ $])?\W*\d[\d\W]*([eET][-+]?\d[\d\W]*)?([A-Z]{1,3}|kr|zł)?\W*")
_LONGEST_FIGURE = 40
_PLAIN_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")
_RULE_CHARACTERS = "-=+|: "
_MOST_ABOVE = 40  # rows between the first one that could be the header, and the header
_JUDGED_CELLS = 10_000  # of the first or last rows, to tell what the columns hold
_FEWEST_JUDGED = 25  # rows
_MOST_BELOW = 2  # rows of units or types under the header


class Header(NamedTuple):
    names: list[str]
    """One for each column; empty where the header has none."""
    row: int
    """The index of its row."""
    first_data: int
    """The index of the first row after it that belongs to the table."""


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


def is_figure(cell: str) -> bool:
    """Whether the cell is a number, an amount, a date or a time of day, however written."""
    return len(cell) <= _LONGEST_FIGURE and bool(_FIGURE.fullmatch(cell))


def is_rule(row: Row) -> bool:
    """Whether the row is a drawn line, as under the header of a Markdown or psql table."""
    only_lines = not any(cell.strip(_RULE_CHARACTERS) for cell in row)
    return only_lines and any("---" in cell or "===" in cell for cell in row)


def rows_to_judge(width: int) -> int:
    """How many rows of a table of this width show what its columns usually hold."""
    return max(_JUDGED_CELLS // width, _FEWEST_JUDGED)


def usual_shape(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)) and not is_rule(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width]


class _Columns:
    """What the columns usually hold, and so whether a row is like the rest or names them."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self._rows = [row for row in rows if len(row) >= width and filled(row)]
        self._cells = [Counter(cells) for cells in zip(*self._rows, strict=False)][:width]
        self.dense = []
        self.numeric = []
        for position, cells in enumerate(self._cells):
            values = {cell: n for cell, n in cells.items() if not is_missing(cell)}
            figures = sum(n for cell, n in values.items() if is_figure(cell))
            if 2 * cells[""] < len(self._rows):
                self.dense.append(position)
            if figures and 2 * figures >= sum(values.values()):
                self.numeric.append(position)

    def names_in(self, row: Row) -> int:
        """How many different things the row has over the columns that are mostly filled."""
        return len({row[position] for position in self.dense if position < len(row)} - {""})

    def is_full(self, row: Row) -> bool:
        """A title fills one cell, and export details or group names fill under half."""
        cells = [row[position] for position in self.dense if position < len(row)]
        unnamed_index = row[:1] == [""] and 0 in self.dense
        return filled(cells) > 0 and 2 * (filled(cells) + unnamed_index) > len(self.dense)

    def recurring(self, row: Row) -> set[int]:
        """The positions at which other rows hold the same word as this one."""
        copies = self._rows.count(row)
        return {
            position
            for position, (cell, cells) in enumerate(zip(row, self._cells, strict=False))
            if cell and cells[cell] > copies and not is_figure(cell)
        }

    def is_words_over_numbers(self, row: Row) -> bool:
        over_numbers = [row[position] for position in self.numeric if position < len(row)]
        if any(map(is_figure, over_numbers)):
            return False
        words = [cell for cell in over_numbers if not is_missing(cell)]
        return bool(words) and not self.recurring(row)

    def is_like_the_rest(self, row: Row) -> bool:
        if all(map(is_figure, row)) and len(row) == len(self._cells):
            ends_with_class = self._cells[-1][row[-1]] > 1
            return ends_with_class and not _counts_up(row)
        recurring = self.recurring(row)
        alike = [
            position in recurring
            or (position in self.numeric and is_figure(cell))
            or is_missing(cell)
            or cell.count(" ") >= 3
            for position, cell in enumerate(row)
        ]
        return bool(recurring) and (all(alike) or 2 * len(recurring) > len(row))


def find_header(rows: Sequence[Row], lines: Sequence[int], read: ReadSettings) -> Header:
    """`lines` has the line number of each of the `rows`, for messages."""
    width, _ = usual_shape(rows)
    if not width:
        raise UserError("it has no rows")
    start = next(index for index, row in enumerate(rows) if len(row) == width and filled(row))
    rows = [[] if is_rule(row) else _trimmed(row) for row in rows[: start + rows_to_judge(width)]]
    columns = _Columns(rows, width)
    first = next(index for index, row in enumerate(rows) if filled(row))
    if read.header is False:
        return Header([""] * width, first, first)
    index = first if read.skip is not None else _header_index(rows, columns, first)
    names = rows[index]
    told = read.header or read.skip is not None
    if not told and (_holds_measurements(names) or columns.is_like_the_rest(names)):
        raise UserError(
            f"line {lines[index]} holds values where column names should be. Pass --read "
            "header=false if there is no header, --read skip=N for the N lines above it, "
            "or --read header=true if these are the names"
        )
    first_data = _first_data_index(rows, columns, index)
    if len(names) == width - 1 and _starts_with_row_names(rows[first_data:], width):
        names = ["", *names]
    return Header(names, index, first_data)


def _trimmed(row: Row) -> Row:
    """Without spaces, or the byte-order mark that starts each of several joined files."""
    return [cell.lstrip("\ufeff").strip() for cell in row]


def _header_index(rows: Sequence[Row], columns: _Columns, first: int) -> int:
    """The first full row, unless a later one names more columns or opens a new paragraph."""
    full = [index for index, row in enumerate(rows) if columns.is_full(row)] or [first]
    later = [index for index in full[1:_MOST_ABOVE] if columns.is_words_over_numbers(rows[index])]

    def merit(index: int) -> tuple[int, bool]:
        row = rows[index]
        unnamed_index = row[0] == "" and 0 in columns.dense
        after_gap = index > 0 and not filled(rows[index - 1])
        return columns.names_in(row) + unnamed_index, after_gap and row != rows[full[0]]

    return max([full[0], *later], key=merit)


def _first_data_index(rows: Sequence[Row], columns: _Columns, header: int) -> int:
    """Passes over the blank rows, rules and rows of units under the header."""
    index = header + 1
    passed = 0
    while index < len(rows) and passed < _MOST_BELOW and rows[index] != rows[header]:
        if filled(rows[index]) and not columns.is_words_over_numbers(rows[index]):
            break
        passed += filled(rows[index]) > 0
        index += 1
    return index


def _holds_measurements(names: Row) -> bool:
    """Numbers can name columns, as positions, years or wavelengths do, but then they rise."""
    numbers = [float(name.replace(",", ".")) for name in names if _PLAIN_NUMBER.fullmatch(name)]
    lone_fraction = len(numbers) == 1 and not numbers[0].is_integer()
    return lone_fraction or any(left >= right for left, right in pairwise(numbers))


def _counts_up(names: Row) -> bool:
    whole = all(map(str.isdecimal, names))
    return whole and all(int(left) + 1 == int(right) for left, right in pairwise(names))


def _starts_with_row_names(rows: Sequence[Row], width: int) -> bool:
    """Whether each row has a name of its own, for which R and pandas leave no place above."""
    rows = [row for row in rows if filled(row)]
    full = [row for row in rows if len(row) == width]
    distinct = len({row[0] for row in full}) == len(full)
    return distinct and any(row[-1] for row in full) and len(full) >= len(rows) - 1
