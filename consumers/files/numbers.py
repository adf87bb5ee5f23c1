"""Reads a column of text as the library would read each cell, but the usual cells all at once."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streambayes.inputs.columns import read_numbers, without_missing
from streambayes.inputs.reading import Reading

_PROBED = 64  # cells. A cast is slow for each cell that it refuses.
_CURRENCIES = "$€£"


def _usual(decimal: str, thousands: str) -> str:
    whole = rf"[1-9][0-9]{{0,2}}([{thousands}][0-9]{{3}}){{1,5}}|[0-9]{{1,18}}"
    number = rf"-?({whole})([{decimal}][0-9]{{1,20}})?"
    return rf"^ *([{_CURRENCIES}]?{number}|{number} ?[{_CURRENCIES}]) *$"


_THOUSANDS = {".": ",", ",": "."}
_USUAL = {decimal: _usual(decimal, thousands) for decimal, thousands in _THOUSANDS.items()}


def read_number_cells(cells: pa.Array, reading: Reading) -> tuple[np.ndarray, int]:
    """The numbers, with NaN for none, and how many cells are neither numbers nor missing."""
    if not pa.types.is_string(cells.type):
        return read_numbers(cells, reading), 0
    decimal = reading.decimal or "."
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            cells.slice(0, _PROBED).cast(pa.float64())
            return without_missing(_floats(cells), reading), 0
    is_usual = pc.match_substring_regex(cells, _USUAL[decimal]).fill_null(False)
    digits = pc.utf8_trim(pc.if_else(is_usual, cells, None), " " + _CURRENCIES)
    digits = pc.replace_substring(digits, _THOUSANDS[decimal], "")
    if decimal == ",":
        digits = pc.replace_substring(digits, ",", ".")
    numbers = without_missing(_floats(digits), reading).copy()
    is_other = pc.invert(is_usual)
    others = cells.filter(is_other).dictionary_encode(null_encoding="encode")
    values = others.dictionary.to_pylist()
    read = np.array(list(map(reading.number, values)), float)
    unreadable = [
        np.isnan(n) and not reading.is_missing(v) for v, n in zip(values, read, strict=True)
    ]
    indices = others.indices.to_numpy()
    numbers[is_other.to_numpy(zero_copy_only=False)] = read[indices]
    return numbers, int(np.array(unreadable, int)[indices].sum())


def _floats(cells: pa.Array) -> np.ndarray:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
