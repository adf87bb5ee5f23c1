"""The columns that trees split on: each number and category, and what is known about each id."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.chance import scramble
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Array, Extent, Scalar, Use, Vector, scratch
from streambayes.inputs.row import Row
from streambayes.statistics.tags import LARGEST_TAG, Tags

# What a column holds about its attribute.
NUMBER = 0
CATEGORY = 1  # its serial number
# From here on it is derived from earlier labels, so a receipt keeps it as it was.
SHARE = 2  # of all rows
ODDS = 3
UNUSUAL = 4  # how many deviations the partner lies from what is usual for this id
# From here on it is fresh: it soon goes stale.
RECENT_ODDS = 5
SINCE_RARE = 6  # labels since the id's last rare one
SINCE_RUN = 7  # and since that run of rare labels began
CALM = 8  # the id's own labels since its last rare one
MEASURES = 9

MOST_COLUMNS = 256
MOST_DERIVED = 112
_MORE = 8


class Columns(Block):
    room = Extent("columns", stored="room", start=_MORE)
    count = Scalar(int, upto="columns", stored="count")
    attribute = Array("columns", dtype=np.int32, fill=-1, refers="leading", stored="attribute")
    measure = Array("columns", dtype=np.int32, stored="measure")
    partner = Array("columns", dtype=np.int32, fill=-1, refers="leading", stored="partner")
    origin = Array("columns", stored="origin")
    """Taken off a number, so that single precision tells apart large ones that differ little."""

    value = scratch("columns", dtype=np.float32)  # in the row in hand; NaN if missing
    cell = scratch("columns", dtype=np.int64)  # of a category column, in the row in hand; or -1
    leading = Scalar(int, Use.SETTING)
    is_indexed = Scalar(int, Use.SCRATCH)
    derived = Scalar(int, Use.SCRATCH)
    tag = scratch("columns", dtype=np.float32)  # the same in every model
    of_attribute = scratch("leading", MEASURES, dtype=np.int32, fill=-1)  # the column, or -1

    def _keys(self) -> list[tuple[int, ...]]:
        table = np.stack([self.attribute, self.measure, self.partner], axis=1)
        return list(map(tuple, table[: self.count].tolist()))

    def unite(self, others: Sequence[Self]) -> list[Vector]:
        """Add the columns of `others`. Returns where each one's are now; -1 if there is no room."""
        places = {key: column for column, key in enumerate(self._keys())}
        moves = []
        for other in others:
            for theirs, key in enumerate(other._keys()):
                if key not in places and self.count < self.room:
                    column = places[key] = self.count
                    self.attribute[column], self.measure[column], self.partner[column] = key
                    self.origin[column] = other.origin[theirs]
                    self.count += 1
            moves.append(np.array([places.get(key, -1) for key in other._keys()], int))
        return moves

    def is_consistent(self) -> bool:
        return bool(self.measure.max() < MEASURES) and self.room <= MOST_COLUMNS


@kernel
def index_columns(columns: Columns, tags: Tags) -> None:
    """Work out what follows from the list of columns."""
    for a in range(columns.leading):
        for measure in range(MEASURES):
            columns.of_attribute[a, measure] = -1
    columns.derived = 0
    for column in range(columns.count):
        a = columns.attribute[column]
        measure = columns.measure[column]
        partner = columns.partner[column]
        columns.derived += measure >= SHARE
        columns.tag[column] = math.nan
        if a >= 0:
            columns.of_attribute[a, measure] = column
            second = tags.of_attribute[partner] if partner >= 0 else 0
            key = (tags.of_attribute[a] << 32) + (second << 8) + measure
            columns.tag[column] = scramble(key) & LARGEST_TAG
    columns.is_indexed = 1


@hot_kernel
def column_of(columns: Columns, attribute: int, measure: int) -> int:
    return columns.of_attribute[attribute, measure] if 0 <= attribute < columns.leading else -1


@kernel
def add_column(columns: Columns, attribute: int, measure: int, partner: int, origin: float) -> None:
    """Add a column unless it is there or has no room."""
    column = columns.count
    if column >= columns.room or attribute >= columns.leading:
        return
    if measure >= SHARE and columns.derived >= MOST_DERIVED:
        return
    for other in range(column):
        is_alike = columns.attribute[other] == attribute and columns.measure[other] == measure
        if is_alike and columns.partner[other] == partner:
            return
    columns.attribute[column] = attribute
    columns.measure[column] = measure
    columns.partner[column] = partner
    columns.origin[column] = origin
    columns.count += 1
    columns.derived += measure >= SHARE
    columns.is_indexed = 0


@kernel
def fill_columns(columns: Columns, tags: Tags, row: Row) -> None:
    """Set the numbers and categories of the row in hand, and leave the rest missing."""
    if not columns.is_indexed:
        index_columns(columns, tags)
    for column in range(columns.count):
        columns.value[column] = math.nan
        columns.cell[column] = -1
    for j in range(row.numbers):
        column = column_of(columns, row.numeric[j], NUMBER)
        if column >= 0:
            columns.value[column] = row.value[j] - columns.origin[column]
    for j in range(row.categories):
        column = column_of(columns, row.categorical[j], CATEGORY)
        if column >= 0:
            columns.cell[column] = row.category[j]
            columns.value[column] = tags.serial[row.category[j]] & LARGEST_TAG


@kernel
def make_room(columns: Columns) -> None:
    """Ask for more columns if all are taken. Call it after a step's last `add_column`."""
    if columns.count == columns.room:
        columns.room = smaller(columns.room + larger(_MORE, columns.room // 2), MOST_COLUMNS)
