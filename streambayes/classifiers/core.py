"""A model's schema and state, kept in step: growing, thinning, merging and running batches."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from streambayes.classifiers.loop import Recipe, compile_loop
from streambayes.engine.fields import Sizes, Vector
from streambayes.inputs.dicts import MOST_WORDS
from streambayes.inputs.encoder import Encoder
from streambayes.inputs.kinds import Kinds
from streambayes.inputs.rows import Rows, Steps
from streambayes.inputs.schema import LEADING, Schema

_FORESEEN = 256
_compiled: Any = functools.cache(compile_loop)


class Core:
    """`axes` gives the sizes that follow from the classifier's arguments. Not thread-safe."""

    def __init__(
        self, recipe: Recipe, state: Any, kinds: Kinds, axes: Sizes, most_joint: int
    ) -> None:
        self.recipe, self.state, self.axes = recipe, state, axes
        self.schema = Schema(most_joint)
        self.encoder = Encoder(self.schema, kinds, bool(state.tallies.once_per_row))
        self.room: dict[str, int] = {"words": MOST_WORDS}
        self._covered = 0

    @functools.cached_property
    def kernel(self) -> Callable[..., int]:
        return _compiled(self.recipe)

    def sizes(self, schema: Schema | None = None) -> dict[str, int]:
        return (schema or self.schema).sizes() | dict(self.axes)

    def make_room(self, words: int = 0) -> bool:
        """Grow the arrays to fit the schema and so many `words`. False if nothing was new."""
        if not self.schema.grown and words <= self.room["words"]:
            return False
        self.schema.grown = False
        needed = self.schema.sizes() | {"words": words}
        short = {axis: size for axis, size in needed.items() if size > self.room.get(axis, -1)}
        if short:
            self.room |= {axis: max(n, 2 * self.room.get(axis, 0)) for axis, n in short.items()}
            self.room["classes"] = max(self.room["classes"], 2)
            self.room["leading"] = min(self.room["attributes"], LEADING)
            self.room["joint"] = -(-self.room["joint"] // 4) * 4
            self.schema.cell_room = self.room["cells"]
            self._allocate()
        if short or self._covered != len(self.schema.joint):
            self._covered = len(self.schema.joint)
            self.state.cover(self.schema.joint)
        return True

    def _allocate(self) -> None:
        terms = self.axes["roles"] * self.room["attributes"] + self.room["width"]
        self.state.resize(self.room | dict(self.axes) | {"terms": terms})

    def refit(self) -> None:
        """Start afresh on spare room and derived values, after the state was replaced."""
        self.room, self.schema.grown = {"words": MOST_WORDS}, True
        self.make_room()

    def run(self, rows: Rows) -> None:
        self.make_room(rows.longest() if self.encoder.kinds.has_words else 0)
        if rows.is_table and rows.count > _FORESEEN and rows.labels.max() < 0:
            self.state.foresee(rows, lambda: self._run_first(rows))
        while stopped := self.kernel(self.state.address, rows.address, None, None):
            rows.done = stopped
            self.deflate()
        self.thin()

    def _run_first(self, rows: Rows) -> None:
        count, rows.count = rows.count, 1
        self.kernel(self.state.address, rows.address, None, None)
        rows.count = count

    def deflate(self) -> None:
        """Return to a unit of weight of 1."""
        self.state.deflate(self.state.prior.unit)
        self._allocate()

    def settle(self) -> None:
        """Bring deferred statistics up to date, in a unit of weight of 1."""
        self.run(Rows.table([], np.empty((0, 0)), settle=1).follow(Steps.asking(0, 0), 0))
        self.deflate()

    def thin(self) -> bool:
        """Drop the rarest attributes and cells, if a limit was passed."""
        if not self.schema.full:
            return False
        coverage = self.state.coverage
        schema, moves = self.schema.thinned(coverage.uses, coverage.cell_uses)
        self.state.renumber(moves, self.sizes(schema))
        self._replace(schema)
        return True

    def _replace(self, schema: Schema) -> None:
        self.schema = schema
        self.encoder.switch(schema)
        self.refit()
        self.state.recount()

    def absorb(self, others: Sequence["Core"]) -> None:
        """Merge `others`, which are spoiled, into this one."""
        schema, cores = Schema(self.schema.most_joint), [self, *others]
        moves = [schema.adopt(core.schema, range(len(core.schema.attributes))) for core in cores]
        for core, move in zip(cores, moves, strict=True):
            core.settle()
            core.state.renumber(move, self.sizes(schema))
        self.state.absorb([core.state for core in others])
        schema.settle_kinds(self.state.coverage.uses, self.state.coverage.cell_uses)
        self._replace(schema)
        self.thin()

    def export(self) -> tuple[dict[str, Any], dict[str, Vector]]:
        return self.schema.to_data(), self.state.state(self.sizes())

    def restore(self, schema: dict[str, Any], arrays: dict[str, Vector]) -> None:
        self.schema.restore(schema)
        self.state.restore(arrays, self.sizes())
        self.encoder.switch(self.schema)
        if not self.state.is_consistent():
            raise ValueError("its parts do not agree")
        self.refit()
