"""Evidence from the classes that came with a category, or with a number's bin, ever and lately."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import log
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Use, Vector, scratch
from streambayes.evidence.terms import Terms, add_terms
from streambayes.inputs.row import Row

BINS = 16


class Odds(Block):
    binned = Array("attributes", BINS, "classes")
    binned_lately = Array("attributes", BINS, "classes")
    lately = Array("cells", "classes")
    bin = scratch("attributes", dtype=np.int64)
    keep = Scalar(float, Use.SETTING)

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.binned += other.binned
            self.binned_lately += other.binned_lately
            self.lately += other.lately


@kernel
def find_bins(odds: Odds, z: Vector, n: int) -> None:
    """Cut at equal steps of a squashed z-score, which gives a normal attribute even bins."""
    for j in range(n):
        odds.bin[j] = np.int64(BINS * (0.5 + 0.4999 * z[j] / math.sqrt(1.4 + z[j] * z[j])))


@kernel
def add_odds(terms: Terms, odds: Odds, ever: Vector, row: Row, roles: tuple[int, int]) -> None:
    """ln((count + P(c)) / P(c)), from `ever` and then from the recent counts."""
    first = add_terms(terms, row.numeric, row.numbers, roles[0])
    second = add_terms(terms, row.numeric, row.numbers, roles[1])
    third = add_terms(terms, row.categorical, row.categories, roles[0] + 2)
    fourth = add_terms(terms, row.categorical, row.categories, roles[1] + 2)
    binned, binned_lately, lately = odds.binned, odds.binned_lately, odds.lately
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        inverse = math.exp(-evidence[0])
        for j in range(row.numbers):
            a, b = row.numeric[j], odds.bin[j]
            evidence[first + j], evidence[second + j] = binned[a, b, c], binned_lately[a, b, c]
        for j in range(row.categories):
            cell = row.category[j]
            evidence[third + j], evidence[fourth + j] = ever[cell, c], lately[cell, c]
        for k in range(first, terms.count):
            evidence[k] = log(1 + evidence[k] * inverse)


@kernel
def _fade_in(counts: Vector, classes: int, label: int, weight: float, keep: float) -> None:
    for c in range(classes):
        counts[c] = counts[c] * keep if counts[c] > 1e-30 else 0.0
    counts[label] += weight


@kernel
def learn_odds(odds: Odds, row: Row, classes: int, label: int, weight: float) -> None:
    for j in range(row.numbers):
        a, b = row.numeric[j], odds.bin[j]
        odds.binned[a, b, label] += weight
        _fade_in(odds.binned_lately[a, b], classes, label, weight, odds.keep)
    for j in range(row.categories):
        _fade_in(odds.lately[row.category[j]], classes, label, weight, odds.keep)
