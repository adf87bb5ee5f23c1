"""The running covariance of each pair of numeric attributes in each class.

Each pair has its own count and means, over the rows that held both, so missing values cost no
accuracy and merging is exact. Rows wait in a queue and are added in groups, which is faster,
and tells the evidence when to factorise again.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Use, scratch
from streambayes.inputs.row import Row
from streambayes.statistics.moments import pool


class Covariance(Block):
    count = Array("classes", "joint", "joint", decays=True, stored="count")
    mean = Array("classes", "joint", "joint", stored="mean")
    """[c, i, j]: of i, in the rows that also held j."""
    products = Array("classes", "joint", "joint", decays=True, stored="products")
    """Summed products of deviations."""
    rows = Scalar(int, stored="rows")
    seen = Scalar(int, upto="joint", stored="seen")  # how many attributes have been flushed
    unit = Scalar(float, decays=True, stored="unit")
    """The weight of one row when the queue was last emptied."""

    queued = Scalar(int, upto="waiting", stored="queued")
    queue = Array("queue", "joint", fill=math.nan, stored="queue")
    queue_label = Array("queue", dtype=np.int64, refers="classes", stored="queue_label")
    queue_amount = Array("queue", decays=True, stored="queue_amount")

    patience = Scalar(int, Use.SETTING)  # rows that may wait, if that is more than `seen`
    dimensions = Scalar(int, Use.SETTING)  # how many of "joint" are in use
    position = scratch("attributes", dtype=np.int64, fill=-1)  # along "joint", or -1
    is_factorised = Scalar(int, Use.SCRATCH)
    group = scratch("queue", dtype=np.int64)
    held = scratch("joint", dtype=np.int64)
    centre = scratch("joint")
    summed = scratch("joint")
    gaps = scratch("queue", "joint")

    def cover(self, attributes: list[int]) -> None:
        self.dimensions = len(attributes)
        self.is_factorised = 0
        self.position[:] = -1
        self.position[attributes] = range(len(attributes))

    def absorb(self, others: Sequence[Self]) -> None:
        """All queues must be empty."""
        self.unit = 1.0
        for other in others:
            self.rows += other.rows
            self.count, self.mean, self.products = pool(
                (self.count, self.mean, self.products),
                (other.count, other.mean, other.products),
                paired=True,
            )

    def recount(self) -> None:
        self.seen = int(np.count_nonzero(self.count.diagonal(axis1=1, axis2=2).any(axis=0)))


@kernel
def _add_group(covariance: Covariance, members: int, c: int) -> None:
    """Add queued rows of one class that hold the same attributes, by Chan's formula."""
    queue = covariance.queue
    group = covariance.group
    held = covariance.held
    gaps = covariance.gaps
    centre = covariance.centre
    summed = covariance.summed
    amounts = covariance.queue_amount
    first = queue[group[0]]
    n = 0
    added = 0.0
    for i in range(covariance.dimensions):
        if not math.isnan(first[i]):
            held[n] = i
            centre[n] = 0.0
            n += 1
    for m in range(members):
        added += amounts[group[m]]
        for i in range(n):
            gaps[m, i] = queue[group[m], held[i]] - first[held[i]]
            centre[i] += amounts[group[m]] * gaps[m, i]
    counts = covariance.count[c]
    means = covariance.mean[c]
    products = covariance.products[c]
    for i in range(n):
        centre[i] /= added
        for j in range(i + 1):
            summed[j] = -added * centre[i] * centre[j]
        for m in range(1, members):
            gap = gaps[m]
            scaled = amounts[group[m]] * gaps[m, i]
            for j in range(i + 1):
                summed[j] += scaled * gap[j]
        for j in range(i + 1):
            p = held[i]
            q = held[j]
            before = counts[p, q]
            share = added / (before + added)
            p_gap = first[p] - means[p, q] + centre[i]
            q_gap = first[q] - means[q, p] + centre[j]
            q_mean = means[q, p] + share * q_gap  # taken first, since p may be q
            means[p, q] += share * p_gap
            means[q, p] = q_mean
            counts[p, q] = counts[q, p] = before + added
            total = products[p, q] + summed[j] + before * share * p_gap * q_gap
            products[p, q] = products[q, p] = total


@kernel
def flush_covariance(covariance: Covariance, classes: int, unit: float) -> None:
    """Empty the queue into the statistics."""
    queue = covariance.queue
    labels = covariance.queue_label
    amounts = covariance.queue_amount
    for first in range(covariance.queued):
        members = 0
        for q in range(first, covariance.queued if amounts[first] > 0 else first):
            alike = labels[q] == labels[first] and amounts[q] > 0
            i = 0
            while alike and i < covariance.dimensions:
                alike = math.isnan(queue[q, i]) == math.isnan(queue[first, i])
                i += 1
            if alike:
                covariance.group[members] = q
                members += 1
        if members:
            _add_group(covariance, members, labels[first])
        for m in range(members):
            amounts[covariance.group[m]] = 0.0
    covariance.seen = 0
    for i in range(covariance.dimensions):
        total = 0.0
        for c in range(classes):
            total += covariance.count[c, i, i]
        covariance.seen += total > 0
    covariance.rows += covariance.queued
    covariance.queued = 0
    covariance.is_factorised = 0
    covariance.unit = unit


@kernel
def queue_row(covariance: Covariance, row: Row, label: int, amount: float) -> bool:
    """Queue a row. Returns whether to flush now, which is sooner early on and for anything new."""
    q = covariance.queued
    queued = covariance.queue[q]
    counts = covariance.count[label]
    position = covariance.position
    for i in range(covariance.dimensions):
        queued[i] = math.nan
    is_new = False
    for j in range(row.numbers):
        i = position[row.numeric[j]]
        if i >= 0:
            queued[i] = row.value[j]
            is_new |= counts[i, i] == 0
    covariance.queue_label[q] = label
    covariance.queue_amount[q] = amount
    covariance.queued = q + 1
    wait = smaller(larger(covariance.seen, covariance.patience), covariance.rows // 8)
    return is_new or q + 1 >= wait


@kernel
def restart_covariance(covariance: Covariance, a: int, classes: int) -> None:
    i = covariance.position[a]
    for q in range(covariance.queued if i >= 0 else 0):
        covariance.queue[q, i] = math.nan
    for c in range(classes if i >= 0 else 0):
        counts = covariance.count[c]
        means = covariance.mean[c]
        products = covariance.products[c]
        for j in range(covariance.dimensions):
            counts[i, j] = means[i, j] = products[i, j] = 0.0
            counts[j, i] = means[j, i] = products[j, i] = 0.0
    covariance.is_factorised = 0
