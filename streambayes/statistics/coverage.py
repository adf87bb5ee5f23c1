"""How often each attribute and cell has been learned, and the range of each number."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Use
from streambayes.inputs.row import Row

_SETTLED = 20  # rows of an attribute before its range means anything
_ISOLATED = 1000  # rows without another spike


class Coverage(Block):
    uses = Array("attributes")
    cell_uses = Array("cells")
    in_use = Scalar(int, upto="attributes")
    low = Array("attributes", fill=math.inf)
    high = Array("attributes", fill=-math.inf)
    quiet_until = Array("attributes")  # `uses` at which a spike counts as isolated again
    spike = Scalar(float, Use.SETTING)  # a spike lies this many times the range outside it

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.uses += other.uses
            self.cell_uses += other.cell_uses
            self.low = np.minimum(self.low, other.low)
            self.high = np.maximum(self.high, other.high)

    def recount(self) -> None:
        self.in_use = int(np.count_nonzero(self.uses))


@kernel
def _use(coverage: Coverage, attribute: int, weight: float) -> None:
    if coverage.uses[attribute] == 0:
        coverage.in_use += 1
    coverage.uses[attribute] += weight


@kernel
def _learn_numbers(coverage: Coverage, row: Row, weight: float) -> None:
    lows, highs, attributes, values = coverage.low, coverage.high, row.numeric, row.value
    kept = 0
    for j in range(row.numbers):
        a, x = attributes[j], values[j]
        low, high = lows[a], highs[a]
        if not low <= x <= high:
            uses = coverage.uses[a]
            if uses >= _SETTLED and 0 < coverage.spike * (high - low) < larger(x - high, low - x):
                isolated = uses >= coverage.quiet_until[a]
                coverage.quiet_until[a] = uses + _ISOLATED
                if isolated:
                    continue
            lows[a], highs[a] = smaller(low, x), larger(high, x)
        _use(coverage, a, weight)
        attributes[kept], values[kept] = a, x
        kept += 1
    row.numbers = kept


@kernel
def learn_coverage(coverage: Coverage, row: Row, weight: float) -> None:
    """Note what `row` holds. Take out of it any isolated spike, which would swamp a variance."""
    if row.is_usual:
        uses = coverage.uses
        for a in range(row.first, row.first + row.numbers):
            uses[a] += weight
    else:
        _learn_numbers(coverage, row, weight)
    for j in range(row.categories):
        _use(coverage, row.categorical[j], weight)
        coverage.cell_uses[row.category[j]] += weight
    for j in range(row.bags):
        _use(coverage, row.bag[j], weight)
    for j in range(row.bag_start[row.bags]):
        coverage.cell_uses[row.word[j]] += weight
