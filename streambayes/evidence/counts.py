"""Evidence from categories and from bags of words, with Laplace's smoothing."""

import math

from streambayes.engine.arithmetic import TINY, larger, log, sum_of
from streambayes.engine.compiler import inlined, kernel
from streambayes.evidence.component import Component
from streambayes.evidence.state import State
from streambayes.evidence.terms import Terms, add_terms
from streambayes.inputs.row import Row
from streambayes.statistics.absences import Absences, log_all_absent
from streambayes.statistics.tallies import Tallies

FORMS = ("multinomial", "bernoulli", "complement")
MULTINOMIAL, BERNOULLI, COMPLEMENT = range(3)


@kernel
def add_categories(terms: Terms, tallies: Tallies, row: Row, alpha: float, role: int) -> None:
    """ln P(category | class). A class that never had the attribute gets its overall frequency."""
    first = add_terms(terms, row.categorical, row.categories, role)
    classes = terms.classes
    attributes = row.categorical
    cells = row.category
    counts = tallies.count
    totals = tallies.total
    for c in range(classes):
        evidence = terms.evidence[c]
        for j in range(row.categories):
            a = attributes[j]
            count = counts[cells[j], c]
            total = totals[a, c]
            if total == 0:
                count = sum_of(counts[cells[j]], classes)
                total = sum_of(totals[a], classes)
            evidence[first + j] = (count + alpha) / (total + alpha * tallies.distinct[a])
        for k in range(first, terms.count):
            evidence[k] = log(evidence[k])


@kernel
def _bag(
    tallies: Tallies, absences: Absences, row: Row, b: int, c: int, n: int, form: int, alpha: float
) -> float:
    """The evidence of bag `b` for class `c` of `n`."""
    a = row.bag[b]
    total = tallies.total[a, c]
    evidence = 0.0
    if form == COMPLEMENT:
        total = sum_of(tallies.total[a], n) - total
    elif form == BERNOULLI:
        evidence = log_all_absent(absences, tallies, a, c, alpha)
    for j in range(row.bag_start[b], row.bag_start[b + 1]):
        count = tallies.count[row.word[j], c]
        times = row.amount[j]
        against = total + alpha * tallies.distinct[a]
        if form == COMPLEMENT:
            count = sum_of(tallies.count[row.word[j]], n) - count
            times = -times
        elif form == BERNOULLI:
            against = larger(absences.rows[a, c] - count, 0.0) + alpha
            times = 1.0
        evidence += times * log((count + alpha) / against)
    return evidence


@kernel
def add_bags(
    terms: Terms, tallies: Tallies, absences: Absences, row: Row, form: int, alpha: float, role: int
) -> None:
    """A term for each bag. A class that never had it gets the mixture of those that did."""
    first = add_terms(terms, row.bag, row.bags, role)
    classes = terms.classes
    for b in range(row.bags):
        k = first + b
        top = -math.inf
        mixture = 0.0
        sizes = absences.rows[row.bag[b]] if form == BERNOULLI else tallies.total[row.bag[b]]
        for c in range(classes):
            if sizes[c] > 0:
                terms.evidence[c, k] = _bag(tallies, absences, row, b, c, classes, form, alpha)
                top = larger(terms.evidence[c, k], top)
        for c in range(classes):
            if sizes[c] > 0:
                mixture += sizes[c] * math.exp(terms.evidence[c, k] - top)
        mixture = top + log(larger(mixture / sum_of(sizes, classes), TINY)) if mixture > 0 else 0.0
        for c in range(classes):
            if not sizes[c] > 0:
                terms.evidence[c, k] = mixture


@inlined
def _score_categories(state: State, role: int) -> None:
    if state.row.categories:
        add_categories(state.terms, state.tallies, state.row, state.prior.unit, role)


@inlined
def _score_bags(state: State, role: int) -> None:
    row = state.row
    if row.bags:
        add_bags(
            state.terms, state.tallies, state.absences, row, state.form, state.prior.unit, role
        )


@inlined
def _drop_prior(state: State, role: int) -> None:
    for c in range(state.terms.classes if state.form == COMPLEMENT else 0):
        state.terms.evidence[c, 0] = 0.0


CATEGORIES = Component(attribute_roles=("category",), score=_score_categories)
BAGS = Component(attribute_roles=("bag",), score=_score_bags)
COMPLEMENT_WITHOUT_PRIOR = Component(score=_drop_prior)
