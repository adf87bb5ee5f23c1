"""Each class's latest rows, in a ring."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Use
from streambayes.engine.rings import interleave, merge_rings
from streambayes.inputs.row import Row
from streambayes.inputs.schema import LEADING

RING = 256


class Memory(Block):
    now = Scalar(float, stored="now")
    pushed = Array("classes", dtype=np.int64, stored="pushed")
    time = Array("classes", RING, stored="time")
    number = Array("classes", "leading", RING, fill=math.nan, stored="number")
    category = Array(
        "classes", "leading", RING, dtype=np.int32, fill=-1, refers="cells", stored="category"
    )
    leading = Scalar(int, Use.SETTING)

    def absorb(self, others: Sequence[Self]) -> None:
        """Keep the latest rows of each, as if the streams had run side by side."""
        parts = [self, *others]
        size = ring_size.py_func(len(self.pushed))  # type: ignore[attr-defined]
        now = sum(part.now for part in parts)
        times = [now - (part.now - part.time) * len(parts) for part in parts]
        for c in range(len(self.pushed)):
            chosen = interleave([part.pushed[c] for part in parts], size)
            self.time[c] = merge_rings([time[c] for time in times], chosen, 0)
            self.number[c] = merge_rings([p.number[c].T for p in parts], chosen, math.nan).T
            self.category[c] = merge_rings([p.category[c].T for p in parts], chosen, -1).T
            self.pushed[c] = len(chosen[0])
        self.now = now


@kernel
def ring_size(classes: int) -> int:
    """How much of each ring is used. With many classes, less, to bound the cost of a row."""
    return RING if classes <= 8 else RING // 2 if classes <= 16 else RING // 4


@kernel
def remember(memory: Memory, row: Row, classes: int, label: int) -> None:
    slot = memory.pushed[label] % ring_size(classes)
    numbers = memory.number[label]
    categories = memory.category[label]
    memory.pushed[label] += 1
    memory.now += 1
    memory.time[label, slot] = memory.now
    for a in range(memory.leading):
        numbers[a, slot] = math.nan
        categories[a, slot] = -1
    for j in range(row.numbers):
        if row.numeric[j] < LEADING:
            numbers[row.numeric[j], slot] = row.value[j]
    for j in range(row.categories):
        if row.categorical[j] < LEADING:
            categories[row.categorical[j], slot] = row.category[j]


@kernel
def has_forgotten(memory: Memory, classes: int) -> bool:
    """Whether any class has had more rows than its ring holds."""
    most = 0
    for c in range(classes):
        most = larger(memory.pushed[c], most)
    return most > ring_size(classes)
