"""Evidence from how near the row is to each class's latest rows: a kernel density estimate.

It sees what one ellipsoid for each class cannot: several modes, and categories that interact.
"""

import numpy as np

from streambayes.engine.arithmetic import TINY, larger, log, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Vector, scratch
from streambayes.evidence.terms import Terms, add_shared_term
from streambayes.inputs.row import Row
from streambayes.inputs.schema import LEADING
from streambayes.statistics.memory import RING, Memory, ring_size

LEAST_RELEVANCE = 0.03
_NEAREST = 0.01  # added to every distance
_FARTHEST = 2.0  # deviations, for one number; also the distance to a missing one
_LATELY = 50.0  # rows


class Neighbours(Block):
    share = scratch("leading")  # of each attribute in the distance
    distance = scratch(RING)
    mismatch = scratch(RING, dtype=np.float32)


@kernel
def _share_out(near: Neighbours, gain: Vector, attributes: Vector, n: int) -> float:
    total = 0.0
    for j in range(n):
        a = attributes[j]
        if a < LEADING:
            near.share[a] = larger(gain[a], 0.0) + LEAST_RELEVANCE
            total += near.share[a]
    return total


@kernel
def _measure(near: Neighbours, memory: Memory, row: Row, inverse: Vector, c: int, n: int) -> None:
    """Sum, over the attributes, the share times the deviations apart, or times 1 for a mismatch."""
    distance, mismatch = near.distance, near.mismatch
    for r in range(n):
        distance[r], mismatch[r] = 0.0, 0.0
    for j in range(row.numbers):
        a = row.numeric[j]
        if a < LEADING and inverse[j] > 0:
            x, numbers = row.value[j], memory.number[c, a]
            scale, most = near.share[a] * inverse[j], near.share[a] * _FARTHEST
            for r in range(n):
                distance[r] += smaller(abs(x - numbers[r]) * scale, most)
    for j in range(row.categories):
        a = row.categorical[j]
        if a < LEADING:
            cell, cells = np.int32(row.category[j]), memory.category[c, a]
            share = np.float32(np.int64(near.share[a] * 1024) / 1024)  # so that sums are exact
            for r in range(n):
                mismatch[r] += share if cells[r] != cell else np.float32(0)


@kernel
def add_neighbours(
    terms: Terms,
    near: Neighbours,
    memory: Memory,
    row: Row,
    inverse: Vector,
    gain: Vector,
    role: int,
) -> None:
    """Three terms, from `role` on: ln sum d^-16 / 4, ln sum d^-4, and ln sum (d^-8 age^-2) / 2.

    `inverse` is 1 / deviation for each number of the row, and `gain` each attribute's relevance.
    """
    total = _share_out(near, gain, row.numeric, row.numbers)
    total += _share_out(near, gain, row.categorical, row.categories)
    if total == 0:
        return
    k = terms.count
    for offset in range(3):
        add_shared_term(terms, role + offset)
    distance, mismatch, per_share, end = near.distance, near.mismatch, 1 / total, memory.now
    for c in range(terms.classes):
        n, times = smaller(memory.pushed[c], ring_size(terms.classes)), memory.time[c]
        _measure(near, memory, row, inverse, c, n)
        sharp = broad = recent = TINY
        for r in range(n):
            d, age = _NEAREST + (distance[r] + mismatch[r]) * per_share, _LATELY + end - times[r]
            both = 1 / (d * age)  # one division serves for both
            closeness, youth = (both * age) * (both * age), both * d
            closeness *= closeness
            broad += closeness
            closeness *= closeness
            recent += closeness * youth * youth
            sharp += closeness * closeness
        evidence = terms.evidence[c]
        evidence[k], evidence[k + 1], evidence[k + 2] = log(sharp) / 4, log(broad), log(recent) / 2
