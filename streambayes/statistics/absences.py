"""For the Bernoulli form: the sum over a whole vocabulary, kept without visiting it.

A word in a share f of a class's rows adds ln(1 - t f) when absent, and t changes with each row.
For rare words that is the series -sum_k (t f)^k / k, so only the sums of f^k need keeping. The
few common words, for which it converges slowly, are listed and summed directly.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import TINY, larger, log
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Vector
from streambayes.inputs.row import Row
from streambayes.statistics.tallies import Tallies

ORDERS = 14  # enough for 15 digits
_COMMON = 1 / 8


class Absences(Block):
    rows = Array("attributes", "classes", decays=True, stored="rows")
    powers = Array("attributes", "classes", "orders", stored="powers")
    is_common = Array("cells", dtype=np.uint8, stored="is_common")
    common = Array("cells", dtype=np.int64, refers="cells", stored="common")
    listed = Scalar(int, upto="cells", stored="listed")

    def absorb(self, others: Sequence[Self]) -> None:
        self.rows += sum(other.rows for other in others)

    def is_consistent(self) -> bool:
        return np.array_equal(np.sort(self.common[: self.listed]), np.flatnonzero(self.is_common))

    def rebuild(self, tallies: Tallies) -> None:
        """Start again from the tallies, after a merge or after words were dropped."""
        cells = np.flatnonzero((tallies.owner >= 0) & (self.rows.sum(axis=1) > 0)[tallies.owner])
        shares = tallies.count[cells] / np.maximum(self.rows[tallies.owner[cells]], TINY)
        common = (shares > _COMMON).any(axis=1)
        self.listed = int(common.sum())
        self.common[:] = 0
        self.is_common[:] = 0
        self.powers[:] = 0
        self.common[: self.listed] = cells[common]
        self.is_common[cells[common]] = 1
        for k in range(ORDERS):
            np.add.at(
                self.powers[..., k], tallies.owner[cells[~common]], shares[~common] ** (k + 1)
            )


@kernel
def _add_powers(powers: Vector, share: float, sign: float) -> None:
    for k in range(ORDERS):
        sign *= share
        powers[k] += sign


@kernel
def _set_common(absences: Absences, tallies: Tallies, cell: int, classes: int, common: int) -> None:
    a = tallies.owner[cell]
    absences.is_common[cell] = common
    for c in range(classes):
        share = tallies.count[cell, c] / larger(absences.rows[a, c], TINY)
        _add_powers(absences.powers[a, c], share, 1.0 - 2 * common)


@kernel
def learn_absences(
    absences: Absences, tallies: Tallies, row: Row, classes: int, label: int, amount: float
) -> None:
    """Call this after the tallies have learned the row."""
    for b in range(row.bags):
        a = row.bag[b]
        powers = absences.powers[a, label]
        rows = absences.rows[a, label] + amount
        shrink = absences.rows[a, label] / rows
        factor = 1.0
        for k in range(ORDERS):
            factor *= shrink
            powers[k] *= factor
        absences.rows[a, label] = rows
        for j in range(row.bag_start[b], row.bag_start[b + 1]):
            cell = row.word[j]
            if not absences.is_common[cell]:
                count = tallies.count[cell, label]
                _add_powers(powers, (count - amount) / rows, -1.0)
                _add_powers(powers, count / rows, 1.0)
                if count > _COMMON * rows:
                    _set_common(absences, tallies, cell, classes, 1)
                    absences.common[absences.listed] = cell
                    absences.listed += 1
    kept = 0
    for j in range(absences.listed):
        cell = absences.common[j]
        stays = False
        for c in range(classes):
            stays |= 2 * tallies.count[cell, c] > _COMMON * absences.rows[tallies.owner[cell], c]
        if stays:
            absences.common[kept] = cell
            kept += 1
        else:
            _set_common(absences, tallies, cell, classes, 0)
    absences.listed = kept


@kernel
def log_all_absent(absences: Absences, tallies: Tallies, a: int, c: int, alpha: float) -> float:
    """ln P(no word of attribute `a` | class `c`), with `alpha` rows of smoothing either way."""
    rows = absences.rows[a, c]
    total = tallies.distinct[a] * log((rows + alpha) / (rows + 2 * alpha))
    factor = 1.0
    for k in range(ORDERS):
        factor *= rows / (rows + alpha)
        total -= absences.powers[a, c, k] * factor / (k + 1)
    for j in range(absences.listed):
        cell = absences.common[j]
        if tallies.owner[cell] == a:
            total += log((larger(rows - tallies.count[cell, c], 0.0) + alpha) / (rows + alpha))
    return total
