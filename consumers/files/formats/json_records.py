"""JSON objects: one on each line, one after another, or in an array."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import msgspec
import pyarrow as pa

from consumers.errors import UserError
from consumers.files.formats.events import Events
from consumers.files.formats.records import Record, tables_of_records
from consumers.files.formats.scan import Scan
from consumers.files.formats.text import Text

_REMARK = r"(?:```|//|#).*"  # a comment, or the fence of a Markdown block
_START = re.compile(rf"(?:\s*{_REMARK}\n)*" r'\s*(\[\s*)?\{\s*["}]')
_RECORD_ON_LINE_2 = re.compile(r'.*\n\{".*\}\n')
_BETWEEN = re.compile(rf"(?:[\s,\[\]\ufeff\x1e]|{_REMARK})*")
_BLOCK_CHARACTERS = 1 << 20
_LONGEST_RECORD = 1 << 24
_decode_lines = msgspec.json.Decoder(dict[str, Any]).decode_lines
_decode_next = json.JSONDecoder().raw_decode


def matches(text: Text) -> bool:
    head = "".join(text.head)
    return bool(_START.match(head) or _RECORD_ON_LINE_2.match(head))


def tables(text: Text, scan: Scan) -> Iterator[pa.Table]:
    scan.typed = True
    events = Events(scan)
    blocks = filter(None, _records_by_block(text))
    first = list(islice(blocks, 2))
    if sum(map(len, first)) == 1:
        first = [_records_of_document(first[0][0], scan.request.messages.features_field)]
    for records in chain(first, blocks):
        yield from tables_of_records(events.rows(records))


def _records_of_document(document: Record, envelope: str) -> list[Record]:
    """A file of one object holds one row, unless it only wraps a list of rows."""
    lists = [value for value in document.values() if isinstance(value, list) and value]
    wrapped = [rows for rows in lists if all(isinstance(row, dict) for row in rows)]
    if len(wrapped) == 1 and not isinstance(document.get(envelope), dict):
        return wrapped[0]
    if len(document) > 1 and all(k.isdigit() and type(v) is dict for k, v in document.items()):
        return list(document.values())  # as pandas writes them under their index
    by_position = (isinstance(v, dict) and all(map(str.isdigit, v)) for v in document.values())
    if document.keys() >= {"columns", "data"} or (document and all(by_position)):
        raise UserError(
            "it holds a table by columns, and not an object for each row. "
            'In pandas, save it with to_json(orient="records", lines=True)'
        )
    return [document]


def _records_by_block(text: Text) -> Iterator[list[Record]]:
    line = text.skipped + 1
    unfinished = ""
    while block := text.read_block(_BLOCK_CHARACTERS):
        block = unfinished + block
        try:
            records, unfinished = _decode_lines(block), ""
        except msgspec.DecodeError:
            records, unfinished = _decode_any(block, line)
        line += block.count("\n") - unfinished.count("\n")
        if len(unfinished) > _LONGEST_RECORD:
            raise UserError(
                f"a record on line {line} is not valid, or has over {_LONGEST_RECORD:,} characters"
            )
        yield records
    if unfinished:
        _decode_any(unfinished + "\n", line)  # which names any other fault
        raise UserError(f"the file ends inside the JSON record that starts on line {line}")


def _decode_any(block: str, first_line: int) -> tuple[list[Record], str]:
    """The whole records in a block, and the start of one that goes on after it.

    Unlike msgspec, this takes arrays, and the NaN that Python writes.
    """
    records: list[Record] = []
    position = 0
    while (position := _BETWEEN.match(block, position).end()) < len(block):  # type: ignore[union-attr]
        try:
            record, end = _decode_next(block, position)
        except json.JSONDecodeError as error:
            if error.pos >= len(block) or not block.endswith("\n"):
                return records, block[position:]
            line = first_line + error.lineno - 1
            raise UserError(f"line {line} is not valid JSON: {error.msg}") from None
        if isinstance(record, dict):
            records.append(record)
        elif record is not None:  # which is how a dump shows a tombstone
            line = first_line + block.count("\n", 0, position)
            raise UserError(f"line {line} holds {str(record)[:40]!r} where an object should be")
        position = end
    return records, ""
