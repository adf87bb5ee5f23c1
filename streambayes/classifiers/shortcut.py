"""The usual one-row call as one compiled function: lock, read, run the loop, unlock.

In Python those steps cost as much as the reader and the loop do. Anything unusual, such as a new
value or a lock that is taken, makes it give up with nothing changed, for Python to handle.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

from streambayes.engine import objects
from streambayes.engine.calls import call_for_effect, call_for_int, tuple_item
from streambayes.engine.compiler import entry_point, hot_kernel
from streambayes.engine.pointers import block_at
from streambayes.inputs.reader import TO_PREDICT
from streambayes.inputs.rows import Rows

# A route is a tuple of these. It holds only while its model is sound.
_READ, _READER, _LOOP, _STATE, _ROW, _CLASSES, _CLASS_NUMBERS = range(7)
# A shortcut is a list of these.
ROUTE, _NONE, _FALSE, _TO_PREDICT, _ACQUIRE, _RELEASE = range(6)
_rows_at = block_at(Rows)


def new_shortcut() -> list[Any]:
    lock: Any = type(threading.RLock())
    return [None, None, False, TO_PREDICT, lock.acquire, lock.release]


@hot_kernel
def _run(shortcut: int, route: int, x: int, label: int, answer: int) -> bool:
    none = objects.list_item(shortcut, _NONE)
    row = tuple_item(route, _ROW)
    purpose = none if label >= 0 else objects.list_item(shortcut, _TO_PREDICT)
    if call_for_int(tuple_item(route, _READ), (tuple_item(route, _READER), row, x, purpose)) <= 0:
        return False
    _rows_at(objects.as_int(row)).labels[0] = label
    filled = answer if answer else none
    arguments = (tuple_item(route, _STATE), row, tuple_item(route, _CLASSES), filled)
    return call_for_int(tuple_item(route, _LOOP), arguments) == 0


def _take_shortcut(lock: object, shortcut: object, x: object, y: object, answer: object) -> int:
    """Learn that `x` has the label `y` or, if that is None, fill in `answer`. Returns if it did."""
    parts = objects.id_of(shortcut)
    held = objects.id_of(lock)
    acquire = objects.list_item(parts, _ACQUIRE)
    if call_for_int(acquire, (held, objects.list_item(parts, _FALSE))) <= 0:
        return 0
    route = objects.list_item(parts, ROUTE)
    is_done = False
    if route != objects.list_item(parts, _NONE) and objects.id_of(x):
        objects.keep_alive(route)
        label = _number_of(route, objects.id_of(y))
        if label >= 0 or objects.id_of(answer):
            is_done = _run(parts, route, objects.id_of(x), label, objects.id_of(answer))
        objects.let_go(route)
    call_for_effect(objects.list_item(parts, _RELEASE), (held,))
    return int(is_done)


@hot_kernel
def _number_of(route: int, label: int) -> int:
    """The number of a class, or -1."""
    number = objects.dict_item(tuple_item(route, _CLASS_NUMBERS), label) if label else 0
    if label and not number:
        objects.clear_error()
    return objects.as_int(number) if number else -1


@functools.cache
def compiled_shortcut() -> Callable[..., int]:
    return entry_point(_take_shortcut, object, object, object, object, object)
