"""The bookkeeping of a ring that holds the latest rows."""

from collections.abc import Sequence

import numpy as np

from streambayes.engine.fields import Vector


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
