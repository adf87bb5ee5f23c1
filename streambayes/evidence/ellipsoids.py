"""Factorised covariances, kept up to date at O(d^2) a row."""

import math

import numpy as np

from streambayes.engine.arithmetic import TINY, larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Scalar, Use, scratch
from streambayes.engine.triangular import add_outer, log_height, whiten
from streambayes.evidence.densities import LEAST_VARIANCE, inverse_variance
from streambayes.statistics.covariance import Covariance

_ENOUGH = 10  # rows that an attribute needs to join, unless it is in half of all rows


class Ellipsoids(Block):
    """One covariance for each class or, if `tied`, one for all: `scatter[m] / size[m]`.

    They are over the `n` attributes that vary and have enough data, each in units of its overall
    deviation.
    """

    tied = Scalar(int, Use.SETTING)
    smoothing = Scalar(float, Use.SETTING, start=1)  # rows' worth of overall variance, added
    coupling = Scalar(float, Use.SETTING, start=1)  # what is kept of correlations: 1 - shrinkage
    is_cautious = Scalar(int, Use.SETTING)  # whether few rows weaken the correlations further

    n = Scalar(int, Use.SCRATCH)
    applied = Scalar(int, Use.SCRATCH)  # how many queued rows are included
    member = scratch("joint", dtype=np.int64)  # (n,) positions along "joint"
    place = scratch("joint", dtype=np.int64)  # the reverse, or -1
    scale = scratch("joint")
    rows = scratch("classes")
    centre = scratch("classes", "joint")
    size = scratch("classes")
    kept = scratch("classes")  # the share of its correlations that each matrix has
    scatter = scratch("classes", "joint", "joint")
    whitener = scratch("classes", "joint", "joint")
    height = scratch("classes")  # -ln|scatter| / 2
    vector = scratch("joint")
    work = scratch("joint")


@kernel
def _choose_members(shapes: Ellipsoids, covariance: Covariance, classes: int) -> None:
    n = 0
    most = 0.0
    for i in range(covariance.dimensions):
        total = TINY
        centre = 0.0
        squares = 0.0
        for c in range(classes):
            total += covariance.count[c, i, i]
            centre += covariance.count[c, i, i] * covariance.mean[c, i, i]
        centre /= total
        for c in range(classes):
            gap = covariance.mean[c, i, i] - centre
            squares += covariance.products[c, i, i] + covariance.count[c, i, i] * gap * gap
        shapes.vector[i] = total
        shapes.work[i] = inverse_variance(squares, total, centre)
        most = larger(total, most)
    for i in range(covariance.dimensions):
        shapes.place[i] = -1
        if shapes.work[i] > 0 and shapes.vector[i] > smaller(_ENOUGH * covariance.unit, most / 2):
            shapes.member[n] = i
            shapes.place[i] = n
            shapes.scale[n] = math.sqrt(shapes.work[i])
            n += 1
    shapes.n = n


@kernel
def _weaken(shapes: Ellipsoids, m: int, factor: float) -> None:
    for i in range(shapes.n):
        for j in range(i):
            shapes.scatter[m, i, j] *= factor


@kernel
def _reconcile(shapes: Ellipsoids, m: int) -> None:
    """Pairs counted over different rows can contradict each other; weaken them until they agree.

    They agree if the matrix less a margin on its diagonal, which `vector` holds, is positive
    definite. Unlike a bound on the pivots, that does not depend on the attributes' order.
    """
    n = shapes.n
    scatter = shapes.scatter[m]
    trial = shapes.whitener[m]
    kept = 1.0
    for attempt in range(1, 7):
        for i in range(n):
            for j in range(i + 1):
                trial[i, j] = scatter[i, j]
            trial[i, i] -= larger(shapes.vector[i], 0.25 * (1 - kept) * scatter[i, i])
        if whiten(trial, trial, n, shapes.work):
            return
        weaker = larger(1 - 0.025 * (1 << attempt), 0.0)
        _weaken(shapes, m, weaker / kept)
        kept = weaker


