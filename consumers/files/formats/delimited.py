"""CSV, TSV and their relatives.

Arrow parses each block that is plainly well formed. Python's csv module, which is stricter and
counts lines, parses the first rows and any other block.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from consumers.errors import UserError
from consumers.files.formats import aligned
from consumers.files.formats.grid import Grid, Line
from consumers.files.formats.header import usual_shape
from consumers.files.formats.scan import Scan
from consumers.files.formats.text import Text
from consumers.files.settings import ReadSettings
from consumers.files.spool import array_of

_DELIMITERS = "\t;,|"  # on a tie the first wins, since commas also occur inside numbers
_BLOCK_CHARACTERS = 1 << 20
_BLOCK_CHARACTERS_A_COLUMN = 1 << 16  # so that a wide file's blocks have many rows too
_LARGEST_BLOCK = 1 << 23
_LONGEST_CELL = 2_000_000
_QUOTE = ord('"')
_NEWLINE = ord("\n")


class Dialect(NamedTuple):
    delimiter: str
    quotes: bool
    escape: str | None = None
    """A backslash, where that and not a second quote protects a quote inside a cell."""

    def rows(self, lines: Iterable[str], first_number: int, strict: bool) -> Iterator[Line]:
        """Parse lines, and take no more of them than each row needs."""
        padding = re.compile(f'" +(?={re.escape(self.delimiter)}|$)')
        reader = csv.reader(
            (padding.sub('"', line) if self.quotes and '" ' in line else line for line in lines),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=True,
            strict=strict,
        )
        number = first_number
        try:
            for row in reader:
                yield number, row
                number = first_number + reader.line_num
        except csv.Error as error:
            raise UserError(_quote_fault(number, str(error))) from None


def tables(text: Text, scan: Scan) -> Iterator[pa.Table]:
    csv.field_size_limit(_LONGEST_CELL)
    read = scan.request.read
    dialect = _find_dialect(text.head, read)
    if dialect.delimiter == " ":
        return aligned.tables(text, aligned.find_splitter(text.head) or aligned.words, scan)
    may_be_aligned = not read.delimiter and _may_be_aligned(text.head, dialect)
    if may_be_aligned and (split := aligned.find_splitter(text.head)):
        return aligned.tables(text, split, scan)
    return _tables(text, dialect, scan)


def _tables(text: Text, dialect: Dialect, scan: Scan) -> Iterator[pa.Table]:
    # Tab-separated text often has no quoting at all, and then a quote may open any cell.
    quotes_are_optional = dialect.delimiter == "\t" and not text.head[0].startswith('"')
    number = text.skipped + 1
    head_dialect = dialect
    if quotes_are_optional and not _has_regular_quotes(_whole_rows(text.head), dialect):
        head_dialect = dialect._replace(quotes=False)
    head = list(head_dialect.rows(text.head, number, strict=False))
    grid = Grid(head, scan)
    scan.has_semicolons |= dialect.delimiter == ";" and grid.width > 1
    start = head[grid.first_data][0] if grid.first_data < len(head) else number + len(text.head)
    for _ in range(start - number):
        text.readline()
    number = start
    size = min(max(_BLOCK_CHARACTERS, _BLOCK_CHARACTERS_A_COLUMN * grid.width), _LARGEST_BLOCK)
    yield grid.of_rows([])
    while block := _read_block(text, size):
        data = block.encode()
        regular = not dialect.quotes or (not dialect.escape and _has_regular_quotes(data, dialect))
        literal = quotes_are_optional and not regular
        block_dialect = dialect._replace(quotes=False) if literal else dialect
        columns = _parse_columns(data, block_dialect, grid.width) if regular or literal else None
        if columns is not None and grid.takes_whole(columns):
            yield grid.of_columns(columns)
            number += int(np.count_nonzero(np.frombuffer(data, np.uint8) == _NEWLINE))
        else:
            lines = _BlockLines(block, text)
            yield grid.of_rows(lines.rows(block_dialect, number))
            number += lines.taken
    grid.finish()


class _BlockLines:
    """The lines of a block, and those after it for as long as its last row goes on."""

    def __init__(self, block: str, text: Text) -> None:
        self._lines = io.StringIO(block).readlines()
        self._text = text
        self.taken = 0

    def __iter__(self) -> Iterator[str]:
        for line in chain(self._lines, self._text):
            self.taken += 1
            yield line

    def rows(self, dialect: Dialect, first_number: int) -> Iterator[Line]:
        for row in dialect.rows(self, first_number, strict=True):
            yield row
            if self.taken >= len(self._lines):
                return


def _find_dialect(head: list[str], read: ReadSettings) -> Dialect:
    """The delimiter that gives the most rows the same number of fields."""
    dialects = [Dialect(delimiter, read.quotes) for delimiter in read.delimiter or _DELIMITERS]
    if read.quotes and any('\\"' in line for line in head):
        dialects = [_with_escape_if_needed(dialect, head) for dialect in dialects]
    shapes = {dialect: _shape(dialect, head) for dialect in dialects}
    best = max(shapes, key=lambda dialect: (shapes[dialect][0] > 1, shapes[dialect][1]))
    if shapes[best][0] <= 1 and not read.delimiter:
        return best._replace(delimiter=";")  # one column, whose commas may be decimal marks
    return best


def _shape(dialect: Dialect, head: list[str]) -> tuple[int, int]:
    if not any(dialect.delimiter in line for line in head):
        return 1, 0
    return usual_shape([row for _, row in dialect.rows(head, 1, strict=False)])


def _with_escape_if_needed(dialect: Dialect, head: list[str]) -> Dialect:
    """Spark and MySQL write a quote inside a cell as \\"."""
    text = _whole_rows([line.replace('\\"', "") for line in head])
    if _has_regular_quotes(text, dialect) and not _has_regular_quotes(_whole_rows(head), dialect):
        return dialect._replace(escape="\\")
    return dialect


