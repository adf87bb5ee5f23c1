"""Every source of evidence, at two time scales, under weights learned from recent rows."""

import math

import numpy as np

from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.recipe import Recipe
from streambayes.engine.compiler import inlined
from streambayes.engine.fields import Part, Scalar, Use, Vector, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.counts import BAGS
from streambayes.evidence.densities import STUDENT
from streambayes.evidence.discriminant import JOINT_STUDENT
from streambayes.evidence.neighbours import LEAST_RELEVANCE, NEIGHBOURS
from streambayes.evidence.odds import ODDS
from streambayes.evidence.recent import RECENT_STUDENT
from streambayes.evidence.state import State, Step
from streambayes.evidence.terms import limit_terms
from streambayes.inputs.kinds import KindsArgument
from streambayes.inputs.schema import COUNTS, SHARED
from streambayes.weights.descent import Descent, descend, weigh_by_descent

MOST_JOINT = 48
_FLOOR = 8.0  # no term counts against a class by more than this
_RATE = 0.4  # over the root of the number of terms; three times that for bags and shared terms
_START = {
    "prior": 1.0,
    "bag": 1.0,
    "own_shape": 0.2,
    "pooled_shape": 0.2,
    "sharp_neighbours": 0.3,
    "broad_neighbours": 0.3,
}
_DAMPED = ("density", "category_odds")  # these start lower in a wider row


class DescentState(State):
    descent = Part(Descent, stored="descent")
    start = scratch("roles")
    fixed_start = scratch("roles")
    is_damped = scratch("roles")
    bag_role = Scalar(int, Use.SETTING)


@inlined
def _weigh(state: DescentState, roles: int) -> None:
    limit_terms(state.terms, _FLOOR)
    damped = 0.5 / math.sqrt(state.row.numbers + state.row.categories + 1e-9)
    for role in range(roles):
        state.start[role] = state.fixed_start[role] + damped * state.is_damped[role]
    weigh_by_descent(state.descent, state.terms, state.start)


@inlined
def _reweigh(state: DescentState, step: Step) -> None:
    terms = state.terms
    if step.label < terms.classes:
        rate = _RATE / math.sqrt(terms.count)
        for k in range(terms.count):
            is_fast = terms.attribute[k] == SHARED or terms.role[k] == state.bag_role
            state.descent.rate[k] = 3 * rate if is_fast else rate
        descend(state.descent, terms, step.label, step.weight)


_ADAPTIVE = Recipe(
    ODDS,
    BAGS,
    STUDENT,
    RECENT_STUDENT,
    JOINT_STUDENT,
    NEIGHBOURS,
    Component(DescentState, score=_weigh, reweigh=_reweigh),
)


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
        self.kinds = kinds
        self.half_life = half_life
        self.counts = counts
        state = self._build(_ADAPTIVE, kinds, half_life, counts, MOST_JOINT)
        state.fixed_start[:] = [_START.get(role, 0.0) for role in _ADAPTIVE.roles]
        state.is_damped[:] = [role in _DAMPED for role in _ADAPTIVE.roles]
        state.bag_role = _ADAPTIVE.roles.index("bag")
        state.coverage.spike = 1e3
        state.covariance.patience = 32

    def _weights(self) -> Vector:
        """An attribute's own terms' weights, and its share by relevance of the shared terms'."""
        state = self._core.state
        count = len(self._core.schema.attributes)
        relevance = np.maximum(state.histograms.gain[:count], 0) + LEAST_RELEVANCE
        relevance[state.histograms.gain_rows[:count] == 0] = relevance[: COUNTS + 1] = 0
        shared = state.descent.weight[SHARED, 1:].sum() / max(relevance.sum(), 1e-9)
        return state.descent.weight[:count].sum(axis=1) + shared * relevance
