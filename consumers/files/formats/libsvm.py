"""LIBSVM and SVMlight: a label, then INDEX:VALUE for each attribute that is not zero."""

import re
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from consumers.errors import UserError
from consumers.files.formats.records import Record, tables_of_records
from consumers.files.formats.scan import Scan
from consumers.files.formats.text import Text

_ROW = re.compile(r"[^\s:,;]+(\s+(qid|[0-9]+):[-+]?[0-9.]+([eE][-+]?[0-9]+)?)*")
_TABLE_ROWS = 2_000


def matches(text: Text) -> bool:
    rows = [row for row in map(_without_comment, text.head[:20]) if row]
    has_pairs = any(":" in row for row in rows[:1]) or sum(":" in row for row in rows) > 1
    is_header = len(rows) > 1 and ":" not in rows[0] and rows[0][0].isalpha()
    return has_pairs and not is_header and 2 * sum(map(_is_row, rows)) > len(rows)


def tables(text: Text, scan: Scan) -> Iterator[pa.Table]:
    scan.sparse = True
    records = _records(text, scan.request.messages.label_field)
    while some := list(islice(records, _TABLE_ROWS)):
        for table in tables_of_records(some):
            yield pa.table([_zero_filled(column) for column in table.columns], table.column_names)


def _records(text: Text, label_name: str) -> Iterator[Record]:
    from river.stream import iter_libsvm

    for number, line in enumerate(text, text.skipped + 1):
        words = _without_comment(line).split()
        if not words:
            continue
        # river needs single spaces, and a pair even in a row of zeros.
        tidy = " ".join([words[0], "qid:0", *words[1:]])
        try:
            [(attributes, label)] = iter_libsvm([tidy], target_type=str)  # type: ignore[arg-type]
        except ValueError:
            raise UserError(
                f"line {number} is not a label followed by INDEX:VALUE pairs: {line[:60]!r}"
            ) from None
        del attributes["qid"]
        yield attributes | {label_name: label}  # type: ignore[misc]


def _without_comment(line: str) -> str:
    return line.partition("#")[0].strip()


def _is_row(row: str) -> bool:
    return bool(_ROW.fullmatch(row))


def _zero_filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.fill_null(0.0) if pa.types.is_floating(column.type) else column
