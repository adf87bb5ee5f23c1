"""A model's schema and state, kept in step: growing, thinning, merging and running rows.

An exception can come at any line, from Ctrl-C or from a lack of memory. So `is_sound` is false
while anything changes, and new arrays are all allocated before any takes its place. The next call
after an exception finishes a switch that was begun, and drops what was numbered but not learned.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from streambayes import limits
from streambayes.classifiers import pruning
from streambayes.classifiers.recipe import Recipe
from streambayes.columnar.tables import run_by_columns
from streambayes.engine import storing
from streambayes.engine.fields import Sizes, Vector
from streambayes.engine.resizing import Change, Moves, apply, deflated, resized
from streambayes.inputs.buffer import OneRow
from streambayes.inputs.encoder import Encoder
from streambayes.inputs.kinds import Kinds
from streambayes.inputs.reader import MOST_WORDS
from streambayes.inputs.rows import Rows, Steps
from streambayes.inputs.schema import COUNTS, LEADING, Schema
from streambayes.model_file import Contents
from streambayes.statistics.census import DROPPED
from streambayes.statistics.prior import LARGEST_UNIT

_MANY_CLASSES = 32
_LONG_TABLE = 256  # rows, from which components may work ahead


def _read_nothing(*_: Any) -> int:
    return 0


class Core:
    """`axes` gives the sizes that follow from the classifier's arguments. Not thread-safe."""

    def __init__(
        self, recipe: Recipe, state: Any, kinds: Kinds, axes: Sizes, most_joint: int
    ) -> None:
        self.recipe = recipe
        self.state = state
        self.axes = {"roles": len(recipe.roles), **axes}
        self.schema = Schema(most_joint)
        self.encoder = Encoder(self.schema, kinds, bool(state.tallies.once_per_row))
        self.one_row = OneRow()
        self.is_sound = True
        self.needs_reviews = False  # of stray classes
        self._room: dict[str, int] = {}  # the arrays' sizes along the schema's axes
        self._pending: list[Change] = []
        self.discarded: list[Any] = []  # large dicts, freed one a call so that none pauses long
        self._covered = 0
        self._extents = state.extents()

        # These save the one-row calls a look-up each. Until `prepare`, they read no row.
        self.address: int = state.address
        self.reader: int = self.encoder.reader.address
        self.read: Callable[..., int] = _read_nothing
        self.loop: Any = None
        self._fit(self.schema)

    def repair(self) -> None:
        """Make the model consistent, if an exception stopped the last change."""
        if self.is_sound:
            return
        apply(self._pending)
        self.one_row = OneRow()
        coverage = self.state.coverage
        classes = self.state.prior.known
        schema, moves = self.schema.learned(classes, coverage.uses, coverage.cell_uses)
        schema.widest = min(schema.widest, self._room["width"] - 2)
        self.adopt(schema, moves)
        self.is_sound = True

    def prepare(self) -> None:
        """Be ready to run rows."""
        if not self.is_sound:
            self.repair()
        if self.read is _read_nothing:
            self.loop = self.recipe.loop
            self.read = self.encoder.read

    def begin_learning(self) -> None:
        """Call this before the schema can change, and `end_learning` once the rows have run."""
        self.prepare()
        self.is_sound = False
        if self.discarded:
            self.discarded.pop()

    def end_learning(self) -> None:
        if self.schema.full:
            pruning.thin(self)
        self.is_sound = True

    def learn_pending(self, label: int) -> None:
        """Learn the one row that the reader has just taken, but for its pending values."""
        row = self.one_row
        self.is_sound = False
        self.encoder.resolve(row, (True,), 0)
        if self.schema.grown:
            self.make_room()
        row.label[0] = label
        self.run_to_end(row.address)
        self.end_learning()

    def sizes(self, schema: Schema | None = None) -> dict[str, int]:
        """The size of each axis, without spare room."""
        return (schema or self.schema).sizes() | self.axes | self.state.extents()

    def bytes_for_each(self, axis: str, schema: Schema | None = None) -> int:
        """What one more class or cell would add to the state."""
        schema = schema or self.schema
        return self.recipe.bytes_for_each(axis, schema.sizes() | self.axes | self._extents)

    def _room_for(self, schema: Schema, room: Sizes, words: int) -> dict[str, int]:
        """Room for `schema`, growing from `room`. Large tables get little to spare."""
        schema.afford(limits.MOST_TABLE_BYTES // self.bytes_for_each("cells", schema))
        needed = schema.sizes() | {"words": max(words, MOST_WORDS if schema.bags else 0)}
        needed["classes"] = max(needed["classes"], 2)
        grown = _grown(room, needed)
        grown["cells"] = max(needed["cells"], min(grown["cells"], 9 * schema.most_cells // 8))
        return grown

    def make_room(self, words: int = 0) -> None:
        """Grow the arrays to fit the schema, and a row of so many `words`."""
        if not self.schema.grown and words <= self._room["words"]:
            return
        room = self._room_for(self.schema, self._room, words)
        if room != self._room:
            self._resize(self.schema, room)
        elif self.schema.grown:
            self.state.follow(self.schema)
            if self._covered != len(self.schema.joint):
                self._cover()
        self.schema.grown = False

    def _resize(
        self, schema: Schema, room: dict[str, int], moves: Moves | None = None, *more: Change
    ) -> None:
        terms = self.recipe.most_terms(room["attributes"])
        self._extents = self.state.extents()
        sizes = room | self.axes | self._extents | {"terms": terms}
        changes = resized(self.state, sizes, moves)
        self._switch([*changes, *more, (Core._take, self, (schema, room))])

    def _take(self, fitted: tuple[Schema, dict[str, int]]) -> None:
        schema, self._room = fitted
        schema.cell_room = self._room["cells"]
        self.schema = schema
        self.state.follow(schema)
        self._cover()

    def _cover(self) -> None:
        self.state.cover(self.schema.joint)
        self._covered = len(self.schema.joint)

    def _switch(self, changes: list[Change]) -> None:
        was_sound = self.is_sound
        self.is_sound = False
        self._pending = changes
        apply(changes)
        self._pending = []
        self.is_sound = was_sound

    def _fit(self, schema: Schema, moves: Moves | None = None, *more: Change) -> None:
        """Go over to `schema`, and start afresh on spare room and derived values."""
        self._resize(schema, self._room_for(schema, {}, 0), moves, *more)
        schema.grown = False
        self.encoder.switch(schema)
        self.needs_reviews = bool(schema.classes) and self.state.census.needs_reviews()

    def adopt(self, schema: Schema, moves: Moves | None = None, **dropped: int) -> None:
        """Go over to a schema of other entries, counting those that are `dropped`."""
        self._fit(schema, moves, self._counting(**dropped))
        self.state.recount()

    def _counting(self, **dropped: int) -> Change:
        census = self.state.census
        counts = census.dropped + np.array([dropped.get(what, 0) for what in DROPPED])
        return type(census).fields["dropped"].__set__, census, counts

    def drop_classes(self, numbers: Vector) -> None:
        """Forget these classes. Attributes and cells keep their numbers."""
        self.flush()
        kept = np.delete(np.arange(len(self.schema.classes)), numbers)
        move = np.full(len(self.schema.classes), -1)
        move[kept] = np.arange(len(kept))
        prior = self.state.prior
        self._resize(
            self.schema,
            self._room | {"classes": max(len(kept), 2)},
            {"classes": move},
            (Schema.set_classes, self.schema, [self.schema.classes[c] for c in kept]),
            (type(prior).fields["known"].__set__, prior, len(kept)),
            self._counting(classes=len(numbers)),
        )
        self.state.recount()
        self.schema.afford(limits.MOST_TABLE_BYTES // self.bytes_for_each("cells"))

    def age(self, labels: int) -> None:
        """Move the clocks of forgetting and of the census on by so many labels."""
        self.begin_learning()
        prior = self.state.prior
        if prior.rate:
            self.flush()
            prior.unit = math.exp(min(labels * prior.rate, math.log(LARGEST_UNIT)))
            self._deflate()
        self.state.census.clock += labels
        pruning.review(self)
        self.is_sound = True

    def run(self, rows: Rows) -> None:
        """Run a batch of encoded rows."""
        self.make_room(rows.longest())
        if self.recipe.is_naive and run_by_columns(self, rows):
            return
        if rows.is_table and rows.count > _LONG_TABLE and rows.labels.max() < 0:
            self.state.precompute(rows, lambda: self._run_first(rows))
        self.run_to_end(rows.address)

    def _run_first(self, rows: Rows) -> None:
        count = rows.count
        rows.count = 1
        self.run_to_end(rows.address)
        rows.count = count

    def run_to_end(self, rows: int, answer: dict[Any, float] | None = None) -> None:
        """Run the rows at this address, doing what the loop stops for on the way."""
        while self.loop(self.address, rows, self.schema.classes, answer):
            if self.state.prior.unit > LARGEST_UNIT:
                self._deflate()
            else:
                self._resize(self.schema, self._room)

    def _deflate(self) -> None:
        """Return to a unit of weight of 1."""
        self._switch(deflated(self.state, self.state.prior.unit))

    def flush(self) -> None:
        """Bring deferred statistics up to date, in a unit of weight of 1."""
        self.loop = self.recipe.loop
        self.run(Rows.table([], np.empty((0, 0)), flush=1).follow(Steps.asking(0, 0), 0))
        self._deflate()

    def absorb(self, others: Sequence["Core"]) -> None:
        """Merge `others` into this one. It spoils them, and an exception spoils this one too."""
        cores = [self, *others]
        schema = Schema(self.schema.most_joint)
        moves = [schema.adopt(core.schema, range(len(core.schema.attributes))) for core in cores]
        for core in cores:
            core.flush()
        sizes = self.sizes(schema) | {"words": 0, "terms": 0}
        for axis in self.state.extents():
            sizes[axis] = max(core.state.extents()[axis] for core in cores)
        for core, move in zip(cores, moves, strict=True):
            apply(resized(core.state, sizes, move))
        self.state.absorb([core.state for core in others])
        schema.resolve_kinds(self.state.coverage.uses, self.state.coverage.cell_uses)
        self.adopt(schema)
        pruning.shed_classes(self)
        self.end_learning()

    def can_hold(self, other: "Core") -> bool:
        """Whether what `other` has learned means the same under this one's arguments."""
        kinds = self.encoder.kinds
        theirs = other.encoder.kinds
        names = [*other.schema.by_name, *other.schema.attributes[COUNTS].cells]
        return (
            self.recipe is other.recipe
            and self.encoder.once_per_row == other.encoder.once_per_row
            and all(kinds.of(name) == theirs.of(name) for name in names)
        )

    def export(self) -> tuple[dict[str, Any], dict[str, Vector]]:
        """The description and the arrays of a model file. The arrays are views of the state."""
        self.repair()
        if self.state.extents() != self._extents:  # as asked for in the last step
            self._resize(self.schema, self._room)
        description = {"schema": self.schema.to_data(), "roles": self.recipe.roles}
        return description, storing.export(self.state, self.sizes())

    def restore(self, contents: Contents) -> None:
        """Take over a file's contents. Only for a new core, which an exception spoils."""
        roles = contents.description["roles"]
        self.schema.restore(contents.description["schema"])
        sizes = self.sizes() | {"roles": len(roles)}
        storing.restore(self.state, contents.arrays, sizes, contents.defaults)
        if not self.state.is_consistent():
            raise ValueError("its parts do not agree")
        numbers = {role: number for number, role in enumerate(self.recipe.roles)}
        moves = {"roles": np.array([numbers.get(role, -1) for role in roles], int)}
        self._fit(self.schema, moves)


def _grown(room: Sizes, needed: Sizes) -> dict[str, int]:
    """Room for `needed`. An axis that is too short doubles, or adds a quarter of many classes."""
    grown = dict(room)
    for axis, size in needed.items():
        if size > room.get(axis, -1):
            factor = 1.25 if axis == "classes" and size > _MANY_CLASSES else 2
            grown[axis] = max(size, int(factor * room.get(axis, 0)))
    grown["leading"] = min(grown["attributes"], LEADING)
    grown["joint"] = -(-grown["joint"] // 4) * 4  # the kernels take four rows at a time
    return grown
