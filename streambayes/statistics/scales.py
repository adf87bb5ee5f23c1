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
from streambayes.statistics.moments import pool

_REACH = 10.0  # deviations, beyond which a value is drawn in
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
    tame = scratch("attributes")  # the row's values, drawn in

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.count, self.mean, self.squares = pool(
                (self.count, self.mean, self.squares), (other.count, other.mean, other.squares)
            )
            self.low = np.minimum(self.low, other.low)
            self.high = np.maximum(self.high, other.high)


@kernel
def standardise(scales: Scales, row: Row) -> None:
    """Set `inverse`, `z` and `tame` for the numbers of `row`."""
    counts, means, squares = scales.count, scales.mean, scales.squares
    for j in range(row.numbers):
        a, x = row.numeric[j], row.value[j]
        inverse = math.sqrt(inverse_variance(squares[a], counts[a], means[a]))
        z = (x - means[a]) * inverse
        reach = _REACH + 1000 / (1 + counts[a])
        if abs(z) > reach:
            z = math.copysign(reach, z)
            x = means[a] + z / inverse
        scales.inverse[j], scales.z[j], scales.tame[j] = inverse, z, x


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
        before, squares, gap = scales.count[a], scales.squares[a], x - scales.mean[a]
        if before > _MEMORY:
            before, squares = _MEMORY, squares * _MEMORY / before
        reach = _REACH + 1000 / (1 + before)
        if gap * gap * before > reach * reach * squares > 0:
            gap = math.copysign(reach * math.sqrt(squares / before), gap)
        share = weight / (before + weight)
        scales.count[a] = before + weight
        scales.mean[a] += share * gap
        scales.squares[a] = squares + before * share * gap * gap
