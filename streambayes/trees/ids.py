"""What each id usually does: when it last had a rare label, and which numbers are usual for it.

An id is any category of an attribute that has many. Each such attribute picks as its partners the
numbers that differ less between two rows of one id than between other rows.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import TINY, plain
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Vector
from streambayes.statistics.moments import pool, welford
from streambayes.trees.columns import NUMBER, UNUSUAL, Columns, add_column, column_of
from streambayes.trees.window import Window

PARTNERS = 2
COUNT, MEAN, SQUARES = range(3)
_RUN_ENDS = 3  # labels of an id, none of them rare
_MEMORY = 200.0  # rows of one id
_VOTE = 1 / 512
_LEAST_AFFINITY = 0.15  # about five deviations of what chance gives
_MARGIN = 0.1


class Ids(Block):
    """Times are counted in labels, from 1. A time of 0 is never."""

    now = Scalar(float, stored="now")
    last_rare = Array("cells", stored="last_rare")
    run_start = Array("cells", stored="run_start")
    calm = Array("cells", dtype=np.float32, stored="calm")
    usual = Array("cells", PARTNERS, 3, dtype=np.float32, stored="usual")  # as COUNT, MEAN, SQUARES
    partner = Array(
        "leading", PARTNERS, dtype=np.int32, fill=-1, refers="leading", stored="partner"
    )

    last_slot = Array("cells", dtype=np.int32, upto="tree_rows", stored="last_slot")
    affinity = Array("columns", "columns", dtype=np.float32, stored="affinity")
    """[id, number]: how much more often the number is nearer to the id's last than to another's."""

    def absorb(self, others: Sequence[Self]) -> None:
        """As if the streams had run side by side."""
        if not others:
            return
        parts = [self, *others]
        now = sum(part.now for part in parts)
        paces = [now / max(part.now, 1.0) for part in parts]
        last = np.array([part.last_rare * pace for part, pace in zip(parts, paces, strict=True)])
        start = np.array([part.run_start * pace for part, pace in zip(parts, paces, strict=True)])
        calm = np.array([part.calm for part in parts])
        self.calm = np.take_along_axis(calm, last.argmax(axis=0)[None], 0)[0]
        self.last_rare = last.max(axis=0)
        in_run = (start > 0) & (calm < _RUN_ENDS)
        earliest = np.where(in_run, start, np.inf).min(axis=0)
        self.run_start = np.where(in_run.any(axis=0), earliest, start.max(axis=0))
        self.now = now

    def pool_usual(self, other: Self, owner: Vector) -> None:
        """Add what `other` knows about the same partners, and take its others if there is room."""
        for a, theirs in np.argwhere(other.partner >= 0).tolist():
            partners = self.partner[a].tolist()
            partner = other.partner[a, theirs]
            if partner not in partners and -1 not in partners:
                continue
            ours = partners.index(partner if partner in partners else -1)
            cells = np.flatnonzero(owner == a)
            if partner not in partners:
                self.partner[a, ours] = partner
                self.usual[cells, ours] = 0
            pooled = pool(self.usual[cells, ours].T, other.usual[cells, theirs].T)
            self.usual[cells, ours] = np.transpose(pooled)


@kernel
def deviations(ids: Ids, a: int, cell: int, partner: int, x: float) -> float:
    """How far `x` lies from the id's usual value of `partner`; NaN if that is not known."""
    for place in range(PARTNERS):
        usual = ids.usual[cell, place]
        if ids.partner[a, place] == partner and usual[COUNT] >= 2:
            return (x - usual[MEAN]) / math.sqrt(usual[SQUARES] / usual[COUNT] + TINY)
    return math.nan


@kernel
def learn_id(ids: Ids, columns: Columns, a: int, cell: int, is_rare: bool, weight: float) -> None:
    """Rows with a rare label are kept out of what is usual."""
    if is_rare:
        if ids.last_rare[cell] == 0 or ids.calm[cell] >= _RUN_ENDS:
            ids.run_start[cell] = ids.now
        ids.last_rare[cell] = ids.now
        ids.calm[cell] = 0
        return
    ids.calm[cell] += weight
    for place in range(PARTNERS):
        column = column_of(columns, ids.partner[a, place], NUMBER)
        if column >= 0 and abs(columns.value[column]) < 1e18:  # its square fits single precision
            usual = ids.usual[cell, place]
            gap = columns.value[column] - usual[MEAN]
            usual[COUNT], usual[MEAN], usual[SQUARES] = welford(
                1.0 * usual[COUNT], 1.0 * usual[MEAN], 1.0 * usual[SQUARES], 1.0 * gap, 1.0, _MEMORY
            )


@kernel
def _offer(ids: Ids, columns: Columns, owner: Vector, cells: int, own: int, number: int) -> None:
    """Make the column `number` a partner of the id column `own`, if it beats the weakest."""
    a = columns.attribute[own]
    partner = columns.attribute[number]
    weakest = 0
    least = math.inf
    for place in range(PARTNERS):
        if ids.partner[a, place] == partner:
            add_column(columns, a, plain(UNUSUAL), partner, 0.0)  # in case there was no room before
            return
        column = column_of(columns, ids.partner[a, place], NUMBER)
        affinity = ids.affinity[own, column] if column >= 0 else -1.0
        if affinity < least:
            weakest = place
            least = affinity
    if ids.affinity[own, number] > least + _MARGIN:
        ids.partner[a, weakest] = partner
        for cell in range(cells):
            for moment in range(3 if owner[cell] == a else 0):
                ids.usual[cell, weakest, moment] = 0


@kernel
def seek_partners(
    ids: Ids, columns: Columns, window: Window, owner: Vector, cells: int, own: int
) -> None:
    """Compare the row in hand with its id's last row, and with the row before that one."""
    slot = ids.last_slot[columns.cell[own]]
    if not (0 < slot < window.held and window.value[own, slot] == columns.value[own]):
        return
    for number in range(columns.count):
        if columns.measure[number] == NUMBER and columns.attribute[number] >= 0:
            x = columns.value[number]
            lead = abs(x - window.value[number, slot - 1]) - abs(x - window.value[number, slot])
            vote = 1.0 if lead > 0 else -1.0 if lead < 0 else 0.0
            ids.affinity[own, number] += _VOTE * (vote - ids.affinity[own, number])
            if ids.affinity[own, number] > _LEAST_AFFINITY:
                _offer(ids, columns, owner, cells, own, number)
