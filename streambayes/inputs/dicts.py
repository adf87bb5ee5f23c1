"""Reads dicts of known names in compiled code, at no Python step per attribute.

A row that it takes needs no other check. A value that only Python can read, such as a new category
or "$12.50", gets an empty entry and goes on the list of pending values. Any other row it leaves to
the encoder. It never changes the schema.
"""

import functools
import math
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from streambayes.engine import containers, objects
from streambayes.engine.arithmetic import smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import entry_point, hot_kernel, kernel
from streambayes.engine.fields import Scalar, Use, scratch
from streambayes.inputs import plans, text
from streambayes.inputs.codes import NUMBER, WORD, code_of, index_of, tag_of
from streambayes.inputs.plans import code_in, form_in
from streambayes.inputs.rows import Rows
from streambayes.inputs.text import LONGEST_TEXT, LONGEST_WORD, SHORT, Words

MOST_WORDS = 1024  # in a row that the reader takes
SHORTCUTS = 4096
TO_PREDICT = object()  # says that one row's unknown words need not be listed

_NUMBER_TYPES = dict.fromkeys([int, bool, np.float64, np.float32, np.int64, np.int32])
_SCALAR_TYPES = _NUMBER_TYPES | dict.fromkeys([float, str, np.str_, Decimal, UUID, date, datetime])
_CASEFOLD = str.casefold
_REFUSED = -1
_PACKED = 9  # ASCII characters that fit an int, at 7 bits each
_CHARACTERS = len(text.ROLES)


class Reader(Block):
    """Its fields down to `to_predict` are the ids of Python objects, which are kept alive."""

    plans = Scalar(int, Use.SETTING)  # a dict from name to plan
    spellings = Scalar(int, Use.SETTING)  # a list, by attribute, of dicts from value to cell
    names = Scalar(int, Use.SETTING)  # a list that keeps each `name` alive
    pending = Scalar(int, Use.SETTING)  # a list of row, entry, attribute and value, over and over
    none = Scalar(int, Use.SETTING)
    float_type = Scalar(int, Use.SETTING)
    str_type = Scalar(int, Use.SETTING)
    list_type = Scalar(int, Use.SETTING)
    words_type = Scalar(int, Use.SETTING)
    number_types = Scalar(int, Use.SETTING)
    scalar_types = Scalar(int, Use.SETTING)
    normalise = Scalar(int, Use.SETTING)
    casefold = Scalar(int, Use.SETTING)
    to_predict = Scalar(int, Use.SETTING)
    roles = Scalar(int, Use.SETTING)  # the address of `text.ROLES`
    splits_text = Scalar(int, Use.SETTING)  # only once the shortcuts have their room
    once_per_row = Scalar(int, Use.SETTING)  # if so, the encoder must take out repeated words
    most_names = Scalar(int, Use.SETTING)  # the length of `names`
    most_entries = Scalar(int, Use.SETTING)

    # The shape of the last row, which the next one most likely shares.
    size = Scalar(int, Use.SCRATCH)  # or 0 if the fields below do not hold
    name = scratch("names", dtype=np.int64)
    plan = scratch("names", dtype=np.int64)
    order = scratch("names", dtype=np.int64)  # of the entries: numbers first, each kind by code
    entries = Scalar(int, Use.SCRATCH)
    width = Scalar(int, Use.SCRATCH)  # the same, with each position of a vector
    run = Scalar(int, Use.SCRATCH)

    value = scratch("names")
    unread = scratch("names", dtype=np.int64)  # the object, where it did not give a `value`
    has_unread = Scalar(int, Use.SCRATCH)
    has_pending = Scalar(int, Use.SCRATCH)
    lists_words = Scalar(int, Use.SCRATCH)  # whether unknown words are pending, or left out

    # The cells of short words that were met lately, which saves making and hashing a string.
    short_word = scratch("shortcuts", dtype=np.int64)  # packed; 0 is none
    short_owner = scratch("shortcuts", dtype=np.int32)
    short_cell = scratch("shortcuts", dtype=np.int32)

    def __init__(self, once_per_row: bool = False) -> None:
        super().__init__(
            none=id(None),
            float_type=id(float),
            str_type=id(str),
            list_type=id(list),
            words_type=id(Words),
            number_types=id(_NUMBER_TYPES),
            scalar_types=id(_SCALAR_TYPES),
            normalise=id(text.NFKC),
            casefold=id(_CASEFOLD),
            roles=text.ROLES.ctypes.data,
            to_predict=id(TO_PREDICT),
            once_per_row=once_per_row,
        )


