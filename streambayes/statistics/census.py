"""How often and how lately each class was seen, which tells real classes from stray labels.

An id in the label field makes a class of every row. So while the classes seen once far outnumber
the others, they are suspects, and a suspect that stays away for `PATIENCE` labels is dropped.
A problem with many real classes has such a crowd only at its start, and is left alone.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel
from streambayes.engine.fields import Array, Scalar, Vector

PATIENCE = 1000  # labels
REVIEW_EVERY = 250  # labels
FEW_ONE_OFFS = 16  # are never a crowd
ESTABLISHED = 10  # rows
DROPPED = ("classes", "attributes", "categories", "words")


class Census(Block):
    clock = Scalar(int, stored="clock")  # labels learned, here or elsewhere
    rows = Array("classes", dtype=np.int64, stored="rows")
    last_seen = Array("classes", dtype=np.int64, stored="last_seen")
    is_suspect = Array("classes", dtype=np.uint8, stored="is_suspect")
    dropped = Array(len(DROPPED), dtype=np.int64, stored="dropped")

    def absorb(self, others: Sequence[Self]) -> None:
        """Each class keeps its age in the part that saw it last."""
        parts = [self, *others]
        clock = sum(part.clock for part in parts)
        seen = [(part.last_seen + clock - part.clock) * (part.rows > 0) for part in parts]
        self.clock = clock
        self.last_seen = np.max(seen, axis=0)
        for other in others:
            self.rows += other.rows
            self.is_suspect |= other.is_suspect
            self.dropped += other.dropped

    def one_offs(self) -> int:
        return int(np.count_nonzero(self.rows == 1))

    def crowd(self) -> int:
        """The fewest classes seen once that are a crowd."""
        return 2 * int(np.count_nonzero(self.rows > 1)) + FEW_ONE_OFFS + 1

    def is_crowded(self) -> bool:
        return self.one_offs() >= self.crowd()

    def needs_reviews(self) -> bool:
        return self.is_crowded() or bool(self.is_suspect[self.rows == 1].any())

    def review(self) -> Vector:
        """Mark any new suspects, and return those whose time is up."""
        is_one_off = self.rows == 1
        is_stale = is_one_off & (self.last_seen <= self.clock - PATIENCE)
        if is_stale.any() and self.is_crowded():
            self.is_suspect[is_one_off] = 1
        return np.flatnonzero(is_stale & (self.is_suspect > 0))

    def newer_one_offs(self) -> Vector:
        """Half of the classes seen once. The older half stays, so that real ones can recur."""
        one_offs = np.flatnonzero(self.rows == 1)
        order = one_offs[np.argsort(self.last_seen[one_offs], kind="stable")]
        return order[len(order) // 2 : -1]  # the latest is spared, as below

    def least_seen(self) -> Vector:
        """The classes to make way: the older half of those seen once, or else the rarest one.

        The class of the latest row is spared, so that a new one can be learned.
        """
        known = np.flatnonzero(self.rows)
        known = np.delete(known, self.last_seen[known].argmax())
        order = known[np.lexsort((self.last_seen[known], self.rows[known]))]
        return order[: max(self.one_offs() // 2, 1)]


@hot_kernel
def learn_census(census: Census, label: int) -> None:
    census.clock += 1
    census.rows[label] += 1
    census.last_seen[label] = census.clock
