"""The bookkeeping of a ring that holds the latest rows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Use, Vector


def interleave(pushed: Sequence[int], size: int) -> tuple[Vector, Vector]:
    """Fill one ring with the newest rows of several, taken in turn.

    Ring `r` has taken `pushed[r]` rows, the i-th into slot `i % size`. Returns the ring and the
    slot of each chosen row, oldest first.
    """
    held = np.minimum(pushed, size)
    ring = np.repeat(np.arange(len(held)), held)
    age = np.concatenate([np.arange(count) for count in held])
    chosen = np.argsort(age, kind="stable")[:size][::-1]
    return ring[chosen], (np.asarray(pushed)[ring[chosen]] - 1 - age[chosen]) % size


def merge_rings(rings: Sequence[Vector], chosen: tuple[Vector, Vector], fill: float) -> Vector:
    """The ring, along the first axis, that holds the `chosen` rows of `rings`."""
    merged = np.full_like(rings[0], fill)
    for number, ring in enumerate(rings):
        slots = np.flatnonzero(chosen[0] == number)
        merged[slots] = ring[chosen[1][slots]]
    return merged


class GrowingRing(Block):
    """A ring that doubles as it fills. A subclass declares the `Extent` named `size`.

    Every array that it stores has that axis last.
    """

    size: Any
    held = Scalar(int, stored="held")
    next = Scalar(int, stored="next")  # the slot of the next row

    def longest(self) -> int:
        """The size to which a merge may double it."""
        return self.size

    def absorb(self, others: Sequence[Self]) -> None:
        """Keep the newest rows of all, taken in turn."""
        parts = [self, *others]
        while self.size <= sum(part.held for part in parts) and 2 * self.size <= self.longest():
            self.size *= 2
        ring, place = interleave([part.held for part in parts], self.size)
        arrays = [f for f in self.fields.values() if isinstance(f, Array) and f.use is Use.STATE]
        merged = [field.blank((*field.__get__(self).shape[:-1], self.size)) for field in arrays]
        for number, part in enumerate(parts):
            slots = np.flatnonzero(ring == number)
            sources = (part.next + place[slots]) % max(part.held, 1)
            for field, array in zip(arrays, merged, strict=True):
                array[..., slots] = field.__get__(part).take(sources, -1)
        for field, array in zip(arrays, merged, strict=True):
            field.__set__(self, array)
        self.held = len(ring)
        self.next = self.held % self.size

    def is_consistent(self) -> bool:
        return self.next <= self.held <= self.size and self.next < self.size


@kernel
def take_slot(ring: GrowingRing, longest: int) -> int:
    """The slot for a new row. At its end the ring asks to double, if that is at most `longest`."""
    slot = ring.next
    ring.next += 1
    ring.held += ring.next > ring.held
    if ring.next == ring.size:
        if 2 * ring.size <= longest:
            ring.size *= 2
        else:
            ring.next = 0
    return slot