@kernel
def _sort(reader: Reader, size: int) -> None:
    """Shell's sort, since a kernel cannot allocate."""
    plan = reader.plan
    order = reader.order
    n = 0
    width = 0
    for j in range(size):
        form = form_in(plan[j])
        if form < plans.SKIPPED or form > plans.AS_VECTOR:
            order[n] = tag_of(code_in(plan[j])) << 60 | code_in(plan[j]) << 24 | j
            n += 1
            width += form - plans.AS_VECTOR if form > plans.AS_VECTOR else 1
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
        first = index_of(code_in(plan[order[0]]))
        run += run == j and code_in(plan[order[j]]) == code_of(first + j, NUMBER)
    reader.size = size
    reader.entries = n
    reader.width = width
    reader.run = run


@hot_kernel
def _is_scalar(reader: Reader, value: int) -> bool:
    return objects.dict_item(reader.scalar_types, objects.type_of(value)) != 0


@hot_kernel
def _read_values(reader: Reader, x: int) -> bool:
    """Fill `value` or `unread`, in the dict's own order. On False a Python error may be set."""
    size = objects.dict_size(x)
    position = 0
    if not 0 < size <= reader.most_names:
        return False
    names = reader.name
    plan = reader.plan
    values = reader.value
    unread = reader.unread
    none = reader.none
    known = reader.size
    reader.size = 0
    same = known == size
    has_unread = 0
    for j in range(size):
        found, position, name, value = objects.next_entry(x, position)
        if not found:
            return False
        if j >= known or name != names[j]:
            planned = objects.dict_item(reader.plans, name)
            if not planned:
                return False
            same &= objects.as_int(planned) == plan[j]
            objects.keep_alive(name)
            objects.set_list_item(reader.names, j, name)
            names[j] = name
            plan[j] = objects.as_int(planned)
        form = form_in(plan[j])
        unread[j] = 0
        if form == plans.AS_NUMBER:
            if objects.type_of(value) == reader.float_type:
                values[j] = objects.float_value(value)
                continue
            if objects.dict_item(reader.number_types, objects.type_of(value)):
                values[j] = objects.as_float(value)
                if values[j] == -1 and objects.error_occurred():
                    return False
                continue
        elif form == plans.AS_CATEGORY and value != none:
            spellings = objects.list_item(reader.spellings, index_of(code_in(plan[j])))
            cell = objects.dict_item(spellings, value)
            if cell:
                values[j] = objects.as_int(cell)
                continue
            if objects.error_occurred():
                return False
        values[j] = math.nan
        if value == none or form == plans.IGNORED:
            continue
        if form == plans.ONLY_MISSING:
            is_float = objects.type_of(value) == reader.float_type
            if is_float and math.isnan(objects.float_value(value)):
                continue
            return False
        if form == plans.SKIPPED and not _is_scalar(reader, value):
            return False
        unread[j] = value
        has_unread |= form != plans.SKIPPED
    if same:
        reader.size = size
    else:
        _sort(reader, size)
    reader.has_unread = has_unread
    return reader.width <= reader.most_entries


@kernel
def _postpone(reader: Reader, rows: Rows, entry: int, attribute: int, value: int) -> bool:
    """Put `value` on the list of those that Python must read."""
    reader.has_pending = 1
    for number in (rows.count, entry, attribute):
        item = containers.new_int(number)
        failed = item == 0 or containers.append(reader.pending, item) != 0
        objects.let_go(item)
        if failed:
            return False
    return containers.append(reader.pending, value) == 0


