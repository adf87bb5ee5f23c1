"""Writes the values that give no single number: texts, lists, and those that Python must read."""

import math
from typing import Any

import numpy as np

from streambayes.engine import containers, objects
from streambayes.engine.arithmetic import smaller
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.inputs import plans, text
from streambayes.inputs.codes import NUMBER, WORD, code_of, index_of, tag_of
from streambayes.inputs.plans import code_in, form_in
from streambayes.inputs.reader import MOST_WORDS, SHORTCUTS, Reader, is_scalar
from streambayes.inputs.rows import Rows
from streambayes.inputs.text import LONGEST_TEXT, LONGEST_WORD, SHORT

REFUSED = -1
_PACKED = 9  # ASCII characters that fit an int, at 7 bits each
_CHARACTERS = len(text.ROLES)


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
    """Each of these writers starts at entry `end`, and returns the new end or `REFUSED`."""
    length = form_in(plan) - plans.AS_VECTOR
    if objects.type_of(vector) != reader.list_type or objects.list_size(vector) != length:
        return REFUSED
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
                return REFUSED
        else:
            return REFUSED
    return end + length


@kernel
def _write_word(reader: Reader, rows: Rows, attribute: int, word: int, end: int, sure: bool) -> int:
    """`sure` is whether a word that is not found is unknown, and not just spelt another way."""
    cell = objects.dict_item(objects.list_item(reader.spellings, attribute), word)
    if not cell and sure and not reader.lists_words:
        return end
    rows.codes[end] = code_of(objects.as_int(cell) if cell else -1, WORD)
    rows.values[end] = 1.0
    return end + 1 if cell or _postpone(reader, rows, end, attribute, word) else REFUSED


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
    after = _write_word(reader, rows, attribute, word, end, True) if word else REFUSED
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
        return REFUSED
    normal = containers.call(reader.normalise, raw)
    folded = containers.call(reader.casefold, normal) if normal else 0
    objects.let_go(normal)
    length = containers.text_length(folded) if folded else 0
    has_words = False
    i = 0
    while i < length and end != REFUSED:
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
            end = REFUSED
        else:
            key = packed if all_bits < 128 and i - start <= _PACKED else 0
            end = _write_substring(reader, rows, attribute, folded, start, i, key, end)
    objects.let_go(folded)
    return end if has_words else REFUSED


@kernel
def _write_bag(reader: Reader, rows: Rows, plan: int, value: int, end: int, limit: int) -> int:
    """Write the words of a text, or the items of a list, up to entry `limit`."""
    attribute = index_of(code_in(plan))
    is_text = form_in(plan) == plans.AS_TEXT
    kind = objects.type_of(value)
    if kind != reader.words_type and reader.once_per_row:
        return REFUSED
    if is_text and kind == reader.str_type:
        return _write_text(reader, rows, attribute, value, end, limit)
    if kind != (reader.words_type if is_text else reader.list_type):
        return REFUSED
    if end + objects.list_size(value) > limit:
        return REFUSED
    for k in range(objects.list_size(value)):
        item = objects.list_item(value, k)
        if end == REFUSED or not is_scalar(reader, item):
            return REFUSED
        end = _write_word(reader, rows, attribute, item, end, is_text)
    return end


@kernel
def _write_entries(reader: Reader, rows: Rows, start: int) -> int:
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
            return REFUSED  # a vector's position is also given by its dotted name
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
        elif is_scalar(reader, value) and _postpone(reader, rows, end, index_of(code), value):
            end += 1
        else:
            return REFUSED
        if end == REFUSED:
            return REFUSED
    return end


@kernel
def write_with_objects(reader: Reader, rows: Rows, start: int) -> tuple[int, int]:
    """Returns the row's end and its run. A refused row leaves nothing pending."""
    listed = objects.list_size(reader.pending)
    end = _write_entries(reader, rows, start)
    if end == REFUSED:
        objects.clear_error()
        containers.replace_slice(reader.pending, listed, objects.list_size(reader.pending), 0)
    run = 0
    codes = rows.codes
    while start + run < end and codes[start + run] == code_of(index_of(codes[start]) + run, NUMBER):
        run += 1
    return end, run
