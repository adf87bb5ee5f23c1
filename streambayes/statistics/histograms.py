"""The classes that came with each category, and with each bin of each number, ever and lately."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Vector, scratch
from streambayes.inputs.row import Row
from streambayes.statistics.prior import Prior

BINS = 16
_KEEP = 0.9  # of a value's recent counts, each time that value is learned
_SLOWEST_RATE = 0.002


class Histograms(Block):
    """The counts of categories ever are the tallies', so are not repeated here."""

    binned = Array("attributes", BINS, "classes", decays=True, stored="binned")
    binned_lately = Array("attributes", BINS, "classes", stored="binned_lately")
    lately = Array("cells", "classes", stored="lately")
    gain = Array("attributes", stored="gain")
    """How much probability an attribute by itself adds to the right class, on average."""
    gain_rows = Array("attributes", stored="gain_rows")
    bin = scratch("attributes", dtype=np.int64)  # of each number of the row in hand

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.binned += other.binned
            self.binned_lately += other.binned_lately
            self.lately += other.lately
            self.gain_rows += other.gain_rows
            self.gain += (other.gain - self.gain) * other.gain_rows / np.maximum(self.gain_rows, 1)
        for counts in (self.binned_lately, self.lately) if others else ():
            counts /= np.maximum(counts.sum(axis=-1, keepdims=True) * (1 - _KEEP), 1)


@kernel
def find_bins(histograms: Histograms, z: Vector, n: int) -> None:
    """Cut at equal steps of a squashed z-score, which gives a normal attribute even bins."""
    for j in range(n):
        squashed = 0.5 + 0.4999 * z[j] / math.sqrt(1.4 + z[j] * z[j])
        histograms.bin[j] = np.int64(BINS * squashed + 1e-6) & (BINS - 1)


@kernel
def _learn_value(
    histograms: Histograms,
    a: int,
    ever: Vector,
    lately: Vector,
    classes: int,
    label: int,
    weight: float,
    own: float,
    unit: float,
    chance: float,
) -> None:
    """`ever` already holds `own` from this row, and `chance` is the label's prior."""
    total = unit - own
    for c in range(classes):
        total += ever[c]
        lately[c] = lately[c] * _KEEP if lately[c] > 1e-30 else 0.0
    lately[label] += weight
    gain = (ever[label] - own + unit * chance) / larger(total, unit) - chance
    histograms.gain_rows[a] += 1
    rate = larger(1 / (histograms.gain_rows[a] + 10), _SLOWEST_RATE)
    histograms.gain[a] += rate * (gain - histograms.gain[a])


@kernel
def learn_histograms(
    histograms: Histograms,
    tallied: Vector,
    prior: Prior,
    row: Row,
    label: int,
    weight: float,
    amount: float,
) -> None:
    """Call this after the prior and the tallies, whose counts are `tallied`, have learned."""
    classes = prior.known
    unit = prior.unit
    total = 0.0
    for c in range(classes):
        total += prior.weight[c]
    chance = prior.weight[label] / total
    for j in range(row.numbers):
        a = row.numeric[j]
        b = histograms.bin[j]
        ever = histograms.binned[a, b]
        lately = histograms.binned_lately[a, b]
        ever[label] += amount
        _learn_value(histograms, a, ever, lately, classes, label, weight, amount, unit, chance)
    for j in range(row.categories):
        a = row.categorical[j]
        cell = row.category[j]
        ever = tallied[cell]
        lately = histograms.lately[cell]
        _learn_value(histograms, a, ever, lately, classes, label, weight, amount, unit, chance)
