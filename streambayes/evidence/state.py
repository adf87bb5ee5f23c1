"""What every classifier keeps, whatever its recipe, and how it learns a row."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import inlined
from streambayes.engine.fields import Part, Scalar, Use
from streambayes.evidence.terms import Terms
from streambayes.inputs.row import Row
from streambayes.inputs.rows import Rows
from streambayes.inputs.schema import Schema
from streambayes.statistics.absences import Absences, learn_absences
from streambayes.statistics.census import Census, learn_census
from streambayes.statistics.coverage import Coverage, learn_coverage
from streambayes.statistics.moments import Moments, learn_moments, restart_moments
from streambayes.statistics.prior import Prior, learn_prior
from streambayes.statistics.tallies import Tallies, learn_tallies


class State(Block):
    """A component adds its own parts in a subclass, and a recipe inherits from all of those."""

    prior = Part(Prior, stored="prior")
    census = Part(Census, stored="census")
    coverage = Part(Coverage, stored="coverage")
    moments = Part(Moments, stored="moments")
    tallies = Part(Tallies, stored="tallies")
    absences = Part(Absences, stored="absences")

    form = Scalar(int, Use.SETTING)  # of counts and text
    row = Part(Row)
    terms = Part(Terms)

    def cover(self, joint: list[int]) -> None:
        """Learn which attributes lie along the axis "joint", after any change of sizes."""

    def follow(self, schema: Schema) -> None:
        """Take note of the schema's names, after any change to it or to the sizes."""

    def precompute(self, rows: Rows, run_first: Callable[[], None]) -> None:
        """Work ahead, where that is faster, on a table that is only to be predicted."""

    def is_consistent(self) -> bool:
        listed = self.absences.common[: self.absences.listed]
        is_counted = bool(np.all(self.census.rows > 0))
        return (
            super().is_consistent() and is_counted and bool(np.all(self.tallies.owner[listed] >= 0))
        )

    def recount(self) -> None:
        super().recount()
        if self.tallies.once_per_row:
            self.absences.rebuild(self.tallies)


class Step(NamedTuple):
    """One pass over the row in hand. A heavy row may be learned in several."""

    rows: Rows
    row_number: int  # among `rows`
    repeat: int  # 0 for a row's first step
    is_asked: bool  # whether this step answers
    label: int  # the class to learn, or -1
    weight: float
    amount: float  # `weight` in the prior's current unit; 0 until the statistics learn


@inlined
def learn_statistics(state: State, step: Step) -> float:
    """Learn the row in hand. Returns its weight in the prior's current unit."""
    label = step.label
    weight = step.weight
    prior = state.prior
    coverage = state.coverage
    row = state.row
    if step.repeat == 0:
        learn_census(state.census, label)
    amount = learn_prior(prior, label, weight)
    learn_coverage(coverage, prior, row, label, weight)
    for j in range(coverage.restarts):
        restart_moments(state.moments, coverage.restart[j], prior.known)
    learn_moments(state.moments, row, row.value, label, amount)
    learn_tallies(state.tallies, row, label, amount)
    if state.tallies.once_per_row:
        learn_absences(state.absences, state.tallies, row, prior.known, label, amount)
    return amount
