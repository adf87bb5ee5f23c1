"""A model's schema and state, kept in step: growing, repairing and running rows.

An exception can come at any line, from Ctrl-C or from a lack of memory. So `is_sound` is false
while anything changes, and new arrays are all allocated before any takes its place. The next call
after an exception finishes a switch that was begun, and drops what was numbered but not learned.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from streambayes import limits
from streambayes.classifiers import pruning
from streambayes.classifiers.recipe import Recipe
from streambayes.classifiers.room import room_for
from streambayes.classifiers.shortcut import ROUTE, compiled_shortcut, new_shortcut
from streambayes.columnar.tables import run_by_columns
from streambayes.engine.fields import Sizes
from streambayes.engine.resizing import Change, Moves, apply, deflated, resized
from streambayes.inputs.buffer import OneRow
from streambayes.inputs.encoder import Encoder
from streambayes.inputs.kinds import Kinds
from streambayes.inputs.rows import Rows, Steps
from streambayes.inputs.schema import Schema
from streambayes.statistics.census import DROPPED
from streambayes.statistics.prior import LARGEST_UNIT

_NO_CLASSES: dict[Any, int] = {}
_LONG_TABLE = 256  # rows, from which components may work ahead


def _decline(*_: Any) -> int:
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
        self.needs_reviews = False  # of stray classes
        self.room: dict[str, int] = {}  # the arrays' sizes along the schema's axes
        self._pending: list[Change] = []
        self.discarded: list[Any] = []  # large dicts, freed one a call so that none pauses long
        self._covered = 0
        self._extents = state.extents()

        # These save the one-row calls a look-up each. Until `prepare`, they read no row.
        self.address: int = state.address
        self.reader: int = self.encoder.reader.address
        self.read: Callable[..., int] = _decline
        self.loop: Any = None
        self.take_shortcut: Callable[..., int] = _decline
        self.shortcut = new_shortcut()
        self.is_sound = True
        self.fit(self.schema)

    @property
    def is_sound(self) -> bool:
        """Whether no change is under way, or was left half done. Only then has it a shortcut."""
        return self.shortcut[ROUTE] is not None

    @is_sound.setter
    def is_sound(self, is_sound: bool) -> None:
        if not is_sound:
            self.shortcut[ROUTE] = None
            return
        schema = self.schema
        is_routine = not (self.needs_reviews or schema.bags)  # most texts bring a new word
        self.shortcut[ROUTE] = (
            self.read,
            self.reader,
            self.loop,
            self.address,
            self.one_row.address,
            schema.classes,
            schema.class_numbers if is_routine else _NO_CLASSES,
        )

    def repair(self) -> None:
        """Make the model consistent, if an exception stopped the last change."""
        if self.is_sound:
            return
        apply(self._pending)
        self.one_row = OneRow()
        coverage = self.state.coverage
        classes = self.state.prior.known
        schema, moves = self.schema.learned(classes, coverage.uses, coverage.cell_uses)
        schema.widest = min(schema.widest, self.room["width"] - 2)
        self.adopt(schema, moves)
        self.end_learning()  # a thinning may be owed, which a saved model would not know of

    def prepare(self) -> None:
        """Be ready to run rows."""
        if not self.is_sound:
            self.repair()
        if self.read is _decline:
            self.loop = self.recipe.loop
            self.take_shortcut = compiled_shortcut()
            self.read = self.encoder.read
            self.is_sound = True

    def begin_learning(self) -> None:
        """Call this before the schema can change, and `end_learning` once the rows have run."""
        self.prepare()
        self.is_sound = False
        if self.discarded:
            self.discarded.pop()

    def end_learning(self) -> None:
        if self.schema.needs_pause:
            pruning.tidy(self)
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

    def afford(self, schema: Schema) -> None:
        """Tell `schema` how many cells there are bytes for, with the classes that it has."""
        schema.afford(limits.MOST_TABLE_BYTES // self.bytes_for_each("cells", schema))

    def make_room(self, words: int = 0) -> None:
        """Grow the arrays to fit the schema, and a row of so many `words`."""
        if not self.schema.grown and words <= self.room["words"]:
            return
        self.afford(self.schema)
        room = room_for(self.schema, self.room, words)
        if room != self.room:
            self.resize(self.schema, room)
        elif self.schema.grown:
            self.state.follow(self.schema)
            if self._covered != len(self.schema.joint):
                self._cover()
        self.schema.grown = False

    def resize(
        self, schema: Schema, room: dict[str, int], moves: Moves | None = None, *more: Change
    ) -> None:
        """Switch to `schema`, to arrays of this `room`, and make `more` changes, all or none."""
        terms = self.recipe.most_terms(room["attributes"])
        sizes = room | self.axes | self.state.extents() | {"terms": terms}
        changes = resized(self.state, sizes, moves)
        self._switch([*changes, *more, (Core._take, self, (schema, room))])

    def _take(self, fitted: tuple[Schema, dict[str, int]]) -> None:
        schema, self.room = fitted
        schema.cell_room = self.room["cells"]
        self.schema = schema
        self._extents = self.state.extents()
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

    def fit(self, schema: Schema, moves: Moves | None = None, *more: Change) -> None:
        """Go over to `schema`, and start afresh on spare room and derived values."""
        self.afford(schema)
        self.resize(schema, room_for(schema, {}, 0), moves, *more)
        schema.grown = False
        self.encoder.switch(schema)
        self.needs_reviews = bool(schema.classes) and self.state.census.needs_reviews()
        self.is_sound = self.is_sound  # which brings the shortcut up to date

    def adopt(self, schema: Schema, moves: Moves | None = None, **dropped: int) -> None:
        """Go over to a schema of other entries, counting those that are `dropped`."""
        self.fit(schema, moves, self.counting(**dropped))
        self.state.recount()

    def counting(self, **dropped: int) -> Change:
        """The change that adds to the counts of what was dropped."""
        census = self.state.census
        counts = census.dropped + np.array([dropped.get(what, 0) for what in DROPPED])
        return type(census).fields["dropped"].__set__, census, counts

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
                self.deflate()
            else:
                self.resize(self.schema, self.room)

    def grant_extents(self) -> None:
        """Give the sizes that blocks asked for in the last step, if they did."""
        if self.state.extents() != self._extents:
            self.resize(self.schema, self.room)

    def deflate(self) -> None:
        """Return to a unit of weight of 1."""
        self._switch(deflated(self.state, self.state.prior.unit))

    def flush(self) -> None:
        """Bring deferred statistics up to date, in a unit of weight of 1."""
        self.loop = self.recipe.loop
        self.run(Rows.table([], np.empty((0, 0)), flush=1).follow(Steps.asking(0, 0), 0))
        self.deflate()
