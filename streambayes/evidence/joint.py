"""Evidence from the numeric attributes together, with the missing ones marginalised out."""

import math

import numpy as np

from streambayes.engine.arithmetic import dot, larger, log, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Scalar, Use, scratch
from streambayes.engine.triangular import log_height, squared_length, whiten
from streambayes.evidence.densities import FARTHEST, Densities, student
from streambayes.evidence.ellipsoids import Ellipsoids
from streambayes.evidence.terms import Terms, add_shared_term
from streambayes.inputs.row import Row
from streambayes.statistics.covariance import Covariance


class Joint(Block):
    """Where the row in hand lies in each class's ellipsoid."""

    held = Scalar(int, Use.SCRATCH)  # how many of the ellipsoids' attributes the row holds
    distance = scratch("classes")  # squared Mahalanobis
    height = scratch("classes")  # -ln|covariance| / 2

    source = scratch("joint", dtype=np.int64)  # each attribute's index in the row, or -1
    listed = scratch("joint", dtype=np.int64)  # the held attributes, or the missing ones if fewer
    gap = scratch("joint")
    z = scratch("joint")
    short = scratch("joint")
    columns = scratch("joint", "joint")
    small = scratch("joint", "joint")


@kernel
def _factorise_part(joint: Joint, shapes: Ellipsoids, m: int, count: int, by_held: bool) -> float:
    """Factorise the covariance of the held attributes, or the precision of the missing ones.

    Returns -ln|covariance of the held ones| / 2.
    """
    n = shapes.n
    listed = joint.listed
    small = joint.small
    columns = joint.columns
    for i in range(count):
        for k in range(0 if by_held else n):
            columns[i, k] = shapes.whitener[m, k, listed[i]]
        for j in range(i + 1):
            held = shapes.scatter[m, listed[i], listed[j]]
            small[i, j] = held if by_held else dot(columns[i], columns[j], n)
    if not whiten(small, small, count, joint.short):
        return -FARTHEST
    return log_height(small, count) + (0.0 if by_held else shapes.height[m])


@kernel
def locate(
    joint: Joint,
    shapes: Ellipsoids,
    covariance: Covariance,
    densities: Densities,
    row: Row,
    classes: int,
) -> None:
    """Measure the row from each class's current mean. Missing k of d costs O(min(k, d - k)^2 d)."""
    n = shapes.n
    source = joint.source
    gap = joint.gap
    short = joint.short
    held = 0
    for i in range(n):
        source[i] = -1
    for j in range(row.numbers):
        position = covariance.position[row.numeric[j]]
        if position >= 0 and shapes.place[position] >= 0:
            source[shapes.place[position]] = j
            held += 1
    joint.held = held
    by_held = 3 * held < 2 * n
    count = 0
    height = 0.0
    for i in range(n):
        if (source[i] >= 0) == by_held:
            joint.listed[count] = i
            count += 1
    for c in range(classes if held else 0):
        m = 0 if shapes.tied else c
        mean = densities.mean[c]
        distance = 0.0
        if m == c:
            height = (
                _factorise_part(joint, shapes, m, count, by_held) if count else shapes.height[m]
            )
        if row.is_measured and not math.isnan(row.distance[c]):
            distance = row.distance[c]
        else:
            for i in range(n):
                j = source[i]
                gap[i] = (row.value[j] - mean[j]) * shapes.scale[i] if j >= 0 else 0.0
            if not by_held:
                distance = squared_length(shapes.whitener[m], gap, n, joint.z)
        if count:
            for i in range(count):
                short[i] = gap[joint.listed[i]] if by_held else dot(joint.columns[i], joint.z, n)
            part = squared_length(joint.small, short, count, joint.z)
            distance = part if by_held else distance - part
        joint.distance[c] = larger(smaller(distance * shapes.size[m], FARTHEST), 0.0)
        joint.height[c] = height + 0.5 * held * log(shapes.size[m])


@kernel
def replace_with_normal(terms: Terms, joint: Joint, n: int, role: int) -> None:
    """Put one multivariate normal in place of its attributes' own terms, which follow the prior."""
    if joint.held:
        k = add_shared_term(terms, role)
        for c in range(terms.classes):
            terms.evidence[c, k] = joint.height[c] - 0.5 * joint.distance[c]
            for i in range(n):
                if joint.source[i] >= 0:
                    terms.evidence[c, 1 + joint.source[i]] = 0.0


@kernel
def add_joint_student(terms: Terms, joint: Joint, role: int) -> None:
    """A multivariate t, whose tails forgive an outlier, beside the attributes' own terms."""
    if joint.held:
        k = add_shared_term(terms, role)
        for c in range(terms.classes):
            tail = student(joint.distance[c], 1.0 * joint.held, 10.0)
            terms.evidence[c, k] = joint.height[c] + tail
