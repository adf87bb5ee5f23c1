"""The one formula: score(c) = sum_k weight_k * evidence_k(c), where term 0 is the prior."""

import math

import numpy as np

from streambayes.engine.arithmetic import TINY, choose, dot, larger, log, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Scalar, Use, Vector, scratch
from streambayes.inputs.schema import SHARED
from streambayes.statistics.prior import Prior

TIE = 1e-12  # scores this close differ only by rounding, and the first class wins


class Terms(Block):
    """The evidence about the row in hand."""

    count = Scalar(int, Use.SCRATCH)
    classes = Scalar(int, Use.SCRATCH)
    is_current = Scalar(int, Use.SCRATCH)  # whether nothing was learned since it was scored
    evidence = scratch("classes", "terms")
    attribute = scratch("terms", dtype=np.int64)
    role = scratch("terms", dtype=np.int64)  # tells apart the terms of one attribute
    weight = scratch("terms", fill=1)
    top = scratch("terms")
    score = scratch("classes")
    probability = scratch("classes")
    best = Scalar(int, Use.SCRATCH)


@hot_kernel
def start_terms(terms: Terms, prior: Prior) -> None:
    """Begin with the prior alone."""
    terms.count = 1
    terms.classes = prior.known
    terms.attribute[0] = SHARED
    terms.role[0] = 0
    if not prior.is_logged:
        prior.is_logged = 1
        total = 0.0
        for c in range(prior.known):
            total += prior.weight[c]
        for c in range(prior.known):
            prior.log_share[c] = log(larger(prior.weight[c] / total, TINY))
    for c in range(prior.known):
        terms.evidence[c, 0] = prior.log_share[c]


@hot_kernel
def add_terms(terms: Terms, attributes: Vector, n: int, role: int) -> int:
    """Make room for a term for each of `n` attributes, and return the index of the first."""
    first = terms.count
    owners = terms.attribute
    roles = terms.role
    for j in range(n):
        owners[first + j] = attributes[j]
        roles[first + j] = role
    terms.count = first + n
    return first


@kernel
def add_shared_term(terms: Terms, role: int) -> int:
    """Make room for a term about the whole row, with no evidence yet, and return its index."""
    k = terms.count
    terms.attribute[k] = SHARED
    terms.role[k] = role
    terms.count = k + 1
    for c in range(terms.classes):
        terms.evidence[c, k] = 0.0
    return k


@hot_kernel
def combine(terms: Terms) -> None:
    """Sum the weighted terms into scores, and the scores into probabilities."""
    score = terms.score
    probability = terms.probability
    weight = terms.weight
    top = -math.inf
    best = 0
    classes = terms.classes
    for c in range(classes):
        evidence = terms.evidence[c]
        # Without the prior, terms are read in the groups that they were stored in, which is faster.
        score[c] = summed = dot(weight, evidence, terms.count, 1) + weight[0] * evidence[0]
        wins = summed > top + TIE
        best = choose(wins, c, best)
        top = choose(wins, summed, top)
    probability[best] = total = 1.0
    for other in range(classes - 1):
        c = other + (other >= best)
        probability[c] = math.exp(smaller(score[c] - top, 0.0))
        total += probability[c]
    for c in range(classes):
        probability[c] /= total
    terms.best = best


@kernel
def limit_terms(terms: Terms, first: int, floor: float) -> None:
    """Shift each term from `first` on so that its best class scores 0, and stop it at `-floor`."""
    top = terms.top
    for k in range(first, terms.count):
        top[k] = -math.inf
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        for k in range(first, terms.count):
            top[k] = larger(evidence[k], top[k])
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        for k in range(first, terms.count):
            evidence[k] = larger(evidence[k] - top[k], -floor)
