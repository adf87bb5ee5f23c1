"""Two experts that weigh the Bayes terms, each by AdaGrad steps of its own.

The long-run expert weighs the terms that come before it in the recipe, which age slowly. The
recent one weighs those too, and the terms between the two.
"""

import math

from streambayes.engine.arithmetic import plain
from streambayes.engine.block import Block
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part, Scalar, Use, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.state import Step
from streambayes.evidence.terms import Terms, combine, limit_terms
from streambayes.experts.panel import LONG_RUN, RECENT, PanelState, give_opinion
from streambayes.inputs.row import Row
from streambayes.inputs.schema import SHARED
from streambayes.weights.descent import Descent, descend, weigh_by_descent

_FLOOR = 8.0  # no term counts against a class by more than this
_RATE = 0.4  # over the root of the number of terms
_FASTER = 3.0  # for bags and for terms of the whole row
_START = {
    "prior": 1.0,
    "bag": 1.0,
    "own_shape": 0.2,
    "pooled_shape": 0.2,
    "sharp_neighbours": 0.3,
    "broad_neighbours": 0.3,
}
_DAMPED = ("density", "category_odds")  # these start lower in a wider row


class RoleSettings(Block):
    """How each role's weight starts and moves."""

    roles = Scalar(int, Use.SETTING)
    bag_role = Scalar(int, Use.SETTING)
    fixed_start = scratch("roles")
    is_damped = scratch("roles")
    start = scratch("roles")


class BayesExpert(Block):
    terms = Scalar(int, Use.SCRATCH)  # how many of the row's terms it weighed
    probability = scratch("classes")


class BayesState(PanelState):
    long_run_weights = Part(Descent, stored="long_run")
    recent_weights = Part(Descent, stored="descent")
    long_run_expert = Part(BayesExpert)
    recent_expert = Part(BayesExpert)
    role_settings = Part(RoleSettings)

    def set_roles(self, roles: list[str]) -> None:
        settings = self.role_settings
        settings.roles = len(roles)
        settings.bag_role = roles.index("bag")
        settings.fixed_start[:] = [_START.get(role, 0.0) for role in roles]
        settings.is_damped[:] = [role in _DAMPED for role in roles]


@kernel
def _set_starts(settings: RoleSettings, row: Row) -> None:
    damped = 0.5 / math.sqrt(row.numbers + row.categories + 1e-9)
    for role in range(settings.roles):
        settings.start[role] = settings.fixed_start[role] + damped * settings.is_damped[role]


@kernel
def _consult(expert: BayesExpert, weights: Descent, settings: RoleSettings, terms: Terms) -> None:
    """Leaves the expert's scores in `terms`."""
    weigh_by_descent(weights, terms, settings.start)
    combine(terms)
    expert.terms = terms.count
    for c in range(terms.classes):
        expert.probability[c] = terms.probability[c]


@kernel
def _correct(
    expert: BayesExpert,
    weights: Descent,
    settings: RoleSettings,
    terms: Terms,
    label: int,
    weight: float,
) -> None:
    """Put `terms` back as the expert weighed them, and take a step."""
    terms.count = expert.terms
    weigh_by_descent(weights, terms, settings.start)
    for c in range(terms.classes):
        terms.probability[c] = expert.probability[c]
    rate = _RATE / math.sqrt(terms.count)
    for k in range(terms.count):
        is_fast = terms.attribute[k] == SHARED or terms.role[k] == settings.bag_role
        weights.rate[k] = _FASTER * rate if is_fast else rate
    descend(weights, terms, label, weight)


@inlined
def consults_long_run(state: BayesState) -> bool:
    return state.panel.consults_long_run != 0


@inlined
def consults_recent(state: BayesState) -> bool:
    return state.panel.consults_recent != 0


@kernel
def _score_long_run(state: BayesState, role: int) -> None:
    terms = state.terms
    _set_starts(state.role_settings, state.row)
    limit_terms(terms, plain(0), _FLOOR)
    _consult(state.long_run_expert, state.long_run_weights, state.role_settings, terms)
    give_opinion(state.panel, LONG_RUN, terms.score, terms.classes)


@inlined
def _score_recent(state: BayesState, role: int) -> None:
    terms = state.terms
    limit_terms(terms, state.long_run_expert.terms, _FLOOR)
    _consult(state.recent_expert, state.recent_weights, state.role_settings, terms)
    give_opinion(state.panel, RECENT, terms.score, terms.classes)


@inlined
def _reweigh_long_run(state: BayesState, step: Step) -> None:
    if step.label < state.terms.classes and consults_long_run(state):
        expert = state.long_run_expert
        weights = state.long_run_weights
        _correct(expert, weights, state.role_settings, state.terms, step.label, step.weight)


@inlined
def _reweigh_recent(state: BayesState, step: Step) -> None:
    if step.label < state.terms.classes and consults_recent(state):
        expert = state.recent_expert
        weights = state.recent_weights
        _correct(expert, weights, state.role_settings, state.terms, step.label, step.weight)


LONG_RUN_EXPERT = Component(BayesState, score=_score_long_run, reweigh=_reweigh_long_run)
RECENT_EXPERT = Component(
    BayesState, needs=(LONG_RUN_EXPERT,), score=_score_recent, reweigh=_reweigh_recent
)
