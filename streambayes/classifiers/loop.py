"""The compiled loop behind every call of every classifier: read, score, answer, learn."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from streambayes.engine import objects
from streambayes.engine.arithmetic import smaller
from streambayes.engine.compiler import entry_point, inlined
from streambayes.engine.pointers import asks_for_room
from streambayes.engine.threads import let_threads_run, resume
from streambayes.evidence.component import Hook
from streambayes.evidence.state import State, Step, learn_statistics
from streambayes.evidence.terms import combine, start_terms
from streambayes.inputs.row import read_row
from streambayes.inputs.rows import UNLESS_LABELLED, Rows
from streambayes.statistics.prior import LARGEST_UNIT

_MOST_REPEATS = 16  # a row of weight 3 moves the weights as three rows do, up to this many
_LONG_BATCH = 4096  # rows, from which other threads may run meanwhile
_NOTICE = "Compiling a classifier's kernels. This is needed once, and takes some seconds."


class Kernels(NamedTuple):
    """For each hook of `Component`, one kernel that runs it for a whole recipe."""

    plan: Hook
    score: Callable[[Any, None], None]
    reserve: Hook
    answer: Hook
    reweigh: Hook
    learn: Hook
    flush: Callable[[Any, bool], None]
    learns_weights: bool


@inlined
def _needs_python(state: State) -> bool:
    """Whether arrays must be resized or deflated before the next step."""
    return asks_for_room(state) | (state.prior.unit > LARGEST_UNIT)


@inlined
def _take_row(state: State, rows: Rows, i: int, keep_novel: bool) -> None:
    coverage = state.coverage
    is_same = read_row(state.row, rows, i, coverage.low, coverage.cell_uses, keep_novel)
    state.terms.is_current &= is_same


@inlined
def _begin_scoring(state: State, rows: Rows, i: int) -> None:
    terms = state.terms
    terms.classes = state.prior.known
    terms.best = -1
    terms.is_current = 1
    state.row.is_measured = rows.is_measured
    for c in range(terms.classes if rows.is_measured else 0):
        state.row.distance[c] = rows.distances[i, c]


@inlined
def _write_answer(state: State, rows: Rows, i: int) -> None:
    terms = state.terms
    rows.known[i] = terms.classes
    rows.best[i] = terms.best
    for c in range(terms.classes if rows.answers else 0):
        rows.probabilities[i, c] = terms.probability[c]


@inlined
def _fill_dict(state: State, classes: int, answer: int) -> None:
    for c in range(state.prior.known):
        probability = objects.new_float(state.terms.probability[c])
        objects.set_dict_item(answer, objects.list_item(classes, c), probability)
        objects.let_go(probability)


def _row_runner(kernels: Kernels) -> Any:
    plan, score, reserve, answer, reweigh, learn, flush, learns_weights = kernels

    @inlined
    def score_row(state: State, rows: Rows, i: int) -> None:
        _begin_scoring(state, rows, i)
        if state.prior.known:
            flush(state, False)
            start_terms(state.terms, state.prior)
            score(state, None)
            combine(state.terms)

    @inlined
    def learn_row(state: State, step: Step) -> None:
        reweigh(state, step)
        if state.row.has_novelty:  # what was never learned is left out of a row to be scored
            _take_row(state, step.rows, step.row_number, True)
        amount = learn_statistics(state, step)
        rows, i, repeat, is_asked, label, weight, _ = step
        learn(state, Step(rows, i, repeat, is_asked, label, weight, amount))
        state.terms.is_current = 0

    @inlined
    def run_row(state: State, rows: Rows, i: int, first_repeat: int) -> int:
        """Returns -1, or the repeat before which it stopped."""
        label = int(rows.labels[i])
        weight = rows.weights[i]
        wants_answer = rows.asked[i] != 0 and not (rows.asked[i] == UNLESS_LABELLED and label >= 0)
        moves_weights = learns_weights and label >= 0
        repeats = 1
        if moves_weights:
            repeats = math.ceil(smaller(weight, _MOST_REPEATS))
            weight /= repeats
        stopped = -1
        for repeat in range(first_repeat, repeats):
            if _needs_python(state):
                stopped = repeat
                break
            is_asked = wants_answer and repeat == 0
            step = Step(rows, i, repeat, is_asked, label, weight, 0.0)
            is_scored = is_asked or moves_weights
            _take_row(state, rows, i, not is_scored)
            plan(state, step)
            if is_scored and not state.terms.is_current:
                score_row(state, rows, i)
            reserve(state, step)
            if asks_for_room(state):
                stopped = repeat
                break
            if is_asked:
                _write_answer(state, rows, i)
                answer(state, step)
            if label >= 0:
                learn_row(state, step)
        return stopped

    return run_row


def compile_loop(state_type: type[State], kernels: Kernels) -> Callable[[int, int, Any, Any], int]:
    """Returns `run(state.address, rows.address, classes, answer)`.

    That gives 0 at the end. It gives 1 if Python must first resize or deflate the arrays, and then
    goes on from the same step when called again. Unless None, `answer` is a dict to fill for the
    one row, and `classes` a list of its keys.
    """
    run_row = _row_runner(kernels)
    flush = kernels.flush

    def run(state: State, rows: Rows, classes: object, answer: object) -> int:
        thread = let_threads_run(rows.count - rows.done >= _LONG_BATCH)
        i = rows.done
        repeat = rows.repeat
        while i < rows.count:
            repeat = run_row(state, rows, i, repeat)
            if repeat >= 0:
                break
            repeat = 0
            i += 1
        is_stopped = i < rows.count
        rows.done = i if is_stopped else 0
        rows.repeat = repeat
        if not is_stopped:
            flush(state, rows.flush != 0)
        resume(thread)
        if objects.id_of(answer) and not is_stopped:
            _fill_dict(state, objects.id_of(classes), objects.id_of(answer))
        return int(is_stopped)

    return entry_point(run, state_type, Rows, object, object, notice=_NOTICE)