@kernel
def _write_vector(reader: Reader, rows: Rows, plan: int, vector: int, end: int) -> int:
    """Each of these writers starts at entry `end`, and returns the new end or `_REFUSED`."""
    length = form_in(plan) - plans.AS_VECTOR
    if objects.type_of(vector) != reader.list_type or objects.list_size(vector) != length:
        return _REFUSED
    codes = rows.codes
    values = rows.values
    first = index_of(code_in(plan))
    for k in range(length):
        item = objects.list_item(vector, k)
        codes[end + k] = code_of(first + k, NUMBER)
        if objects.type_of(item) == reader.float_type:
            values[end + k] = objects.float_value(item)
        elif objects.dict_item(reader.number_types, objects.type_of(item)):
            values[end + k] = objects.as_float(item)
            if objects.error_occurred():
                return _REFUSED
        else:
            return _REFUSED
    return end + length


@kernel
def _write_word(reader: Reader, rows: Rows, attribute: int, word: int, end: int, sure: bool) -> int:
    """`sure` is whether a word that is not found is unknown, and not just spelt another way."""
    cell = objects.dict_item(objects.list_item(reader.spellings, attribute), word)
    if not cell and sure and not reader.lists_words:
        return end
    rows.codes[end] = code_of(objects.as_int(cell) if cell else -1, WORD)
    rows.values[end] = 1.0
    return end + 1 if cell or _postpone(reader, rows, end, attribute, word) else _REFUSED


@hot_kernel
def _role(reader: Reader, character: int) -> int:
    return containers.byte_at(reader.roles + character) if character < _CHARACTERS else text.UNSEEN


@hot_kernel
def _write_substring(
    reader: Reader, rows: Rows, attribute: int, string: int, i: int, j: int, key: int, end: int
) -> int:
    """Write the word `string[i:j]`, which is `key` when packed; 0 if it cannot be packed."""
    slot = ((key + attribute) * 0x2545F4914F6CDD1D >> 40) & (SHORTCUTS - 1)
    if key and reader.short_word[slot] == key and reader.short_owner[slot] == attribute:
        rows.codes[end] = code_of(reader.short_cell[slot], WORD)
        rows.values[end] = 1.0
        return end + 1
    word = containers.substring(string, i, j)
    after = _write_word(reader, rows, attribute, word, end, True) if word else _REFUSED
    objects.let_go(word)
    if after > end and rows.codes[end] >= 0:
        reader.short_word[slot] = key
        reader.short_owner[slot] = attribute
        reader.short_cell[slot] = index_of(rows.codes[end])
    return after


@kernel
def _write_text(reader: Reader, rows: Rows, attribute: int, raw: int, end: int, limit: int) -> int:
    """Split as `text.words` does. Text with no words, or with an unseen character, is refused."""
    if not reader.splits_text or not SHORT <= containers.text_length(raw) <= LONGEST_TEXT:
        return _REFUSED
    normal = containers.call(reader.normalise, raw)
    folded = containers.call(reader.casefold, normal) if normal else 0
    objects.let_go(normal)
    length = containers.text_length(folded) if folded else 0
    has_words = False
    i = 0
    while i < length and end != _REFUSED:
        start = i
        packed: Any = np.int64(containers.character(folded, i))
        role = _role(reader, packed)
        i += 1
        if role == text.GAP:
            continue
        all_bits = packed
        last = smaller(length, start + LONGEST_WORD) if role == text.IN_WORD else i
        while i < last:
            character: Any = np.int64(containers.character(folded, i))
            if _role(reader, character) != text.IN_WORD:
                break
            packed = packed << 7 | character
            all_bits |= character
            i += 1
        has_words = True
        if role == text.UNSEEN or end >= limit:
            end = _REFUSED
        else:
            key = packed if all_bits < 128 and i - start <= _PACKED else 0
            end = _write_substring(reader, rows, attribute, folded, start, i, key, end)
    objects.let_go(folded)
    return end if has_words else _REFUSED


@kernel
def _write_bag(reader: Reader, rows: Rows, plan: int, value: int, end: int, limit: int) -> int:
    """Write the words of a text, or the items of a list, up to entry `limit`."""
    attribute = index_of(code_in(plan))
    is_text = form_in(plan) == plans.AS_TEXT
    kind = objects.type_of(value)
    if kind != reader.words_type and reader.once_per_row:
        return _REFUSED
    if is_text and kind == reader.str_type:
        return _write_text(reader, rows, attribute, value, end, limit)
    if kind != (reader.words_type if is_text else reader.list_type):
        return _REFUSED
    if end + objects.list_size(value) > limit:
        return _REFUSED
    for k in range(objects.list_size(value)):
        item = objects.list_item(value, k)
        if end == _REFUSED or not _is_scalar(reader, item):
            return _REFUSED
        end = _write_word(reader, rows, attribute, item, end, is_text)
    return end


