"""Recognises the columns that only tell rows apart: row indexes, serial numbers and ids.

They are left out because the order of a file often gives its labels away, and the rows that a model
meets later have new ones.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.files.source import Source
from streambayes.inputs.columns import read_numbers
from streambayes.inputs.profile import is_id_name
from streambayes.inputs.reading import Reading

# As pandas, R, Spark and spreadsheets name the index that they write or read back.
_INDEX_NAME = re.compile(r"unnamed: ?\d+(\.\d+)*|level_\d|__index_level_\d+__|\.\.\.1", re.I)
_ROW_NUMBER_NAME = re.compile(
    r"(row.?)?(index|idx)|row(.?(no|nr|num|number|names?))?|#"
    r"|(s|sl|sr|seq|serial|line|record|lfd)[\W_]{0,2}(no|nr|num|number)\.?",
    re.I,
)
_FIRST_COLUMN_NAME = re.compile(r"no\.?|nr\.?|num|number|_c0", re.I)  # or those of attributes
_CHECKED_ROWS = 200_000
_UNIQUE_SHARE = 0.98
_ENOUGH = 20  # rows, before a column may be called an id or a counter
_LONG = 200  # rising whole numbers, among which an attribute would have a tie


def why_identifier(
    name: str, reading: Reading, sample: Sequence[Any], source: Source
) -> str | None:
    """Why the column is no attribute, as a clause after "which". None if it is one."""
    if _is_written_index(name, reading, sample, source):
        return "is a row index"
    if not reading.never_repeats:
        return None
    if reading.kind == "categorical" and _never_repeats(source.column(name)):
        if is_id_name(name):
            return "looks like an id (--id names rows by it)"
        example = next(str(value) for value in sample if value is not None)
        return f"has text that never repeats, such as {example[:30]!r}"
    sampled = _numbers(sample, reading) if reading.kind == "numeric" else None
    if sampled is None or not _are_whole(sampled):
        return None
    has_index_name = bool(_ROW_NUMBER_NAME.fullmatch(name))
    if not has_index_name and not _may_count_rows(sampled, source.rows):
        return None
    numbers = read_numbers(_leading(source.column(name)), reading)
    has_index_name |= bool(_FIRST_COLUMN_NAME.fullmatch(name)) and name == next(iter(source.types))
    if has_index_name and len(np.unique(numbers)) == len(numbers):
        return "is a row index"
    return "counts the rows" if _is_counter(numbers) else None


def _is_written_index(name: str, reading: Reading, sample: Sequence[Any], source: Source) -> bool:
    """An index may be shuffled, have gaps, or repeat where tables were joined or resampled."""
    has_header = source.scan.request.read.header is not False
    is_unnamed_first = has_header and name == "column1" and name in source.scan.unnamed
    if not is_unnamed_first and not _INDEX_NAME.fullmatch(name):
        return False
    return _are_whole(_numbers(sample, reading))


def _numbers(sample: Sequence[Any], reading: Reading) -> np.ndarray:
    return np.array(list(map(reading.number, sample)))


def _may_count_rows(sample: np.ndarray, rows: int) -> bool:
    """Whether whole numbers are in order, or else spread about as widely as row numbers."""
    steps = np.diff(sample)
    return bool(np.all(steps > 0) or np.all(steps < 0) or rows / 2 < np.ptp(sample) < 10 * rows)


def _are_whole(numbers: np.ndarray) -> bool:
    return bool(np.all(numbers == np.round(numbers)))


def _leading(pieces: Iterable[pa.Array]) -> pa.ChunkedArray:
    taken = []
    rows = 0
    for piece in pieces:
        taken.append(piece)
        rows += len(piece)
        if rows >= _CHECKED_ROWS:
            break
    return pa.chunked_array(taken)


def _never_repeats(pieces: Iterable[pa.Array]) -> bool:
    """A sample is not enough: the cards of a million payments all differ in any small one."""
    values = _leading(pieces)
    return pc.count_distinct(values).as_py() > _UNIQUE_SHARE * (len(values) - values.null_count)


def _is_counter(numbers: np.ndarray) -> bool:
    """Whether whole numbers are serial, in any order, and not an attribute that sorts the file."""
    if len(numbers) < _ENOUGH or np.isnan(numbers).any():
        return False
    if np.all(np.diff(np.sort(numbers)) == 1):
        return True
    steps = np.diff(numbers)
    if not (np.all(steps > 0) or np.all(steps < 0)):
        return False
    is_steady = 2 * np.count_nonzero(steps == np.median(steps)) > len(steps)
    return bool(is_steady or (len(numbers) >= _LONG and steps[0] > 0))
