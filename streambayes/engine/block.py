"""Blocks: named arrays that a kernel receives as one pointer.

Arrays declare their axes, so that resizing, renumbering and forgetting (resizing.py) and saving
(storing.py) are written once for all blocks.
"""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from streambayes.engine.fields import Array, Extent, Field, Part, Scalar

Leaf = tuple["Block", Array | Scalar]


class Block:
    fields: ClassVar[dict[str, Field]] = {}
    _cells: ClassVar[int] = 0
    _part_names: ClassVar[list[str]] = []
    _leaf_fields: ClassVar[list[Array | Scalar]] = []
    _extent_fields: ClassVar[list[Extent]] = []
    _extensible_parts: ClassVar[list[str]] = []

    def __init_subclass__(cls) -> None:
        """Lay out a copy of every field, so that a block can inherit from several."""
        declared: dict[str, Field] = {}
        for base in reversed(cls.__mro__):
            for name, field in vars(base).items():
                if isinstance(field, Field) and field.declared_in is base:
                    if name in declared:
                        first = declared[name].declared_in.__name__
                        raise TypeError(f"{first} and {base.__name__} both declare {name!r}")
                    declared[name] = field
        cls.fields = {}
        cls._cells = 0
        for name, field in declared.items():
            cls.fields[name] = own = copy.copy(field)
            own.offset = cls._cells
            cls._cells += own.cells
            setattr(cls, name, own)
        cls._part_names = [name for name, each in cls.fields.items() if isinstance(each, Part)]
        cls._leaf_fields = [f for f in cls.fields.values() if isinstance(f, Array | Scalar)]
        cls._extent_fields = [each for each in cls._leaf_fields if isinstance(each, Extent)]
        kinds = {name: vars(cls.fields[name])["kind"] for name in cls._part_names}
        cls._extensible_parts = [
            name for name, kind in kinds.items() if kind._extent_fields or kind._extensible_parts
        ]

    def __init__(self, **values: Any) -> None:
        self.header = np.zeros(self._cells, np.int64)
        self.address: int = self.header.ctypes.data
        for name, field in self.fields.items():
            if name in values:
                setattr(self, name, values[name])
            elif isinstance(field, Part):
                setattr(self, name, field.kind(**field.settings))
            elif isinstance(field, Scalar) and field.start:
                setattr(self, name, field.start)

    def parts(self) -> list["Block"]:
        return [getattr(self, name) for name in self._part_names]

    def leaves(self) -> list[Leaf]:
        """Every array and scalar, of its parts too, with the block that holds it."""
        leaves: list[Leaf] = [(self, field) for field in self._leaf_fields]
        for part in self.parts():
            leaves += part.leaves()
        return leaves

    def extents(self) -> dict[str, int]:
        """The sizes that it and its parts ask for, by axis."""
        extents = {field.axis: field.__get__(self) for field in self._extent_fields}
        for name in self._extensible_parts:
            extents |= getattr(self, name).extents()
        return extents

    def absorb(self, others: Sequence[Self]) -> None:
        """Merge in what `others` have learned. All have the same numbering and sizes."""
        for name in self._part_names:
            getattr(self, name).absorb([getattr(other, name) for other in others])

    def recount(self) -> None:
        """Recompute running totals, after a merge or after entries were dropped."""
        for part in self.parts():
            part.recount()

    def is_consistent(self) -> bool:
        """Whether the fields, as read from a file, agree wherever a kernel counts on that."""
        return all(part.is_consistent() for part in self.parts())