@kernel
def _write_with_unread(reader: Reader, rows: Rows, start: int) -> int:
    """Write a row that holds text, lists or values for Python. Returns its end."""
    codes = rows.codes
    values = rows.values
    limit = smaller(rows.most_entries - reader.width, start + MOST_WORDS)
    end = start
    for k in range(reader.entries):
        j = reader.order[k]
        plan = reader.plan[j]
        form = form_in(plan)
        value = reader.unread[j]
        code = code_in(plan)
        if end > start and tag_of(code) == NUMBER and code <= codes[end - 1]:
            return _REFUSED  # a vector's position is also given by its dotted name
        codes[end] = code
        values[end] = reader.value[j]
        if not value:
            end += 1
        elif form > plans.AS_VECTOR:
            end = _write_vector(reader, rows, plan, value, end)
            limit = smaller(rows.most_entries - reader.width, limit + form - plans.AS_VECTOR)
        elif form == plans.AS_TEXT or form == plans.AS_BAG:
            is_empty = objects.type_of(value) == reader.list_type and not objects.list_size(value)
            values[end] = math.nan if is_empty else 1.0
            end = _write_bag(reader, rows, plan, value, end + 1, limit)
        elif _is_scalar(reader, value) and _postpone(reader, rows, end, index_of(code), value):
            end += 1
        else:
            return _REFUSED
        if end == _REFUSED:
            return _REFUSED
    return end


@kernel
def _write_unusual_row(reader: Reader, rows: Rows, start: int) -> tuple[int, int]:
    """Returns the row's end and its run. A refused row leaves nothing pending."""
    listed = objects.list_size(reader.pending)
    end = _write_with_unread(reader, rows, start)
    if end == _REFUSED:
        objects.clear_error()
        containers.replace_slice(reader.pending, listed, objects.list_size(reader.pending), 0)
    run = 0
    codes = rows.codes
    while start + run < end and codes[start + run] == code_of(index_of(codes[start]) + run, NUMBER):
        run += 1
    return end, run


@hot_kernel
def _write_row(reader: Reader, rows: Rows) -> bool:
    """Add the values that were read to `rows`, in order, if they fit."""
    start = rows.places[rows.count]
    if start + reader.width > rows.most_entries:
        return False
    if reader.has_unread:
        end, run = _write_unusual_row(reader, rows, start)
        if end == _REFUSED:
            return False
    else:
        codes = rows.codes
        values = rows.values
        order = reader.order
        plan = reader.plan
        value = reader.value
        for k in range(reader.entries):
            codes[start + k] = code_in(plan[order[k]])
            values[start + k] = value[order[k]]
        end = start + reader.entries
        run = reader.run
    rows.run = smaller(rows.run, run) if rows.count else run
    rows.count += 1
    rows.places[rows.count] = end
    return True


def _read_dicts(reader: Reader, rows: Rows, source: object, first: object) -> int:
    """Append rows from the list `source`, from index `first` on, until one does not fit.

    Returns how many it read. If `first` is None or `TO_PREDICT`, `source` is a dict that replaces
    `rows`, and counts as read only if nothing is pending.
    """
    given = objects.id_of(source)
    index = objects.id_of(first)
    reader.lists_words = index != reader.to_predict
    is_list = index != 0 and index != reader.to_predict
    if reader.has_pending:
        containers.replace_slice(reader.pending, 0, objects.list_size(reader.pending), 0)
        reader.has_pending = 0
    if not is_list:
        rows.count = 0
    before = rows.count
    start = objects.as_int(index) if is_list else 0
    while given and rows.count < rows.most_rows:
        x = objects.list_item(given, start + rows.count - before) if is_list else given
        if not (x and _read_values(reader, x) and _write_row(reader, rows)):
            objects.clear_error()
            break
    return rows.count - before if is_list or not reader.has_pending else 0


@functools.cache
def compiled_reader() -> Callable[[int, int, object, object], int]:
    """`read(reader.address, rows.address, source, first)`."""
    return entry_point(_read_dicts, Reader, Rows, object, object)
