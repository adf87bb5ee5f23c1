"""Reads dicts of known names and categories in compiled code, at no Python step per attribute.

Anything else, it leaves to the encoder. A row that it takes needs no other check.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from streambayes.engine import objects
from streambayes.engine.arithmetic import smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import entry_point, hot_kernel, kernel
from streambayes.engine.fields import Scalar, Use, scratch
from streambayes.inputs.codes import BAG, CATEGORY, NUMBER, WORD, code_of, index_of, tag_of
from streambayes.inputs.rows import Rows
from streambayes.inputs.text import Words

IGNORED = -1  # the code of a name whose values are passed over
MOST_WORDS = 1024  # the most entries of a row with text
_NUMBER_TYPES = dict.fromkeys([int, bool, np.float64, np.float32, np.int64, np.int32])


class Reader(Block):
    """The first seven fields are the ids of Python objects, which the owner keeps alive."""

    codes = Scalar(int, Use.SETTING)  # a dict from name to code
    spellings = Scalar(int, Use.SETTING)  # a list, by attribute, of dicts from value to cell
    names = Scalar(int, Use.SETTING)  # a list that keeps each `name` alive
    none = Scalar(int, Use.SETTING)
    float_type = Scalar(int, Use.SETTING)
    number_types = Scalar(int, Use.SETTING)
    words_type = Scalar(int, Use.SETTING)
    most_names = Scalar(int, Use.SETTING)  # the length of `names`
    most_entries = Scalar(int, Use.SETTING)

    # The shape of the last row, which the next one most likely shares.
    size = Scalar(int, Use.SCRATCH)  # or 0 if the fields below do not hold
    name = scratch("names", dtype=np.int64)
    code = scratch("names", dtype=np.int64)
    order = scratch("names", dtype=np.int64)  # of the entries: numbers first, each kind by code
    entries = Scalar(int, Use.SCRATCH)
    run = Scalar(int, Use.SCRATCH)
    value = scratch("names")
    text = scratch("names", dtype=np.int64)  # the `Words` of each text
    new_words = Scalar(int, Use.SCRATCH)  # whether the last row had words that were left out

    def __init__(self) -> None:
        super().__init__(none=id(None), float_type=id(float), words_type=id(Words))
        self.number_types = id(_NUMBER_TYPES)


@kernel
def _sort(reader: Reader, size: int) -> None:
    """Shell's sort, since a kernel cannot allocate."""
    code = reader.code
    order = reader.order
    n = 0
    for j in range(size):
        if code[j] != IGNORED:
            order[n] = tag_of(code[j]) << 60 | code[j] << 24 | j
            n += 1
    gap = n
    while gap > 1:
        gap = gap // 3 + 1 if gap > 4 else 1
        for j in range(gap, n):
            moving = order[j]
            k = j
            while k >= gap and order[k - gap] > moving:
                order[k] = order[k - gap]
                k -= gap
            order[k] = moving
    run = 0
    for j in range(n):
        order[j] &= 0xFFFFFF
        run += run == j and code[order[j]] == code_of(index_of(code[order[0]]) + j, NUMBER)
    reader.size = size
    reader.entries = n
    reader.run = run


@hot_kernel
def _read_values(reader: Reader, x: int) -> bool:
    """Fill `value`, in the dict's own order. On False a Python error may be pending."""
    size = objects.dict_size(x)
    position = 0
    if not 0 < size <= reader.most_names:
        return False
    names = reader.name
    codes = reader.code
    values = reader.value
    none = reader.none
    known = reader.size
    reader.size = 0
    same = known == size
    for j in range(size):
        found, position, name, value = objects.next_entry(x, position)
        if not found:
            return False
        if j >= known or name != names[j]:
            code = objects.dict_item(reader.codes, name)
            if not code:
                return False
            same &= objects.as_int(code) == codes[j]
            objects.keep_alive(name)
            objects.set_list_item(reader.names, j, name)
            names[j] = name
            codes[j] = objects.as_int(code)
        if value == none or codes[j] == IGNORED:
            values[j] = math.nan
        elif tag_of(codes[j]) == BAG:
            if objects.type_of(value) != reader.words_type:
                return False
            values[j] = 1.0
            reader.text[j] = value
        elif tag_of(codes[j]) == CATEGORY:
            spellings = objects.list_item(reader.spellings, index_of(codes[j]))
            cell = objects.dict_item(spellings, value)
            if not cell:
                return False
            values[j] = objects.as_int(cell)
        elif objects.type_of(value) == reader.float_type:
            values[j] = objects.float_value(value)
        elif objects.dict_item(reader.number_types, objects.type_of(value)):
            values[j] = objects.as_float(value)
            if values[j] == -1 and objects.error_occurred():
                return False
        else:
            return False
    if same:
        reader.size = size
    else:
        _sort(reader, size)
    return reader.entries <= reader.most_entries


@kernel
def _write_words(reader: Reader, rows: Rows, j: int, end: int, limit: int) -> int:
    """Write the known words of text `j` from entry `end`. Returns the new end, or -1 if full."""
    words = reader.text[j]
    cells = objects.list_item(reader.spellings, index_of(reader.code[j]))
    if end + objects.list_size(words) > limit:
        return -1
    for k in range(objects.list_size(words)):
        cell = objects.dict_item(cells, objects.list_item(words, k))
        reader.new_words |= cell == 0
        if cell:
            rows.codes[end] = code_of(objects.as_int(cell), WORD)
            rows.values[end] = 1.0
            end += 1
    return end


@hot_kernel
def _write_row(reader: Reader, rows: Rows) -> bool:
    """Add the values that were read to `rows`, in order, if they fit."""
    codes = rows.codes
    values = rows.values
    start = rows.places[rows.count]
    order = reader.order
    code = reader.code
    value = reader.value
    end = start
    limit = smaller(rows.most_entries, start + MOST_WORDS) - reader.entries
    if start + reader.entries > rows.most_entries:
        return False
    reader.new_words = 0
    for k in range(reader.entries):
        j = order[k]
        codes[end] = code[j]
        values[end] = value[j]
        end += 1
        if tag_of(code[j]) == BAG and value[j] == 1:
            end = _write_words(reader, rows, j, end, limit)
            if end < 0:
                return False
    rows.run = smaller(rows.run, reader.run) if rows.count else reader.run
    rows.count += 1
    rows.places[rows.count] = end
    return True


def _read_dicts(reader: Reader, rows: Rows, source: object, first: object) -> int:
    """Append rows from the list `source`, from index `first` on, until one does not fit.

    If `first` is None, `source` is a dict, and replaces `rows`. Returns how many it read.
    """
    given = objects.id_of(source)
    index = objects.id_of(first)
    if not index:
        rows.count = 0
    before = rows.count
    start = objects.as_int(index) if index else 0
    while given and rows.count < rows.most_rows:
        x = objects.list_item(given, start + rows.count - before) if index else given
        if not (x and _read_values(reader, x) and _write_row(reader, rows)):
            objects.clear_error()
            break
    return rows.count - before


@functools.cache
def compiled_reader() -> Callable[[int, int, object, int | None], int]:
    """`read(reader.address, rows.address, source, first)`."""
    return entry_point(_read_dicts, Reader, Rows, object, object)