def _may_be_aligned(head: list[str], dialect: Dialect) -> bool:
    """Whether the delimiter is absent from most lines, or is only ever inside numbers."""
    lines = [line for line in head if line.strip()]
    if 2 * sum(dialect.delimiter in line for line in lines) < len(lines):
        return True
    return dialect.delimiter == "," and not re.search(r"\D,|,\D", "".join(lines))


def _whole_rows(lines: list[str]) -> bytes:
    """The lines, with a quote after them if they end inside a quoted cell."""
    text = "".join(lines)
    return (text + '"' * (text.count('"') % 2)).encode()


def _read_block(text: Text, size: int) -> str:
    """Lines that, if their quotes are regular, end with a row."""
    block = text.read_lines(size)
    if '"' not in block or block.count('"') % 2 == 0:
        return block
    lines = [block]
    room = _LONGEST_CELL
    for line in text:
        lines.append(line)
        room -= len(line)
        if line.count('"') % 2 or room < 0:
            break
    return "".join(lines)


def _has_regular_quotes(data: bytes, dialect: Dialect) -> bool:
    """Whether every quote opens a cell, closes one, or is doubled inside one."""
    if _QUOTE not in data:
        return True
    characters = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(characters == _QUOTE)
    outside = np.concatenate([characters[quotes[::2] - 1], characters[quotes[1::2] + 1]])
    boundaries = [_QUOTE, _NEWLINE, ord(dialect.delimiter)]
    return len(quotes) % 2 == 0 and bool(np.isin(outside, boundaries).all())


def _parse_columns(data: bytes, dialect: Dialect, width: int) -> list[pa.Array] | None:
    """None unless every row has `width` fields."""
    if not dialect.delimiter.isascii():
        return None
    names = [str(position) for position in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data), column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quotes else False,
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:
        return None
    return [array_of(column) for column in table.columns]


def _quote_fault(line: int, reason: str) -> str:
    if "field limit" in reason:
        cause = f"has a cell of over {_LONGEST_CELL:,} characters, or a quote that is never closed"
    elif "end of data" in reason:
        cause = "has a quote that is never closed"
    else:
        cause = "has text after a closing quote"
    advice = "If quotes are ordinary text in this file, pass --read quotes=false"
    return f"the row on line {line} {cause}. {advice}"
