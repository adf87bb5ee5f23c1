"""The receipts of rows that were predicted and not yet learned, found by the rows' values.

It is a hash table of bounded size. When a bucket is full, the receipt that goes is the one whose
age times a random number of its own is largest, so that some outlast any delay.
"""

import math

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.chance import fraction_of, scramble
from streambayes.engine.compiler import hot_kernel, inlined, kernel
from streambayes.engine.fields import Array, Extent, Scalar, Vector, scratch
from streambayes.experts.receipts import HEADER, LONGEST_RECEIPT, length_of
from streambayes.inputs.row import Row

_WAYS = 8  # slots in a bucket
_MOST_SLOTS = 2**17
_MOST_FLOATS = 2**22
_MOST_NEWCOMERS = 12  # categories and words of one row that became known while it waited
_LINES = 5
_NEARLY = 0.05  # deviations
_KEY_BITS = 2**60 - 1


class Pending(Block):
    room = Extent("receipts", stored="room", start=_WAYS)
    width = Extent("receipt_width", stored="width", start=HEADER)
    slots = Scalar(int, start=_WAYS, upto="receipts", stored="slots")  # in use: a power of two
    held = Scalar(int, stored="held")
    now = Scalar(int, stored="now")  # counts receipts
    latest = Scalar(int, stored="latest")  # the key of the last row, if nothing was learned since
    key = Array("receipts", dtype=np.int64, stored="key")
    time = Array("receipts", dtype=np.int64, stored="time")  # 0 for a free slot
    receipt = Array("receipts", "receipt_width", dtype=np.float32, stored="receipt")
    sketch = Array(_LINES, stored="sketch")  # of the last row
    other_sketch = scratch(_LINES)

    def is_consistent(self) -> bool:
        is_power = self.slots >= _WAYS and self.slots.bit_count() == 1
        return is_power and self.width <= LONGEST_RECEIPT


@hot_kernel
def _cell_of(row: Row, j: int) -> int:
    return row.category[j] if j < row.categories else row.word[j - row.categories]


@kernel
def key_of(row: Row, serial: Vector) -> int:
    """A sum of hashes, so that the order of the values does not matter and any can be taken out."""
    key = 1
    for j in range(row.numbers):
        bits = int(np.float64(row.value[j]).view(np.int64))
        key += scramble(scramble(row.numeric[j]) ^ bits)
    for j in range(row.categories + row.bag_start[row.bags]):
        key += scramble(serial[_cell_of(row, j)])
    return key & _KEY_BITS


@hot_kernel
def _bucket(pending: Pending, key: int) -> int:
    return key & (pending.slots - _WAYS)


@kernel
def _spread_out(pending: Pending) -> None:
    """Take up twice the slots, into which each bucket splits."""
    half = pending.slots
    pending.slots *= 2
    for slot in range(half):
        if pending.time[slot] and pending.key[slot] & half:
            pending.key[slot + half] = pending.key[slot]
            pending.time[slot + half] = pending.time[slot]
            pending.time[slot] = 0
            for i in range(pending.width):
                pending.receipt[slot + half, i] = pending.receipt[slot, i]


@kernel
def hold(pending: Pending, key: int, receipt: Vector) -> None:
    """Keep a receipt that fits `width`. Asking for one row twice running leaves only one."""
    if key == pending.latest:
        return
    if 2 * pending.slots <= pending.room:
        _spread_out(pending)
    pending.now += 1
    pending.latest = key
    first = chosen = _bucket(pending, key)
    worst = -1.0
    for slot in range(first, first + _WAYS):
        age = pending.now - pending.time[slot] if pending.time[slot] else math.inf
        staleness = age * fraction_of(scramble(pending.time[slot]))
        if staleness > worst:
            chosen = slot
            worst = staleness
    pending.held += pending.time[chosen] == 0
    pending.key[chosen] = key
    pending.time[chosen] = pending.now
    for i in range(length_of(receipt)):
        pending.receipt[chosen, i] = receipt[i]
    can_grow = pending.room < _MOST_SLOTS and 2 * pending.room * pending.width <= _MOST_FLOATS
    if 2 * pending.held > pending.room and can_grow:
        pending.room *= 2


@kernel
def _find(pending: Pending, key: int) -> int:
    """Of several receipts for equal rows, the one that was just given, or else the oldest."""
    first = _bucket(pending, key)
    found = -1
    for slot in range(first, first + _WAYS):
        if pending.time[slot] and pending.key[slot] == key:
            if is_latest(pending, slot):
                return slot
            if found < 0 or pending.time[slot] < pending.time[found]:
                found = slot
    return found


@kernel
def find_receipt(pending: Pending, row: Row, serial: Vector) -> int:
    """The slot of the receipt for the row in hand, or -1.

    Categories and words that were unknown when it was predicted are not in its key. They are the
    newest, so they are taken out of the key one by one.
    """
    if not pending.held:
        return -1
    key = key_of(row, serial)
    slot = _find(pending, key)
    cells = row.categories + row.bag_start[row.bags]
    limit = _KEY_BITS
    for _ in range(_MOST_NEWCOMERS):
        newest = 0
        for j in range(cells if slot < 0 else 0):
            number = serial[_cell_of(row, j)]
            newest = number if newest < number < limit else newest
        if not newest:
            break
        for j in range(cells):
            key -= scramble(newest) * (serial[_cell_of(row, j)] == newest)
        key &= _KEY_BITS
        limit = newest
        slot = _find(pending, key)
    return slot


@kernel
def _draw(sketch: Vector, row: Row, z: Vector) -> None:
    """Sum up a row in a few numbers that move little if its own numbers move little."""
    for line in range(_LINES):
        sketch[line] = 0.0
    for j in range(row.numbers):
        sketch[row.numeric[j] % (_LINES - 1)] += z[j]
    sketch[_LINES - 1] = row.bag_start[row.bags]
    for j in range(row.categories):
        sketch[_LINES - 1] += row.category[j] + 1


@inlined
def sketch_latest(pending: Pending, row: Row, z: Vector) -> None:
    _draw(pending.sketch, row, z)


@kernel
def find_alike(pending: Pending, row: Row, z: Vector) -> int:
    """The latest receipt's slot if its row was nearly this one, as behind a scaler; else -1."""
    _draw(pending.other_sketch, row, z)
    for line in range(_LINES):
        if not abs(pending.other_sketch[line] - pending.sketch[line]) < _NEARLY:
            return -1
    return _find(pending, pending.latest)


@inlined
def is_latest(pending: Pending, slot: int) -> bool:
    """Whether nothing was predicted or learned since this receipt was given."""
    return pending.latest != 0 and pending.time[slot] == pending.now


@inlined
def release(pending: Pending, slot: int) -> None:
    """Note that a row is learned, whose receipt was in `slot`, or -1."""
    pending.latest = 0
    if slot >= 0:
        pending.time[slot] = 0
        pending.held -= 1
