"""Numbers for classes, attributes and cells that outlast renumbering.

A class's or an attribute's tag is a hash of its name, so all models agree on it. A cell's serial
number tells in which order this model first learned its cells.
"""

import functools
import zlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Array, Part, Scalar, Vector, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.state import State, Step
from streambayes.inputs.schema import LEADING, Schema

LARGEST_TAG = 2**23 - 1  # single precision holds these, and the halves between them, exactly


@functools.lru_cache(4096, typed=True)
def _tag_of(name: Any) -> int:
    return zlib.crc32(ascii(name).encode()) & LARGEST_TAG


class Tags(Block):
    of_class = scratch("classes", dtype=np.int64)
    of_attribute = scratch("leading", dtype=np.int64)
    serial = Array("cells", dtype=np.int64, stored="serial")  # from 1; 0 until it is learned
    issued = Scalar(int, stored="issued")

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.number(other.serial > 0)

    def number(self, is_learned: Vector) -> None:
        """Give a serial number to each learned cell that has none."""
        new = np.flatnonzero(is_learned & (self.serial == 0))
        self.serial[new] = self.issued + 1 + np.arange(len(new))
        self.issued += len(new)


class TagState(State):
    tags = Part(Tags, stored="tags")

    def follow(self, schema: Schema) -> None:
        super().follow(schema)
        names = [attribute.name for attribute in schema.attributes[:LEADING]]
        self.tags.of_attribute[: len(names)] = list(map(_tag_of, names))
        self.tags.of_class[: len(schema.classes)] = list(map(_tag_of, schema.classes))


@kernel
def _number(tags: Tags, cells: Vector, n: int) -> None:
    for j in range(n):
        if tags.serial[cells[j]] == 0:
            tags.issued += 1
            tags.serial[cells[j]] = tags.issued


@inlined
def _learn(state: TagState, step: Step) -> None:
    row = state.row
    _number(state.tags, row.category, row.categories)
    _number(state.tags, row.word, row.bag_start[row.bags])


TAGS = Component(TagState, learn=_learn)
