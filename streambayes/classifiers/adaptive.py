"""Every source of evidence, at two time scales, under weights learned from recent rows."""

import math

import numpy as np

from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.gaussian import CovarianceState, learn_covariance
from streambayes.classifiers.loop import Recipe
from streambayes.engine.compiler import inlined
from streambayes.engine.fields import Part, Vector, scratch
from streambayes.evidence.counts import add_bags
from streambayes.evidence.densities import Densities, add_student, fit_densities
from streambayes.evidence.ellipsoids import Ellipsoids, fit_ellipsoids
from streambayes.evidence.joint import add_joint_student, locate
from streambayes.evidence.neighbours import LEAST_RELEVANCE, Neighbours, add_neighbours
from streambayes.evidence.odds import add_odds
from streambayes.evidence.terms import limit_terms, start_terms
from streambayes.inputs.kinds import KindsArgument
from streambayes.inputs.schema import COUNTS, SHARED
from streambayes.statistics.covariance import settle_covariance
from streambayes.statistics.histograms import Histograms, find_bins, learn_histograms
from streambayes.statistics.memory import Memory, remember
from streambayes.statistics.moments import Moments, learn_moments
from streambayes.statistics.scales import Scales, learn_scales, standardise
from streambayes.weights.descent import Descent, descend, weigh_by_descent

MOST_JOINT = 48
_FLOOR = 8.0  # no term counts against a class by more than this
_RATE = 0.4  # over the root of the number of terms; three times that for bags and shared terms

# The roles of an attribute's terms, and of the terms of the whole row.
_BAG, _DENSITY, _RECENT_DENSITY, _BINS, _, _CATEGORY, _, _ROLES = range(8)
_PRIOR, _OWN_SHAPE, _POOLED_SHAPE, _NEIGHBOURS = range(4)
_SHARED_START = (1.0, 0.2, 0.2, 0.3, 0.3, 0.0, 0.0)


class AdaptiveState(CovarianceState):
    recent = Part(Moments)
    scales = Part(Scales)
    histograms = Part(Histograms)
    memory = Part(Memory)
    descent = Part(Descent)

    recent_densities = Part(Densities)
    pooled = Part(Ellipsoids)
    neighbours = Part(Neighbours)
    own_start = scratch(_ROLES)
    shared_start = scratch(_ROLES)

    def cover(self, joint: list[int]) -> None:
        super().cover(joint)
        self.memory.leading = self.memory.number.shape[1]


@inlined
def _score(state: AdaptiveState) -> None:
    terms, row, classes, unit = state.terms, state.row, state.prior.known, state.prior.unit
    covariance, histograms, scales = state.covariance, state.histograms, state.scales
    start_terms(terms, state.prior, True)
    standardise(scales, row)
    find_bins(histograms, scales.z, row.numbers)
    add_odds(terms, histograms, state.tallies.count, row, unit, _BINS)
    if row.bags:
        add_bags(terms, state.tallies, state.absences, row, state.form, unit)
    if row.numbers:
        fit_densities(state.densities, state.moments, row, classes, unit)
        add_student(terms, state.densities, row, _DENSITY)
        fit_densities(state.recent_densities, state.recent, row, classes, 1.0)
        add_student(terms, state.recent_densities, row, _RECENT_DENSITY)
        for role in range(_OWN_SHAPE, _POOLED_SHAPE + 1):
            shapes = state.ellipsoids if role == _OWN_SHAPE else state.pooled
            if not covariance.is_factorised:
                fit_ellipsoids(shapes, covariance, classes)
            locate(state.joint, shapes, covariance, state.densities, row, classes)
            add_joint_student(terms, state.joint, role)
        covariance.is_factorised = 1
    near, memory = state.neighbours, state.memory
    add_neighbours(terms, near, memory, row, scales.inverse, histograms.gain, _NEIGHBOURS)
    limit_terms(terms, _FLOOR)
    damped = 0.5 / math.sqrt(row.numbers + row.categories + 1e-9)
    state.own_start[_DENSITY] = state.own_start[_CATEGORY] = damped
    weigh_by_descent(state.descent, terms, state.own_start, state.shared_start)


@inlined
def _reweigh(state: AdaptiveState, label: int, weight: float) -> None:
    terms, rates = state.terms, state.descent.rate
    if label < terms.classes:
        rate = _RATE / math.sqrt(terms.count)
        for k in range(terms.count):
            rates[k] = 3 * rate if terms.attribute[k] == SHARED or terms.role[k] == _BAG else rate
        descend(state.descent, terms, label, weight)


@inlined
def _learn(state: AdaptiveState, label: int, weight: float, amount: float) -> None:
    row, scales, histograms = state.row, state.scales, state.histograms
    if not row.is_usual:  # else these hold from scoring the row, which has not changed since
        standardise(scales, row)
        find_bins(histograms, scales.z, row.numbers)
    learn_histograms(histograms, state.tallies.count, state.prior, row, label, weight, amount)
    learn_moments(state.recent, row, scales.tame, label, weight)
    learn_scales(scales, row, weight)
    remember(state.memory, row, state.prior.known, label)
    learn_covariance(state, label, weight, amount)


@inlined
def _settle(state: AdaptiveState, fully: bool) -> None:
    if fully:
        settle_covariance(state.covariance, state.prior.known, state.prior.unit)


_ADAPTIVE = Recipe(AdaptiveState, _score, _reweigh, _learn, _settle)


class AdaptiveBayes(BayesClassifier):
    """Naive, joint and local evidence, weighted by what has lately been right. Needs no tuning.

    Parameters
    ----------
    kinds, counts
        As for `NaiveBayes`.
    half_life
        Makes the long-run statistics forget too. Drift is followed without it.

    Examples
    --------
    >>> model = AdaptiveBayes()
    >>> for i in range(400):
    ...     model.learn_one({"a": i % 2 == 0, "b": i % 4 < 2}, "same" if i % 4 in (0, 3) else "not")
    >>> model.predict_one({"a": True, "b": False})
    'not'
    """

    kind = "adaptive"

    def __init__(
        self,
        kinds: KindsArgument = None,
        half_life: float | None = None,
        counts: str = "multinomial",
    ) -> None:
        self.kinds, self.half_life, self.counts = kinds, half_life, counts
        state = self._build(_ADAPTIVE, kinds, half_life, counts, 1.0, MOST_JOINT, roles=_ROLES)
        state.own_start[_BAG], state.shared_start[:] = 1.0, _SHARED_START
        state.coverage.spike, state.covariance.patience = 1e3, 32
        state.recent.memory, state.recent_densities.smoothing = 19, 1.0
        state.pooled.tied = 1
        for shapes in (state.ellipsoids, state.pooled):
            shapes.smoothing = shapes.coupling = 1.0

    def _weights(self) -> Vector:
        """An attribute's own terms' weights, and its share by relevance of the shared terms'."""
        state, count = self._core.state, len(self._core.schema.attributes)
        relevance = np.maximum(state.histograms.gain[:count], 0) + LEAST_RELEVANCE
        relevance[state.histograms.gain_rows[:count] == 0] = relevance[: COUNTS + 1] = 0
        shared = state.descent.weight[SHARED, _PRIOR + 1 :].sum() / max(relevance.sum(), 1e-9)
        return state.descent.weight[:count].sum(axis=1) + shared * relevance
