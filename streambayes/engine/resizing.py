"""Resizes, renumbers and rescales a block in two steps: allocate everything, then switch.

The functions that allocate change nothing and return a list of changes. `apply` makes them, and
can be run again if an exception stopped it half way.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.fields import Array, Extent, Sizes, Use, Vector

Change = tuple[Callable[[Any, Any], None], Any, Any]
"""A setter, and the object and the value to call it with."""

Moves = Mapping[str, Vector]
"""By axis, the new number of each index, or -1 to drop it."""


class _Reordering:
    """The moves along one axis, and for each new index its old one, or -1."""

    def __init__(self, move: Vector) -> None:
        self.move = move
        kept = np.flatnonzero(move >= 0)
        self.source = np.full(move.max(initial=-1) + 1, -1)
        self.source[move[kept]] = kept
        self.is_identity = np.array_equal(self.source, np.arange(len(move)))


def apply(changes: Iterable[Change]) -> None:
    for setter, target, value in changes:
        setter(target, value)


def resized(root: Block, sizes: Sizes, moves: Moves | None = None) -> list[Change]:
    """Give each axis its size, keeping the state that fits and dropping what was derived."""
    reordered = {axis: _Reordering(move) for axis, move in (moves or {}).items()}
    reordered = {axis: each for axis, each in reordered.items() if not each.is_identity}
    changes: list[Change] = []
    for block, field in root.leaves():
        if isinstance(field, Array):
            old = block.__dict__.get(field.name)
            new = _fitted(field, old, sizes, reordered)
            if new is not old:
                changes.append((field.__set__, block, new))
        elif isinstance(field, Extent):
            changes.append((field.grant, block, sizes[field.axis]))
        elif field.use is Use.SCRATCH and block.header[field.offset]:
            changes.append((field.__set__, block, 0))
    return changes


def deflated(root: Block, factor: float) -> list[Change]:
    """Divide every sum of row weights by `factor`, and drop what was derived."""
    changes: list[Change] = []
    for block, field in root.leaves():
        if field.decays:
            changes.append((field.__set__, block, field.__get__(block) / factor))
        elif field.use is Use.SCRATCH and not isinstance(field, Array):
            changes.append((field.__set__, block, 0))
    return changes


def corner(shape: Iterable[int]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))


def _fitted(
    field: Array, array: Vector | None, sizes: Sizes, moves: Mapping[str, _Reordering]
) -> Vector:
    shape = field.shape(sizes)
    if array is not None and moves and field.use is Use.STATE:
        array = _renumbered(field, array, moves)
    if array is not None and array.shape == shape:
        return array
    fitted = field.blank(shape)
    if array is not None and array.size and field.use is Use.STATE:
        shared = corner(map(min, array.shape, shape))
        fitted[shared] = array[shared]
    return fitted


def _renumbered(field: Array, array: Vector, moves: Mapping[str, _Reordering]) -> Vector:
    if field.refers and field.refers in moves:
        table = np.append(moves[field.refers].move, -1)
        table[table < 0] = field.fill
        array = table.astype(field.dtype)[np.minimum(array, len(table) - 1)]
    for position, axis in enumerate(field.axes):
        if isinstance(axis, str) and axis in moves and array.shape[position]:
            source = moves[axis].source
            is_blank = (source < 0) | (source >= array.shape[position])
            array = array.take(source, position, mode="clip")
            array[(slice(None),) * position + (is_blank,)] = field.fill
    return array
