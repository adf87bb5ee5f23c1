"""Evidence from the classes that came with a category, or with a number's bin."""

import math

from streambayes.engine.arithmetic import log, smaller
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part, Vector
from streambayes.evidence.component import Component
from streambayes.evidence.state import State, Step
from streambayes.evidence.terms import Terms, add_terms
from streambayes.inputs.row import Row
from streambayes.statistics.histograms import Histograms, find_bins, learn_histograms
from streambayes.statistics.prior import Prior
from streambayes.statistics.scales import Scales, learn_scales, standardise


@kernel
def add_odds(
    terms: Terms,
    row: Row,
    prior: Prior,
    bins: Vector,
    by_bin: Vector,
    by_cell: Vector,
    unit: float,
    role: int,
) -> None:
    """ln((count + P(c)) / P(c)) for each number's bin and, in the next role, each category."""
    numbers = add_terms(terms, row.numeric, row.numbers, role)
    categories = add_terms(terms, row.categorical, row.categories, role + 1)
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        for j in range(row.numbers):
            evidence[numbers + j] = by_bin[row.numeric[j], bins[j], c]
        for j in range(row.categories):
            evidence[categories + j] = by_cell[row.category[j], c]
        per_chance = math.exp(smaller(-prior.log_share[c], 50.0)) / unit
        for k in range(numbers, terms.count):
            evidence[k] = log(1 + evidence[k] * per_chance)


class OddsState(State):
    scales = Part(Scales, stored="scales")
    histograms = Part(Histograms, stored="histograms")


@inlined
def _find_bins(state: OddsState, role: int) -> None:
    standardise(state.scales, state.row)
    find_bins(state.histograms, state.scales.z, state.row.numbers)


@inlined
def _score(state: OddsState, role: int) -> None:
    row = state.row
    prior = state.prior
    counts = state.histograms
    add_odds(
        state.terms, row, prior, counts.bin, counts.binned, state.tallies.count, prior.unit, role
    )


@inlined
def _score_recent(state: OddsState, role: int) -> None:
    row = state.row
    counts = state.histograms
    add_odds(
        state.terms, row, state.prior, counts.bin, counts.binned_lately, counts.lately, 1.0, role
    )


@inlined
def _learn(state: OddsState, step: Step) -> None:
    row = state.row
    histograms = state.histograms
    if not row.is_usual:  # else these hold from scoring the row, which has not changed since
        standardise(state.scales, row)
        find_bins(histograms, state.scales.z, row.numbers)
    tallied = state.tallies.count
    learn_histograms(histograms, tallied, state.prior, row, step.label, step.weight, step.amount)
    learn_scales(state.scales, row, step.weight)


HISTOGRAMS = Component(OddsState, score=_find_bins, learn=_learn)
ODDS = Component(needs=(HISTOGRAMS,), attribute_roles=("bins", "category_odds"), score=_score)
RECENT_ODDS = Component(
    needs=(HISTOGRAMS,),
    attribute_roles=("recent_bins", "recent_category_odds"),
    score=_score_recent,
)
