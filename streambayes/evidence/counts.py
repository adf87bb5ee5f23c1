"""Evidence from categories and from bags of words, with Laplace's smoothing."""

import math

from streambayes.engine.arithmetic import TINY, larger, log
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Vector
from streambayes.evidence.terms import Terms, add_terms
from streambayes.inputs.row import Row
from streambayes.statistics.absences import Absences, log_all_absent
from streambayes.statistics.tallies import Tallies

FORMS = ("multinomial", "bernoulli", "complement")
MULTINOMIAL, BERNOULLI, COMPLEMENT = range(3)


@kernel
def _sum(values: Vector, n: int) -> float:
    total = 0.0
    for c in range(n):
        total += values[c]
    return total


@kernel
def add_categories(terms: Terms, tallies: Tallies, row: Row, alpha: float) -> None:
    """ln P(category | class). A class that never had the attribute gets its overall frequency."""
    first, classes = add_terms(terms, row.categorical, row.categories, 0), terms.classes
    attributes, cells, counts, totals = row.categorical, row.category, tallies.count, tallies.total
    for c in range(classes):
        evidence = terms.evidence[c]
        for j in range(row.categories):
            a = attributes[j]
            count, total = counts[cells[j], c], totals[a, c]
            if total == 0:
                count, total = _sum(counts[cells[j]], classes), _sum(totals[a], classes)
            evidence[first + j] = (count + alpha) / (total + alpha * tallies.distinct[a])
        for k in range(first, terms.count):
            evidence[k] = log(evidence[k])


@kernel
def _bag(
    tallies: Tallies, absences: Absences, row: Row, b: int, c: int, n: int, form: int, alpha: float
) -> float:
    """The evidence of bag `b` for class `c` of `n`."""
    a = row.bag[b]
    total, evidence = tallies.total[a, c], 0.0
    if form == COMPLEMENT:
        total = _sum(tallies.total[a], n) - total
    elif form == BERNOULLI:
        evidence = log_all_absent(absences, tallies, a, c, alpha)
    for j in range(row.bag_start[b], row.bag_start[b + 1]):
        count, times = tallies.count[row.word[j], c], row.amount[j]
        against = total + alpha * tallies.distinct[a]
        if form == COMPLEMENT:
            count, times = _sum(tallies.count[row.word[j]], n) - count, -times
        elif form == BERNOULLI:
            against, times = larger(absences.rows[a, c] - count, 0.0) + alpha, 1.0
        evidence += times * log((count + alpha) / against)
    return evidence


@kernel
def add_bags(
    terms: Terms, tallies: Tallies, absences: Absences, row: Row, form: int, alpha: float
) -> None:
    """A term for each bag. A class that never had it gets the mixture of those that did."""
    first, classes = add_terms(terms, row.bag, row.bags, 0), terms.classes
    for b in range(row.bags):
        k, top, mixture = first + b, -math.inf, 0.0
        sizes = absences.rows[row.bag[b]] if form == BERNOULLI else tallies.total[row.bag[b]]
        for c in range(classes):
            if sizes[c] > 0:
                terms.evidence[c, k] = _bag(tallies, absences, row, b, c, classes, form, alpha)
                top = larger(terms.evidence[c, k], top)
        for c in range(classes):
            if sizes[c] > 0:
                mixture += sizes[c] * math.exp(terms.evidence[c, k] - top)
        mixture = top + log(larger(mixture / _sum(sizes, classes), TINY)) if mixture > 0 else 0.0
        for c in range(classes):
            if not sizes[c] > 0:
                terms.evidence[c, k] = mixture
