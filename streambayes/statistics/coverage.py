"""How often each attribute and cell has been learned, and the range of each number.

The range keeps spikes out, since one would swamp a variance for good. An attribute's first rows
cannot be judged as they come, so if they turn out to hold a spike, the attribute starts again.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Array, Scalar, Use, scratch
from streambayes.inputs.row import Row
from streambayes.statistics.prior import Prior

_FIRST_ROWS = 20
_ISOLATED = 1000  # rows of the spike's class without another


class Coverage(Block):
    uses = Array("attributes", stored="uses")
    cell_uses = Array("cells", stored="cell_uses")
    in_use = Scalar(int, upto="attributes", stored="in_use")
    low = Array("attributes", fill=math.inf, stored="low")
    high = Array("attributes", fill=-math.inf, stored="high")
    at_low = Array("attributes", stored="at_low")  # how many of the uses had the value `low`
    next_low = Array("attributes", fill=math.inf, stored="next_low")
    """The runners-up, during the first rows."""
    next_high = Array("attributes", fill=-math.inf, stored="next_high")
    judged_high = Array("attributes", fill=-math.inf, stored="judged_high")
    """`high`, once the first rows are over."""
    quiet_until = Array("attributes", stored="quiet_until")
    """`uses` at which a spike counts as isolated again."""
    spike = Scalar(float, Use.SETTING, start=1e6)  # a spike lies this many ranges outside it

    restarts = Scalar(int, Use.SCRATCH)
    restart = scratch("attributes", dtype=np.int64)  # attributes that start again with this row

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.uses += other.uses
            self.cell_uses += other.cell_uses
            low = np.minimum(self.low, other.low)
            self.at_low = self.at_low * (self.low == low) + other.at_low * (other.low == low)
            self.low = low
            self.high = np.maximum(self.high, other.high)
            self.next_low = np.minimum(self.next_low, other.next_low)
            self.next_high = np.maximum(self.next_high, other.next_high)
        self.judged_high = np.where(self.uses > _FIRST_ROWS, self.high, -math.inf)

    def recount(self) -> None:
        self.in_use = int(np.count_nonzero(self.uses))


@kernel
def _use(coverage: Coverage, attribute: int, weight: float) -> None:
    if coverage.uses[attribute] == 0:
        coverage.in_use += 1
    coverage.uses[attribute] += weight


@kernel
def is_spike(coverage: Coverage, x: float, low: float, high: float) -> bool:
    return 0 < coverage.spike * (high - low) < larger(x - high, low - x)


@kernel
def _judge_first_rows(coverage: Coverage, a: int) -> None:
    low = coverage.next_low[a]
    high = coverage.next_high[a]
    if is_spike(coverage, coverage.low[a], low, high) or is_spike(
        coverage, coverage.high[a], low, high
    ):
        coverage.low[a] = low
        coverage.high[a] = high
        coverage.at_low[a] = 0.0
        coverage.restart[coverage.restarts] = a
        coverage.restarts += 1


@kernel
def _admit(coverage: Coverage, a: int, x: float, chance: float) -> bool:
    """Widen the range to hold `x`, unless it is an isolated spike. `chance` is its class's."""
    uses = coverage.uses[a]
    early = coverage.judged_high[a] == -math.inf
    if early and uses >= _FIRST_ROWS:
        _judge_first_rows(coverage, a)
        coverage.judged_high[a] = coverage.high[a]
        early = False
    low = coverage.low[a]
    high = coverage.high[a]
    if early:
        coverage.next_low[a] = smaller(coverage.next_low[a], larger(low, x))
        coverage.next_high[a] = larger(coverage.next_high[a], smaller(high, x))
    elif is_spike(coverage, x, low, high):
        isolated = uses >= coverage.quiet_until[a]
        coverage.quiet_until[a] = uses + _ISOLATED / chance
        if isolated:
            return False
    coverage.at_low[a] *= x >= low
    coverage.low[a] = smaller(low, x)
    coverage.high[a] = larger(high, x)
    if not early:
        coverage.judged_high[a] = larger(high, x)
    return True


@kernel
def _admit_all(coverage: Coverage, prior: Prior, row: Row, label: int) -> None:
    total = 0.0
    for c in range(prior.known):
        total += prior.total[c]
    lows = coverage.low
    highs = coverage.judged_high
    attributes = row.numeric
    values = row.value
    kept = 0
    for j in range(row.numbers):
        a = attributes[j]
        x = values[j]
        if lows[a] <= x <= highs[a] or _admit(coverage, a, x, prior.total[label] / total):
            attributes[kept] = a
            values[kept] = x
            kept += 1
    row.is_usual = row.is_usual and kept == row.numbers
    row.numbers = kept


@hot_kernel
def learn_coverage(coverage: Coverage, prior: Prior, row: Row, label: int, weight: float) -> None:
    """Note what `row` holds, and take any isolated spike out of it."""
    lows = coverage.low
    highs = coverage.judged_high
    uses = coverage.uses
    values = row.value
    coverage.restarts = 0
    first = row.first
    outside = 1 - row.is_usual
    for a in range(first, first + row.numbers * row.is_usual):
        outside |= (values[a - first] < lows[a]) | (values[a - first] > highs[a])
    at_low = coverage.at_low
    if outside:
        _admit_all(coverage, prior, row, label)
    if row.is_usual:
        for a in range(first, first + row.numbers):
            uses[a] += weight
            at_low[a] += weight if values[a - first] == lows[a] else 0.0
    else:
        for j in range(row.numbers):
            a = row.numeric[j]
            _use(coverage, a, weight)
            at_low[a] += weight if values[j] == lows[a] else 0.0
    for j in range(row.categories):
        _use(coverage, row.categorical[j], weight)
        coverage.cell_uses[row.category[j]] += weight
    for j in range(row.bags):
        _use(coverage, row.bag[j], weight)
    for j in range(row.bag_start[row.bags]):
        coverage.cell_uses[row.word[j]] += weight
