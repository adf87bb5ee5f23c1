"""Reads dicts of known names in compiled code, at no Python step per attribute.

A row that it takes needs no other check. A value that only Python can read, such as a new category
or "$12.50", gets an empty entry and goes on the list of pending values. Any other row it leaves to
the encoder. It never changes the schema.
"""

import functools
import math
from collections.abc import Callable

from streambayes.engine import containers, objects
from streambayes.engine.arithmetic import smaller
from streambayes.engine.compiler import entry_point, hot_kernel, kernel
from streambayes.inputs import plans
from streambayes.inputs.codes import NUMBER, code_of, index_of, tag_of
from streambayes.inputs.plans import code_in, form_in
from streambayes.inputs.reader import Reader, is_scalar
from streambayes.inputs.rows import Rows
from streambayes.inputs.unread import REFUSED, write_with_objects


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
        if form == plans.SKIPPED and not is_scalar(reader, value):
            return False
        unread[j] = value
        has_unread |= form != plans.SKIPPED
    if same:
        reader.size = size
    else:
        _sort(reader, size)
    reader.has_unread = has_unread
    return reader.width <= reader.most_entries


@hot_kernel
def _write_row(reader: Reader, rows: Rows) -> bool:
    """Add the values that were read to `rows`, in order, if they fit."""
    start = rows.places[rows.count]
    if start + reader.width > rows.most_entries:
        return False
    if reader.has_unread:
        end, run = write_with_objects(reader, rows, start)
        if end == REFUSED:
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
