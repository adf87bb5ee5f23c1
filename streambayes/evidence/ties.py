"""A correction for numbers that pile up on their lowest value, as zero-inflated ones do.

A class that has only ever had that value gets a very narrow normal, and so a very high density.
But if a share q of the other rows has the value too, the real odds are at most 1 / q.
"""

from streambayes.engine.arithmetic import larger, log
from streambayes.engine.compiler import inlined, kernel
from streambayes.evidence.component import Component
from streambayes.evidence.densities import NORMAL, Densities, DensityState
from streambayes.evidence.terms import Terms
from streambayes.inputs.row import Row
from streambayes.statistics.coverage import Coverage


@kernel
def discount_ties(terms: Terms, densities: Densities, coverage: Coverage, row: Row) -> None:
    """Lower the normal terms, which follow the prior, to those odds against the overall normal."""
    for j in range(row.numbers):
        a = row.numeric[j]
        x = row.value[j]
        total = densities.total[j]
        if x != coverage.low[a] or densities.overall[j] == 0:
            continue
        overall = (
            -0.5 * (x - densities.centre[j]) * (x - densities.centre[j]) * densities.overall[j]
        )
        for c in range(terms.classes):
            count = densities.count[c, j]
            if count > 0 and densities.squares[c, j] == 0 and densities.mean[c, j] == x:
                q = (coverage.at_low[a] / coverage.uses[a] * total - count) / (total - count)
                if q > 1e-9:
                    terms.evidence[c, 1 + j] -= larger(
                        densities.height[c, j] - overall + log(q), 0.0
                    )


@inlined
def _score(state: DensityState, role: int) -> None:
    if state.row.numbers and state.densities.has_constant:
        discount_ties(state.terms, state.densities, state.coverage, state.row)


TIES = Component(needs=(NORMAL,), score=_score)
