"""Evidence from each numeric attribute by itself: a normal or a heavy-tailed density per class."""

import numpy as np

from streambayes.engine.arithmetic import TINY, log, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, inlined, kernel
from streambayes.engine.fields import Part, Scalar, Use, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.state import State
from streambayes.evidence.terms import Terms, add_terms
from streambayes.inputs.row import Row
from streambayes.statistics.moments import Moments

LEAST_VARIANCE = 1e-12  # of a class, as a share of the attribute's overall variance
FARTHEST = 1e200  # squared distances stop here, so that their sum is finite


class Densities(Block):
    """Each class's density for the numeric attributes of the row in hand, side by side."""

    smoothing = Scalar(float, Use.SETTING, start=1)  # rows' worth of overall variance in each class
    n = Scalar(int, Use.SCRATCH)
    attribute = scratch("attributes", dtype=np.int64)
    version = scratch("classes", dtype=np.int64)
    count = scratch("classes", "attributes")
    class_mean = scratch("classes", "attributes")
    squares = scratch("classes", "attributes")
    constants = scratch("classes", dtype=np.int64)  # how many attributes a class has not varied
    has_constant = Scalar(int, Use.SCRATCH)
    total = scratch("attributes")
    centre = scratch("attributes")
    overall = scratch("attributes")  # 1 / the overall variance; 0 for a constant

    mean = scratch("classes", "attributes")
    precision = scratch("classes", "attributes")
    height = scratch("classes", "attributes")  # ln(overall deviation / the class's deviation)


@kernel
def inverse_variance(squares: float, count: float, mean: float) -> float:
    """`count / squares`, or 0 where the variance is no more than the rounding of `mean`."""
    return count / squares if squares > count * (1e-28 * mean * mean + 1e-280) + TINY else 0.0


@hot_kernel
def _gather(densities: Densities, moments: Moments, row: Row, classes: int) -> bool:
    """Copy the moments that have changed. Returns whether there were any."""
    n = row.numbers
    attributes = row.numeric
    own = densities.attribute
    differences = densities.n ^ n
    is_run = row.is_usual and own[0] == row.first and own[n - 1] == row.first + n - 1
    if differences or not is_run:
        for j in range(n):
            differences |= own[j] ^ attributes[j]
            own[j] = attributes[j]
    first = row.first
    is_usual = row.is_usual
    densities.n = n
    densities.has_constant = 0
    changed = False
    for c in range(classes):
        if differences or densities.version[c] != moments.version[c]:
            densities.version[c] = moments.version[c]
            changed = True
            count = densities.count[c]
            mean = densities.class_mean[c]
            squares = densities.squares[c]
            counts = moments.count[c]
            means = moments.mean[c]
            summed = moments.squares[c]
            constants = 0
            for j in range(n):
                a = first + j if is_usual else attributes[j]  # the former vectorises
                count[j] = counts[a]
                mean[j] = means[a]
                squares[j] = summed[a]
                constants += summed[a] == 0
            densities.constants[c] = constants
        densities.has_constant |= densities.constants[c] > 0 and densities.smoothing > 0
    return changed


@kernel
def _fit(densities: Densities, n: int, classes: int, unit: float) -> None:
    """Pull each class's variance toward the overall one. A class with no data gets that alone."""
    total = densities.total
    centre = densities.centre
    overall = densities.overall
    for j in range(n):
        total[j] = TINY
        centre[j] = 0.0
        overall[j] = 0.0
    for c in range(classes):
        count = densities.count[c]
        mean = densities.class_mean[c]
        for j in range(n):
            total[j] += count[j]
            centre[j] += count[j] * mean[j]
    for j in range(n):
        centre[j] /= total[j]
    for c in range(classes):
        count = densities.count[c]
        mean = densities.class_mean[c]
        squares = densities.squares[c]
        for j in range(n):
            overall[j] += squares[j] + count[j] * (mean[j] - centre[j]) * (mean[j] - centre[j])
    for j in range(n):
        overall[j] = inverse_variance(overall[j], total[j], centre[j])
    extra = densities.smoothing * unit + TINY
    for c in range(classes):
        count = densities.count[c]
        own = densities.class_mean[c]
        squares = densities.squares[c]
        mean = densities.mean[c]
        precision = densities.precision[c]
        height = densities.height[c]
        for j in range(n):
            mean[j] = own[j] + (0.0 if count[j] > 0 else 1.0) * centre[j]
        for j in range(n):
            ratio = smaller(
                (count[j] + extra) / (squares[j] * overall[j] + extra), 1 / LEAST_VARIANCE
            )
            precision[j] = ratio * overall[j]
            height[j] = 0.5 * log(ratio) if overall[j] > 0 else 0.0


@hot_kernel
def fit_densities(
    densities: Densities, moments: Moments, row: Row, classes: int, unit: float
) -> None:
    if _gather(densities, moments, row, classes):
        _fit(densities, row.numbers, classes, unit)


@hot_kernel
def log_normal(x: float, mean: float, precision: float, height: float) -> float:
    """ln N(x; mean, variance), in units of the overall deviation and without the constant."""
    return height - 0.5 * smaller((x - mean) * (x - mean) * precision, FARTHEST)


@hot_kernel
def add_normal(terms: Terms, densities: Densities, row: Row, role: int) -> None:
    first = add_terms(terms, row.numeric, row.numbers, role)
    x = row.value
    for c in range(terms.classes):
        mean = densities.mean[c]
        precision = densities.precision[c]
        height = densities.height[c]
        evidence = terms.evidence[c]
        for j in range(row.numbers):
            evidence[first + j] = log_normal(x[j], mean[j], precision[j], height[j])


@kernel
def student(distance: float, dimensions: float, freedom: float) -> float:
    """The log density of Student's t at a squared distance, without the constant."""
    return -0.5 * (freedom + dimensions) * log(1 + smaller(distance, FARTHEST) / freedom)


@kernel
def add_student(terms: Terms, densities: Densities, row: Row, role: int) -> None:
    first = add_terms(terms, row.numeric, row.numbers, role)
    x = row.value
    for c in range(terms.classes):
        mean = densities.mean[c]
        precision = densities.precision[c]
        height = densities.height[c]
        evidence = terms.evidence[c]
        for j in range(row.numbers):
            distance = (x[j] - mean[j]) * (x[j] - mean[j]) * precision[j]
            evidence[first + j] = height[j] + student(distance, 1.0, 5.0)


class DensityState(State):
    densities = Part(Densities)


@inlined
def _fit_to_row(state: DensityState, role: int) -> None:
    if state.row.numbers:
        prior = state.prior
        fit_densities(state.densities, state.moments, state.row, prior.known, prior.unit)


@inlined
def _score_normal(state: DensityState, role: int) -> None:
    if state.row.numbers:
        add_normal(state.terms, state.densities, state.row, role)


@inlined
def _score_student(state: DensityState, role: int) -> None:
    if state.row.numbers:
        add_student(state.terms, state.densities, state.row, role)


DENSITIES = Component(DensityState, score=_fit_to_row)
NORMAL = Component(needs=(DENSITIES,), attribute_roles=("normal",), score=_score_normal)
"""Put it first in a recipe with `TIES` or `JOINT_NORMAL`, which edit its terms."""
STUDENT = Component(needs=(DENSITIES,), attribute_roles=("density",), score=_score_student)