@kernel
def _trusted_share(shapes: Ellipsoids, m: int, rows: float) -> float:
    """How much of the correlations in `scatter[m]` so few rows bear out.

    Their sampling variance over their squares is the shrinkage of least squared error (Schafer
    and Strimmer, 2005). It fades out as the rows become enough for a matrix of this size.
    """
    n = shapes.n
    enough = smaller(n * n / 4, 10.0 * n)
    if rows >= enough:
        return 1.0
    scatter = shapes.scatter[m]
    noise = 0.0
    signal = TINY
    for i in range(n):
        for j in range(i):
            squared = smaller(scatter[i, j] / scatter[i, i] * scatter[i, j] / scatter[j, j], 1.0)
            noise += (1 - squared) * (1 - squared)
            signal += squared
    shrinkage = smaller(noise / (signal * larger(rows - 1, 1.0)), 1.0)
    return 1 - shrinkage * smaller(2 * (1 - rows / enough), 1.0)


@kernel
def _factorise(shapes: Ellipsoids, covariance: Covariance, m: int, last: int) -> None:
    """Build matrix `m` from the classes `m` to `last`."""
    n = shapes.n
    member = shapes.member
    scale = shapes.scale
    margin = shapes.vector
    scatter = shapes.scatter[m]
    extra = shapes.smoothing * covariance.unit + TINY
    size = extra
    has_gaps = False
    for c in range(m, last + 1):
        size += shapes.rows[c]
    for i in range(n):
        for j in range(i + 1):
            count = extra
            products = 0.0
            for c in range(m, last + 1):
                count += covariance.count[c, member[i], member[j]]
                products += covariance.products[c, member[i], member[j]]
            has_gaps |= count < size * (1 - 1e-9)
            scatter[i, j] = products * scale[i] * scale[j] * (size / count) * shapes.coupling
            if i == j:
                added = larger(extra / count, LEAST_VARIANCE) * size
                own = products * scale[i] * scale[i] * (size / count)
                scatter[i, i] = own + added
                margin[i] = 0.5 * (added + own * (1 - shapes.coupling))
    shapes.kept[m] = shapes.coupling
    if shapes.is_cautious:
        trusted = _trusted_share(shapes, m, (size - extra) / covariance.unit)
        shapes.kept[m] *= trusted
        if trusted < 1:
            _weaken(shapes, m, trusted)
    if has_gaps:
        _reconcile(shapes, m)
    if not whiten(scatter, shapes.whitener[m], n, shapes.work):  # lost to rounding
        _weaken(shapes, m, 0.0)
        whiten(scatter, shapes.whitener[m], n, shapes.work)
    shapes.size[m] = size
    shapes.height[m] = log_height(shapes.whitener[m], n)


@kernel
def fit_ellipsoids(shapes: Ellipsoids, covariance: Covariance, classes: int) -> None:
    """Factorise the statistics as they were last flushed."""
    _choose_members(shapes, covariance, classes)
    for c in range(classes):
        shapes.rows[c] = 0.0
        for i in range(shapes.n):
            p = shapes.member[i]
            shapes.rows[c] = larger(covariance.count[c, p, p], shapes.rows[c])
            shapes.centre[c, i] = covariance.mean[c, p, p]
    for m in range(1 if shapes.tied else classes):
        _factorise(shapes, covariance, m, classes - 1 if shapes.tied else m)
    shapes.applied = 0


@kernel
def catch_up(shapes: Ellipsoids, covariance: Covariance) -> None:
    """Include the complete rows queued since, by one rank-one update each."""
    n = shapes.n
    v = shapes.vector
    for q in range(shapes.applied, covariance.queued):
        c = covariance.queue_label[q]
        amount = covariance.queue_amount[q]
        m = 0 if shapes.tied else c
        centre = shapes.centre[c]
        complete = True
        for i in range(n):
            v[i] = covariance.queue[q, shapes.member[i]] - centre[i]
            complete &= not math.isnan(v[i])
        if not complete:
            continue
        share = amount / (shapes.rows[c] + amount)
        root = math.sqrt(shapes.rows[c] * share * shapes.kept[m])
        for i in range(n):
            centre[i] += share * v[i]
            v[i] *= root * shapes.scale[i]
            scatter = shapes.scatter[m, i]
            for j in range(i + 1):
                scatter[j] += v[i] * v[j]
        add_outer(shapes.whitener[m], v, n, shapes.work)
        shapes.rows[c] += amount
        shapes.size[m] += amount * shapes.kept[m]
        shapes.height[m] = log_height(shapes.whitener[m], n)
    shapes.applied = covariance.queued
