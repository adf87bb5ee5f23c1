"""Class counts, and the clock by which everything else forgets."""

import math
from collections.abc import Sequence
from typing import Self

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel
from streambayes.engine.fields import Array, Scalar, Use, scratch

LARGEST_UNIT = 2.0**64
_LONGEST_STEP = math.log(LARGEST_UNIT)


class Prior(Block):
    """Rather than shrink all old rows, forgetting gives each new row a larger `unit` of weight."""

    known = Scalar(int, upto="classes", stored="known")
    total = Array("classes", stored="total")
    weight = Array("classes", decays=True, stored="weight")
    unit = Scalar(float, start=1, decays=True, stored="unit")
    rate = Scalar(float, Use.SETTING)  # ln 2 / half-life, or 0
    is_logged = Scalar(int, Use.SCRATCH)
    log_share = scratch("classes")

    def absorb(self, others: Sequence[Self]) -> None:
        self.known = len(self.total)
        for other in others:
            self.total += other.total
            self.weight += other.weight

    def is_consistent(self) -> bool:
        return self.known == len(self.total) and 1 <= self.unit <= 2 * LARGEST_UNIT**2


@hot_kernel
def learn_prior(prior: Prior, label: int, weight: float) -> float:
    """Count a row, and return its weight in the current unit."""
    amount = weight * prior.unit
    if prior.rate > 0:  # the sum over `weight` rows, each one tick after the last
        growth = math.expm1(smaller(weight * prior.rate, _LONGEST_STEP))
        amount = prior.unit * growth / -math.expm1(-prior.rate)
        prior.unit *= 1 + growth
    prior.known = larger(prior.known, label + 1)
    prior.is_logged = 0
    prior.total[label] += weight
    prior.weight[label] += amount
    return amount
