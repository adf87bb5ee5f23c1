"""The running mean and variance of each numeric attribute in each class."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import exact_kernel
from streambayes.engine.fields import Array, Scalar, Use, Vector, scratch


class Moments(Block):
    count = Array("classes", "attributes", decays=True)
    mean = Array("classes", "attributes")
    squares = Array("classes", "attributes", decays=True)  # summed squared deviations
    memory = Scalar(float, Use.SETTING)  # the most that `count` may reach, or 0 for no limit
    version = scratch("classes", dtype=np.int64)

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.count, self.mean, self.squares = pool(
                (self.count, self.mean, self.squares), (other.count, other.mean, other.squares)
            )


def pool(ours: Sequence[Vector], theirs: Sequence[Vector], paired: bool = False) -> list[Vector]:
    """Chan's formula on (count, mean, squares); `paired` for square matrices of co-moments."""
    count = ours[0] + theirs[0]
    share = np.divide(theirs[0], count, out=np.zeros_like(count), where=count > 0)
    gap = theirs[1] - ours[1]
    between = gap * (gap.swapaxes(-1, -2) if paired else gap) * (ours[0] * share)
    mean = np.where(ours[0] > 0, ours[1] + share * gap, theirs[1])
    return [count, mean, ours[2] + theirs[2] + between]


@exact_kernel
def learn_moments(
    moments: Moments, attributes: Vector, values: Vector, n: int, label: int, amount: float
) -> None:
    """Welford's update. With a `memory`, the rate never falls below `amount / (memory + amount)`."""
    counts, means, squares = moments.count[label], moments.mean[label], moments.squares[label]
    memory = moments.memory
    for j in range(n):
        a = attributes[j]
        before, summed = counts[a], squares[a]
        if 0 < memory < before:
            before, summed = memory, summed * memory / before
        gap, share = values[j] - means[a], amount / (before + amount)
        counts[a] = before + amount
        means[a] += share * gap
        squares[a] = summed + before * share * gap * gap
    moments.version[label] += 1
