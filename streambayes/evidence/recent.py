"""Evidence from each number's density over a class's last twenty rows or so."""

from streambayes.engine.compiler import inlined
from streambayes.engine.fields import Part
from streambayes.evidence.component import Component
from streambayes.evidence.densities import Densities, add_student, fit_densities
from streambayes.evidence.odds import HISTOGRAMS, OddsState
from streambayes.evidence.state import Step
from streambayes.statistics.moments import Moments, learn_moments


class RecentState(OddsState):
    recent = Part(Moments, stored="recent", memory=19)
    recent_densities = Part(Densities)


@inlined
def _score(state: RecentState, role: int) -> None:
    if state.row.numbers:
        fit_densities(state.recent_densities, state.recent, state.row, state.prior.known, 1.0)
        add_student(state.terms, state.recent_densities, state.row, role)


@inlined
def _learn(state: RecentState, step: Step) -> None:
    learn_moments(state.recent, state.row, state.scales.clipped, step.label, step.weight)


RECENT_STUDENT = Component(
    RecentState,
    needs=(HISTOGRAMS,),
    attribute_roles=("recent_density",),
    score=_score,
    learn=_learn,
)
