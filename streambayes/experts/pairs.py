"""The linear expert's coefficients for pairs of categories, in a hash table that grows with use.

Pairs that share a slot share a coefficient. The hash is of serial numbers, which differ between
models, so a merge keeps the first model's table.
"""

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.chance import scramble
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Extent, Scalar, Use, Vector, scratch
from streambayes.inputs.row import Row

_MOST_CATEGORIES = 12  # a row with more has no pairs
_MOST_COEFFICIENTS = 2**19
_LOAD = 0.1  # the share of used slots at which the table doubles


class Pairs(Block):
    room = Extent("pairs", stored="room", start=1)
    slots = Scalar(int, start=1, upto="pairs", stored="slots")  # in use: a power of two
    used = Scalar(int, stored="used")  # slots that pairs have come to since it doubled
    mean = Array("pairs", "classes", dtype=np.float32, stored="mean")
    precision = Array("pairs", "classes", dtype=np.float32, decays=True, stored="precision")
    is_used = Array("pairs", dtype=np.uint8, stored="is_used")

    count = Scalar(int, Use.SCRATCH)  # in the row in hand
    slot = scratch(_MOST_CATEGORIES * (_MOST_CATEGORIES - 1) // 2, dtype=np.int64)

    def is_consistent(self) -> bool:
        return self.slots.bit_count() == 1


@kernel
def find_pairs(pairs: Pairs, row: Row, serial: Vector) -> None:
    count = 0
    for j in range(row.categories if row.categories <= _MOST_CATEGORIES else 0):
        one = serial[row.category[j]]
        for i in range(j):
            other = serial[row.category[i]]
            key = (one << 30) + other if one < other else (other << 30) + one
            pairs.slot[count] = scramble(key) & (pairs.slots - 1)
            count += 1
    pairs.count = count


@kernel
def make_room_for_pairs(pairs: Pairs, classes: int) -> None:
    """Call this once the row's pairs are learned. Both halves of a doubled table start alike."""
    for pair in range(pairs.count):
        pairs.used += pairs.is_used[pairs.slot[pair]] == 0
        pairs.is_used[pairs.slot[pair]] = 1
    if 2 * pairs.slots <= pairs.room:
        for slot in range(pairs.slots):
            pairs.is_used[slot] = 0
            for c in range(classes):
                pairs.mean[pairs.slots + slot, c] = pairs.mean[slot, c]
                pairs.precision[pairs.slots + slot, c] = pairs.precision[slot, c]
        pairs.slots = 2 * pairs.slots
        pairs.used = 0
    is_crowded = pairs.used > _LOAD * pairs.slots and pairs.slots == pairs.room
    if is_crowded and 2 * pairs.slots * classes <= _MOST_COEFFICIENTS:
        pairs.room *= 2
