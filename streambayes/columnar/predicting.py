"""Predicts a table of numbers from the densities and weights that the loop left for one row."""

import math

from streambayes.columnar.chunk import Chunk
from streambayes.engine.arithmetic import exp_of_negative, smaller
from streambayes.engine.compiler import kernel
from streambayes.engine.threads import let_threads_run, resume
from streambayes.evidence.densities import Densities, log_normal
from streambayes.evidence.terms import TIE, Terms
from streambayes.inputs.rows import Rows
from streambayes.inputs.values import LARGEST


@kernel
def _gather(chunk: Chunk, rows: Rows, first: int, n: int) -> None:
    values = rows.values
    step = rows.step
    for j in range(rows.width):
        column = chunk.column[j]
        start = first * step + rows.places[j]
        for r in range(n):
            column[r] = values[start + r * step]


@kernel
def _score(chunk: Chunk, densities: Densities, terms: Terms, n: int) -> None:
    """Term 0 is the prior, and term 1 + j that of column j."""
    for c in range(terms.classes):
        score = chunk.score[c]
        prior = terms.weight[0] * terms.evidence[c, 0]
        for r in range(n):
            score[r] = prior
        for j in range(densities.n):
            x = chunk.column[j]
            mean = densities.mean[c, j]
            precision = densities.precision[c, j]
            height = densities.height[c, j]
            weight = terms.weight[1 + j]
            for r in range(n):
                term = weight * log_normal(x[r], mean, precision, height)
                score[r] += term if abs(x[r]) <= LARGEST else 0.0


@kernel
def _answer(chunk: Chunk, rows: Rows, classes: int, first: int, n: int) -> None:
    """The softmax of each row's scores, as `combine` gives it."""
    top = chunk.by_row
    total = chunk.other_by_row
    best = chunk.row_number
    for r in range(n):
        top[r] = -math.inf
        total[r] = 0.0
        best[r] = 0
    for c in range(classes):
        score = chunk.score[c]
        for r in range(n):
            wins = score[r] > top[r] + TIE
            best[r] = c if wins else best[r]
            top[r] = score[r] if wins else top[r]
    for c in range(classes):
        score = chunk.score[c]
        for r in range(n):
            score[r] = exp_of_negative(smaller(score[r] - top[r], 0.0))
            total[r] += score[r]
    probabilities = rows.probabilities
    for c in range(classes):
        score = chunk.score[c]
        for r in range(n):
            score[r] /= total[r]
        for r in range(n):
            probabilities[first + r, c] = score[r]
    known = rows.known
    chosen = rows.best
    for r in range(n):
        known[first + r] = classes
        chosen[first + r] = best[r]


def predict_chunks(chunk: Chunk, rows: Rows, densities: Densities, terms: Terms) -> int:
    """Answer the rows from `rows.done` on. An entry point."""
    thread = let_threads_run(True)
    for first in range(rows.done, rows.count, chunk.size):
        n = smaller(chunk.size, rows.count - first)
        _gather(chunk, rows, first, n)
        _score(chunk, densities, terms, n)
        _answer(chunk, rows, terms.classes, first, n)
    resume(thread)
    return rows.count
