"""A centre and a spread for each numeric attribute that outliers do not move."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, scratch
from streambayes.evidence.densities import inverse_variance
from streambayes.inputs.row import Row
from streambayes.statistics.moments import pool, welford

_MEMORY = 5000.0


class Scales(Block):
    """Moments of all values but the highest and the lowest, so that one spike never gets in."""

    count = Array("attributes")
    mean = Array("attributes")
    squares = Array("attributes")
    low = Array("attributes", fill=math.inf)
    high = Array("attributes", fill=-math.inf)

    inverse = scratch("attributes")  # 1 / deviation for the row in hand; 0 for a constant
    z = scratch("attributes")
    tame = scratch("attributes")  # the row's values, drawn in; NaN while there is no scale

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.count, self.mean, self.squares = pool(
                (self.count, self.mean, self.squares), (other.count, other.mean, other.squares)
            )
            self.low = np.minimum(self.low, other.low)
            self.high = np.maximum(self.high, other.high)


@kernel
def _reach(count: float) -> float:
    """The deviations beyond which a value is drawn in. Early on, the deviation means little."""
    return 10 + 1000 / (1 + count)


@kernel
def standardise(scales: Scales, row: Row) -> None:
    """Set `inverse`, `z` and `tame` for the numbers of `row`."""
    counts, means, squares = scales.count, scales.mean, scales.squares
    for j in range(row.numbers):
        a, x = row.numeric[j], row.value[j]
        inverse = math.sqrt(inverse_variance(squares[a], counts[a], means[a]))
        z = (x - means[a]) * inverse
        reach = _reach(counts[a])
        if abs(z) > reach:
            z = math.copysign(reach, z)
            x = means[a] + z / inverse
        scales.inverse[j], scales.z[j], scales.tame[j] = inverse, z, x if inverse else math.nan


@kernel
def learn_scales(scales: Scales, row: Row, weight: float) -> None:
    for j in range(row.numbers):
        a, x = row.numeric[j], row.value[j]
        if x > scales.high[a]:
            scales.high[a], x = x, scales.high[a]
        if -math.inf < x < scales.low[a]:
            scales.low[a], x = x, scales.low[a]
        if math.isinf(x):
            continue
        count, mean, squares = scales.count[a], scales.mean[a], scales.squares[a]
        gap, reach = x - mean, _reach(count)
        if gap * gap * count > reach * reach * squares > 0:
            gap = math.copysign(reach * math.sqrt(squares / count), gap)
        scales.count[a], scales.mean[a], scales.squares[a] = welford(
            count, mean, squares, gap, weight, _MEMORY
        )
