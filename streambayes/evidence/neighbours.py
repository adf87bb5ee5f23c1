"""Evidence from how near the row is to each class's latest rows: a kernel density estimate.

It sees what one ellipsoid for each class cannot: several modes, and categories that interact.
"""

import numpy as np

from streambayes.engine.arithmetic import TINY, larger, log, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part, Vector, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.odds import HISTOGRAMS, OddsState
from streambayes.evidence.state import Step
from streambayes.evidence.terms import Terms, add_shared_term
from streambayes.inputs.row import Row
from streambayes.inputs.schema import LEADING
from streambayes.statistics.memory import RING, Memory, remember, ring_size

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
    distance = near.distance
    mismatch = near.mismatch
    for r in range(n):
        distance[r] = 0.0
        mismatch[r] = 0.0
    for j in range(row.numbers):
        a = row.numeric[j]
        if a < LEADING and inverse[j] > 0:
            x = row.value[j]
            numbers = memory.number[c, a]
            scale = near.share[a] * inverse[j]
            most = near.share[a] * _FARTHEST
            for r in range(n):
                distance[r] += smaller(abs(x - numbers[r]) * scale, most)
    for j in range(row.categories):
        a = row.categorical[j]
        if a < LEADING:
            cell = np.int32(row.category[j])
            cells = memory.category[c, a]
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
    distance = near.distance
    mismatch = near.mismatch
    per_share = 1 / total
    end = memory.now
    for c in range(terms.classes):
        n = smaller(memory.pushed[c], ring_size(terms.classes))
        times = memory.time[c]
        _measure(near, memory, row, inverse, c, n)
        sharp = broad = recent = TINY
        for r in range(n):
            d = _NEAREST + (distance[r] + mismatch[r]) * per_share
            age = _LATELY + end - times[r]
            both = 1 / (d * age)  # one division serves for both
            closeness = (both * age) * (both * age)
            youth = both * d
            closeness *= closeness
            broad += closeness
            closeness *= closeness
            recent += closeness * youth * youth
            sharp += closeness * closeness
        evidence = terms.evidence[c]
        evidence[k] = log(sharp) / 4
        evidence[k + 1] = log(broad)
        evidence[k + 2] = log(recent) / 2


class NeighbourState(OddsState):
    memory = Part(Memory, stored="memory")
    neighbours = Part(Neighbours)

    def cover(self, joint: list[int]) -> None:
        super().cover(joint)
        self.memory.leading = self.memory.number.shape[1]


@inlined
def _score(state: NeighbourState, role: int) -> None:
    inverse = state.scales.inverse
    gain = state.histograms.gain
    add_neighbours(state.terms, state.neighbours, state.memory, state.row, inverse, gain, role)


@inlined
def _learn(state: NeighbourState, step: Step) -> None:
    remember(state.memory, state.row, state.prior.known, step.label)


NEIGHBOURS = Component(
    NeighbourState,
    needs=(HISTOGRAMS,),
    row_roles=("sharp_neighbours", "broad_neighbours", "recent_neighbours"),
    score=_score,
    learn=_learn,
)
