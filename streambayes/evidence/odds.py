"""Evidence from the classes that came with a category, or with a number's bin."""

import math

from streambayes.engine.arithmetic import log
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part, Vector
from streambayes.evidence.component import Component
from streambayes.evidence.state import State, Step
from streambayes.evidence.terms import Terms, add_terms
from streambayes.inputs.row import Row
from streambayes.statistics.histograms import Histograms, find_bins, learn_histograms
from streambayes.statistics.scales import Scales, learn_scales, standardise


@kernel
def add_odds(
    terms: Terms, histograms: Histograms, tallied: Vector, row: Row, unit: float, role: int
) -> None:
    """ln((count + P(c)) / P(c)). Four roles: bins ever and lately, categories ever and lately."""
    bins = add_terms(terms, row.numeric, row.numbers, role)
    recent_bins = add_terms(terms, row.numeric, row.numbers, role + 1)
    categories = add_terms(terms, row.categorical, row.categories, role + 2)
    recent_categories = add_terms(terms, row.categorical, row.categories, role + 3)
    binned = histograms.binned
    binned_lately = histograms.binned_lately
    lately = histograms.lately
    per_unit = 1 / unit
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        for j in range(row.numbers):
            a = row.numeric[j]
            b = histograms.bin[j]
            evidence[bins + j] = binned[a, b, c] * per_unit
            evidence[recent_bins + j] = binned_lately[a, b, c]
        for j in range(row.categories):
            evidence[categories + j] = tallied[row.category[j], c] * per_unit
            evidence[recent_categories + j] = lately[row.category[j], c]
        per_chance = math.exp(-evidence[0]) if evidence[0] > -50 else math.exp(50)
        for k in range(bins, terms.count):
            evidence[k] = log(1 + evidence[k] * per_chance)


class OddsState(State):
    scales = Part(Scales, stored="scales")
    histograms = Part(Histograms, stored="histograms")


@inlined
def _score(state: OddsState, role: int) -> None:
    standardise(state.scales, state.row)
    find_bins(state.histograms, state.scales.z, state.row.numbers)
    add_odds(state.terms, state.histograms, state.tallies.count, state.row, state.prior.unit, role)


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


ODDS = Component(
    OddsState,
    attribute_roles=("bins", "recent_bins", "category_odds", "recent_category_odds"),
    score=_score,
    learn=_learn,
)
