"""Blocks: named arrays that a kernel receives as one pointer.

Arrays declare their axes, so growing, renumbering, forgetting and saving are written once, here.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from streambayes.engine.fields import Array, Field, Part, Scalar, Sizes, Use, Vector


def _corner(shape: Sequence[int]) -> tuple[slice, ...]:
    return tuple(map(slice, shape))


class Block:
    fields: ClassVar[dict[str, Field]] = {}
    _cells: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        own = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        for field in own.values():
            field.offset = cls._cells
            cls._cells += field.cells
        cls.fields = cls.fields | own

    def __init__(self, **values: Any) -> None:
        self.header = np.zeros(self._cells, np.int64)
        self.address: int = self.header.ctypes.data
        for name, field in self.fields.items():
            if name in values:
                setattr(self, name, values[name])
            elif isinstance(field, Part):
                setattr(self, name, field.kind())

    def _parts(self) -> Iterator[tuple[str, "Block"]]:
        for name, field in self.fields.items():
            if isinstance(field, Part):
                yield name, getattr(self, name)

    def _leaves(self, prefix: str = "") -> list[tuple[str, "Block", Array | Scalar]]:
        fields: Any = self.fields.items()
        leaves = [(prefix + name, self, field) for name, field in fields if type(field) is not Part]
        for name, part in self._parts():
            leaves += part._leaves(f"{prefix}{name}.")
        return leaves

    def resize(self, sizes: Sizes) -> None:
        """Give each axis its size, keeping the state that fits and dropping what was derived."""
        for _, block, field in self._leaves():
            if isinstance(field, Scalar):
                if field.use is Use.SCRATCH:
                    field.__set__(block, 0)
                continue
            old = block.__dict__.get(field.name)
            if old is None or old.shape != field.shape(sizes):
                new = field.blank(sizes)
                if old is not None and old.size and field.use is Use.STATE:
                    shared = _corner(list(map(min, old.shape, new.shape)))
                    new[shared] = old[shared]
                field.__set__(block, new)

    def renumber(self, moves: Mapping[str, Vector], sizes: Sizes) -> None:
        """Move index `i` of each axis to `moves[axis][i]`, or drop it where that is -1."""
        for _, block, field in self._leaves():
            if isinstance(field, Scalar) or field.use is not Use.STATE:
                continue
            array = field.__get__(block)
            if field.refers and field.refers in moves:
                table = np.append(moves[field.refers], -1)
                array = table[np.minimum(array, len(table) - 1)]
                array = np.where(array < 0, field.fill, array)
            for position, axis in enumerate(field.axes):
                if isinstance(axis, str) and axis in moves:
                    kept = np.flatnonzero(moves[axis] >= 0)
                    shape = (*array.shape[:position], sizes[axis], *array.shape[position + 1 :])
                    moved = np.full(shape, field.fill, field.dtype)
                    before: Any = (slice(None),) * position
                    moved[(*before, moves[axis][kept])] = array[(*before, kept)]
                    array = moved
            field.__set__(block, array)
        self.resize(sizes)

    def deflate(self, factor: float) -> None:
        """Divide every sum of row weights by `factor`."""
        for _, block, field in self._leaves():
            if field.decays:
                setattr(block, field.name, getattr(block, field.name) / factor)

    def absorb(self, others: Sequence[Self]) -> None:
        """Merge in what `others` have learned. All have the same numbering and sizes."""
        for name, part in self._parts():
            part.absorb([getattr(other, name) for other in others])

    def recount(self) -> None:
        """Recompute running totals, after a merge or after entries were dropped."""
        for _, part in self._parts():
            part.recount()

    def state(self, sizes: Sizes) -> dict[str, Vector]:
        """A copy of all that was learned, without spare room."""
        state = {}
        for path, block, field in self._leaves():
            if field.use is Use.STATE:
                value = np.atleast_1d(getattr(block, field.name))
                used = _corner(field.shape(sizes)) if isinstance(field, Array) else ...
                state[path] = value[used].copy()
        return state

    def restore(self, state: Mapping[str, Vector], sizes: Sizes) -> None:
        """Take over `state`. Kernels do not check bounds, so every shape and index is checked."""
        for path, block, field in self._leaves():
            if field.use is not Use.STATE:
                continue
            value = state[path]
            shape = field.shape(sizes) if isinstance(field, Array) else (1,)
            if value.shape != shape or value.dtype != field.dtype:
                raise ValueError(f"{path} has the wrong shape or type")
            low, high = 0, sizes[field.upto] if field.upto else 2**60
            if isinstance(field, Array) and field.refers:
                low, high = int(field.fill), max(sizes[field.refers] - 1, int(field.fill))
            if value.dtype.kind == "i" and value.size and (value.min() < low or value.max() > high):
                raise ValueError(f"{path} is out of range")
            setattr(block, field.name, value if isinstance(field, Array) else value[0])
