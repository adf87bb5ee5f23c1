"""The compiled loop behind every call of every classifier: read, score, answer, learn."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from streambayes.engine import objects
from streambayes.engine.arithmetic import smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import entry_point, inlined
from streambayes.engine.fields import Part, Scalar, Use
from streambayes.evidence.densities import Densities
from streambayes.evidence.terms import Terms, combine
from streambayes.inputs.row import Row, read_row
from streambayes.inputs.rows import Rows
from streambayes.statistics.absences import Absences, learn_absences
from streambayes.statistics.coverage import Coverage, learn_coverage
from streambayes.statistics.moments import Moments, learn_moments, restart_moments
from streambayes.statistics.prior import LARGEST_UNIT, Prior, learn_prior
from streambayes.statistics.tallies import Tallies, learn_tallies

_MOST_REPEATS = 16  # a row of weight 3 moves the weights as three rows do, up to this many
_LONG_BATCH = 4096


class State(Block):
    """What every classifier keeps. Each adds its own parts in a subclass."""

    prior = Part(Prior)
    coverage = Part(Coverage)
    moments = Part(Moments)
    tallies = Part(Tallies)
    absences = Part(Absences)
    form = Scalar(int, Use.SETTING)  # of counts and text

    row = Part(Row)
    densities = Part(Densities)
    terms = Part(Terms)

    def cover(self, joint: list[int]) -> None:
        """Tell the covariances, if there are any, which attributes they cover."""

    def foresee(self, rows: Rows, run_first: Callable[[], None]) -> None:
        """Work ahead, where that is faster, on a table that is only to be predicted."""

    def is_consistent(self) -> bool:
        """Whether the parts agree wherever a kernel counts on that."""
        prior, absences = self.prior, self.absences
        listed = np.sort(absences.common[: absences.listed])
        return bool(
            prior.known == len(prior.total)
            and 1 <= prior.unit <= LARGEST_UNIT
            and np.array_equal(listed, np.flatnonzero(absences.is_common))
            and np.all(self.tallies.owner[listed] >= 0)
        )

    def recount(self) -> None:
        super().recount()
        if self.tallies.once_per_row:
            self.absences.rebuild(self.tallies)


@inlined
def keep_weights(state: State, label: int, weight: float) -> None:
    """For a classifier whose weights are all 1."""


@inlined
def nothing_more(state: State, label: int, weight: float, amount: float) -> None:
    """For a classifier that needs only the statistics of `State`."""


@inlined
def nothing_deferred(state: State, fully: bool) -> None:
    """For a classifier whose statistics are always up to date."""


class Recipe(NamedTuple):
    """The kernels that make one classifier."""

    state: type[State]
    score: Callable[[Any], None]
    """Fills `state.terms` with evidence and weights for `state.row`."""
    reweigh: Callable[[Any, int, float], None] = keep_weights
    """Learns weights from the scored row, given its label and weight."""
    learn: Callable[[Any, int, float, float], None] = nothing_more
    """Learns the statistics that `State` lacks, from the label, the weight and that in units."""
    settle: Callable[[Any, bool], None] = nothing_deferred
    """Adds the deferred statistics that are due or, if told to, all."""


def compile_loop(recipe: Recipe) -> Callable[[int, int, Any, Any], int]:
    """Returns `run(state.address, rows.address, classes, answer)`.

    That gives 0, or the next row if it stopped there because `prior.unit` must be deflated.
    Unless None, `answer` is a dict to fill for the one row, and `classes` a list of its keys.
    """
    _, score, reweigh, learn, settle = recipe
    learns_weights = reweigh is not keep_weights

    def run(state: State, rows: Rows, classes: object, answer: object) -> int:
        prior, coverage, row, terms = state.prior, state.coverage, state.row, state.terms
        low, cell_uses = coverage.low, coverage.cell_uses
        thread = objects.release_gil() if rows.count >= _LONG_BATCH else 0
        stopped = 0
        for i in range(rows.done, rows.count):
            label, weight, asked = rows.labels[i], rows.weights[i], rows.asked[i] != 0
            repeats = 1
            if learns_weights and label >= 0:
                repeats = math.ceil(smaller(weight, _MOST_REPEATS))
                weight /= repeats
            for repeat in range(repeats):
                scoring = asked or (learns_weights and label >= 0)
                same = read_row(row, rows, i, low, cell_uses, not scoring)
                terms.is_current &= same
                if scoring and not terms.is_current:
                    terms.classes, terms.best, terms.is_current = prior.known, -1, 1
                    row.is_measured = rows.is_measured
                    for c in range(prior.known if rows.is_measured else 0):
                        row.distance[c] = rows.distances[i, c]
                    if prior.known:
                        settle(state, False)
                        score(state)
                        combine(terms)
                if asked:
                    rows.known[i], rows.best[i], asked = prior.known, terms.best, False
                    for c in range(prior.known if rows.answers else 0):
                        rows.probabilities[i, c] = terms.probability[c]
                if label < 0:
                    break
                reweigh(state, label, weight)
                if row.has_novelty:
                    read_row(row, rows, i, low, cell_uses, scoring)
                amount = learn_prior(prior, label, weight)
                learn_coverage(coverage, prior, row, label, weight)
                for j in range(coverage.restarts):
                    restart_moments(state.moments, coverage.restart[j], prior.known)
                learn_moments(state.moments, row, row.value, label, amount)
                learn_tallies(state.tallies, row, label, amount)
                if state.tallies.once_per_row:
                    learn_absences(state.absences, state.tallies, row, prior.known, label, amount)
                learn(state, label, weight, amount)
                terms.is_current = 0
                if prior.unit > LARGEST_UNIT * LARGEST_UNIT:  # more repeats would overflow
                    prior.total[label] += weight * (repeats - 1 - repeat)
                    break
            if prior.unit > LARGEST_UNIT:
                stopped = i + 1
                break
        settle(state, rows.settle != 0)
        if thread:
            objects.acquire_gil(thread)
        keys, filled = objects.id_of(classes), objects.id_of(answer)
        for c in range(prior.known if filled else 0):
            probability = objects.new_float(terms.probability[c])
            objects.set_dict_item(filled, objects.list_item(keys, c), probability)
            objects.let_go(probability)
        return stopped

    return entry_point(run, recipe.state, Rows, object, object)
