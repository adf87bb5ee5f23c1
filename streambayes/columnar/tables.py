"""Chooses the tables that can go a column at a time, and leaves the rest to the loop."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.columnar.chunk import Chunk
from streambayes.columnar.learning import learn_chunks
from streambayes.columnar.predicting import predict_chunks
from streambayes.engine.compiler import entry_point
from streambayes.evidence.densities import Densities
from streambayes.evidence.terms import Terms
from streambayes.inputs.codes import NUMBER, tag_of
from streambayes.inputs.rows import Rows, Steps

if TYPE_CHECKING:
    from streambayes.classifiers.core import Core

_LONG_TABLE = 2048  # rows
_WIDEST_LEARNED = 32  # columns; the loop's vectors run along a row, and are full from here on
_FIRST_STRETCH = 64  # rows for the loop, doubled each time that they were not enough
_compiled: Any = functools.cache(entry_point)


def run_by_columns(core: "Core", rows: Rows) -> bool:
    """Run the rows, if they are a long table of numbers that is only predicted or only learned."""
    todo = slice(rows.done, rows.count)
    if not (rows.is_table and rows.width and todo.stop - todo.start >= _LONG_TABLE):
        return False
    if np.any(tag_of(rows.codes) != NUMBER):
        return False
    if rows.asked[todo].all():
        return rows.labels[todo].max() < 0 and _predict(core, rows)
    if rows.asked[todo].any() or rows.width > _WIDEST_LEARNED:
        return False
    if core.recipe.learns_more or core.state.prior.rate:
        return False
    _learn(core, rows)
    return True


def _predict(core: "Core", rows: Rows) -> bool:
    state = core.state
    if not state.prior.known:
        return False
    probe = Rows.table(rows.codes.tolist(), np.zeros((1, rows.width)))
    core.run_to_end(probe.follow(Steps.asking(1, 0), 0).address)
    if state.row.numbers < rows.width or state.densities.has_constant:
        return False
    chunk = Chunk(rows.width, state.prior.known, is_scored=True)
    predict = _compiled(predict_chunks, Chunk, Rows, Densities, Terms)
    predict(chunk.address, rows.address, state.densities.address, state.terms.address)
    return True


def _learn(core: "Core", rows: Rows) -> None:
    chunk = Chunk(rows.width, len(core.schema.classes), is_scored=False)
    learn = _compiled(learn_chunks, Chunk, Rows, type(core.state))
    count = rows.count
    stretch = _FIRST_STRETCH
    while (reached := learn(chunk.address, rows.address, core.address)) < count:
        stretch = 2 * stretch if reached == rows.done else _FIRST_STRETCH
        rows.done = reached
        rows.count = min(reached + stretch, count)
        core.run_to_end(rows.address)
        rows.done = rows.count
        rows.count = count
