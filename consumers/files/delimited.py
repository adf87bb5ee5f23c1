"""Finds the delimiter and the header of a CSV or TSV file, and has DuckDB read the rest strictly.

DuckDB's own sniffer is not used: at one ragged row it takes all the rows above for a preamble.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import duckdb

from consumers.errors import UserError
from consumers.files.settings import ReadSettings
from consumers.files.sql import literal

_DELIMITERS = "\t;,|"  # on a tie the first wins, since commas also occur inside numbers
_MAX_ROW_BYTES = 2_000_000
_COMPARED = 20  # names, to know the header again
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")


class Layout(NamedTuple):
    delimiter: str
    names: list[str]  # empty for a column with neither a name nor values
    preamble: int  # rows above the header


def find_layout(lines: Sequence[str], read: ReadSettings) -> Layout:
    """Work out the layout from a file's first lines."""
    quoting = csv.QUOTE_MINIMAL if read.quotes else csv.QUOTE_NONE
    csv.field_size_limit(2**31 - 1)
    splits = {
        delimiter: list(
            csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True)  # type: ignore[arg-type]
        )
        for delimiter in read.delimiter or _DELIMITERS
    }
    skip = read.skip or 0
    shapes = {delimiter: _usual_shape(rows[skip:]) for delimiter, rows in splits.items()}
    delimiter = max(shapes, key=lambda d: (shapes[d][0] > 1, shapes[d][1]))
    rows, width = splits[delimiter], shapes[delimiter][0]
    if not width:
        raise UserError("it has no rows")
    if width == 1 and not read.delimiter:
        delimiter = ";"
    # A title fills one cell, and export details or group names fill under half of them.
    used = {i for row in rows if len(row) == width for i in range(width) if row[i].strip()}
    enough = len(used) // 2 + 1 if read.header and read.skip is None else 1
    first = next((i for i in range(skip, len(rows)) if _filled(rows[i]) >= enough), skip)
    names = [name.strip() if read.header else "" for name in rows[first]]
    if _looks_like_data(names) and read.skip is None:
        raise UserError(
            f"line {first + 1} holds numbers where column names should be. Pass --read "
            "header=false if there is no header, or --read skip=N for the N lines above it"
        )
    names = [name or f"column{i + 1}" * (i in used) for i, name in enumerate(names)]
    return Layout(delimiter, names, first)


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _usual_shape(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest number of fields, and how many rows have it."""
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths.items(), key=lambda item: item[::-1], default=(0, 0))


def _looks_like_data(names: list[str]) -> bool:
    """Numbers can name columns, as positions, years or wavelengths do, but then they rise."""
    numbers = [float(name.replace(",", ".")) for name in names if _NUMBER.fullmatch(name)]
    lone_fraction = len(numbers) == 1 and not numbers[0].is_integer()
    return lone_fraction or any(left >= right for left, right in pairwise(numbers))


def create_view(
    connection: duckdb.DuckDBPyConnection, path: Path, layout: Layout, read: ReadSettings
) -> dict[str, int]:
    """Make `data` the rows, as text columns c0, c1, ... Counts those left out, by reason."""
    cells = [f"c{i}" for i in range(len(layout.names))]
    quote = literal('"' if read.quotes else "")
    start = f"""
        CREATE OR REPLACE VIEW lines AS FROM read_csv(
            {literal(path)}, auto_detect = false, hive_partitioning = false,
            header = false, skip = {layout.preamble + read.header},
            columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}},
            delim = {literal(layout.delimiter)}, quote = {quote}, escape = {quote},
            buffer_size = {2 * _MAX_ROW_BYTES}, max_line_size = {_MAX_ROW_BYTES}"""
    blank = f"""coalesce({", ".join(f"nullif(trim({cell}), '')" for cell in cells)}) ISNULL"""
    header = _is_header(layout.names) if read.header else "false"
    count = f"SELECT count(*) FILTER ({blank}), count(*) FILTER ({header}) FROM lines"
    # Only the parallel scanner lets go of what it has read, but it gives up where quoted text
    # of several lines looks like rows.
    try:
        counts = connection.execute(f"{start}); {count}").fetchall()[0]
    except duckdb.NotImplementedException:
        connection.execute("SET memory_limit = '1GB'")
        counts = connection.execute(f"{start}, parallel = false); {count}").fetchall()[0]
    unwanted = [test for test, found in zip((blank, header), counts, strict=True) if found]
    kept = " AND ".join(f"({test}) IS NOT TRUE" for test in unwanted)
    connection.execute(f"CREATE VIEW data AS FROM lines WHERE {kept or 'true'}")
    return dict(zip(("have no values", "repeat the header"), counts, strict=True))


def _is_header(names: list[str]) -> str:
    """SQL for whether a row is the header again, as where files were joined end to end."""
    tests = [
        f"trim(c{i}, ' \ufeff') = {literal(name)}"
        for i, name in enumerate(names[:_COMPARED])
        if name and name != f"column{i + 1}" and not _NUMBER.fullmatch(name)
    ]
    return " AND ".join(tests) if len(tests) > 1 else "false"
