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

    count = Array("attributes", stored="count")
    mean = Array("attributes", stored="mean")
    squares = Array("attributes", stored="squares")
    low = Array("attributes", fill=math.inf, stored="low")
    high = Array("attributes", fill=-math.inf, stored="high")

    inverse = scratch("attributes")  # 1 / deviation for the row in hand; 0 for a constant
    z = scratch("attributes")
    clipped = scratch("attributes")  # the row's values, drawn in; NaN while there is no scale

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
    """Set `inverse`, `z` and `clipped` for the numbers of `row`."""
    counts = scales.count
    means = scales.mean
    squares = scales.squares
    for j in range(row.numbers):
        a = row.numeric[j]
        x = row.value[j]
        inverse = math.sqrt(inverse_variance(squares[a], counts[a], means[a]))
        z = (x - means[a]) * inverse
        reach = _reach(counts[a])
        if abs(z) > reach:
            z = math.copysign(reach, z)
            x = means[a] + z / inverse
        scales.inverse[j] = inverse
        scales.z[j] = z
        scales.clipped[j] = x if inverse else math.nan


@kernel
def learn_scales(scales: Scales, row: Row, weight: float) -> None:
    for j in range(row.numbers):
        a = row.numeric[j]
        x = row.value[j]
        if x > scales.high[a]:
            scales.high[a], x = x, scales.high[a]
        if -math.inf < x < scales.low[a]:
            scales.low[a], x = x, scales.low[a]
        if math.isinf(x):
            continue
        count = scales.count[a]
        mean = scales.mean[a]
        squares = scales.squares[a]
        gap = x - mean
        reach = _reach(count)
        if gap * gap * count > reach * reach * squares > 0:
            gap = math.copysign(reach * math.sqrt(squares / count), gap)
        scales.count[a], scales.mean[a], scales.squares[a] = welford(
            count, mean, squares, gap, weight, _MEMORY
        )
