"""The running mean and variance of each numeric attribute in each class."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import exact_kernel
from streambayes.engine.fields import Array, Scalar, Use, Vector, scratch
from streambayes.inputs.row import Row


class Moments(Block):
    count = Array("classes", "attributes", decays=True, stored="count")
    mean = Array("classes", "attributes", stored="mean")
    squares = Array("classes", "attributes", decays=True, stored="squares")
    """Summed squared deviations."""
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
def welford(
    count: float, mean: float, squares: float, gap: float, amount: float, memory: float
) -> tuple[float, float, float]:
    """Add a value `gap` from the mean, after fading the count to at most `memory` unless 0."""
    if 0 < memory < count:
        squares = squares * memory / count
        count = memory
    share = amount / (count + amount)
    return count + amount, mean + share * gap, squares + count * share * gap * gap


@exact_kernel
def add_group(moments: Moments, c: int, a: int, amount: float, gap: float, squares: float) -> None:
    """Add values whose mean is `gap` from the class's, and which have these `squares` about it."""
    count, mean, between = welford(moments.count[c, a], moments.mean[c, a], 0.0, gap, amount, 0.0)
    moments.count[c, a] = count
    moments.mean[c, a] = mean
    moments.squares[c, a] += between + squares


@exact_kernel
def learn_moments(moments: Moments, row: Row, values: Vector, label: int, amount: float) -> None:
    count = moments.count[label]
    mean = moments.mean[label]
    squares = moments.squares[label]
    memory = moments.memory
    first = row.first
    attributes = row.numeric
    if row.is_usual and memory == 0:  # the same update, in a form that vectorises
        for a in range(first, first + row.numbers):
            gap = values[a - first] - mean[a]
            count[a], mean[a], squares[a] = welford(count[a], mean[a], squares[a], gap, amount, 0.0)
    else:
        for j in range(row.numbers):
            a = attributes[j]
            gap = values[j] - mean[a]
            if math.isnan(gap):
                continue
            count[a], mean[a], squares[a] = welford(
                count[a], mean[a], squares[a], gap, amount, memory
            )
    moments.version[label] += 1


@exact_kernel
def restart_moments(moments: Moments, a: int, classes: int) -> None:
    for c in range(classes):
        moments.count[c, a] = moments.mean[c, a] = moments.squares[c, a] = 0.0
        moments.version[c] += 1
