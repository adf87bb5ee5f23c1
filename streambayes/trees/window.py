"""The latest labelled rows, column by column."""

import math

import numpy as np

from streambayes.engine.compiler import kernel, python_or_kernel
from streambayes.engine.fields import Array, Extent
from streambayes.engine.rings import GrowingRing, take_slot
from streambayes.trees.columns import Columns

LONGEST = 16_384
_MOST_VALUES = 2**21  # a wide window, or one of many classes, stays shorter


class Window(GrowingRing):
    size = Extent("tree_rows", stored="size", start=16)
    label = Array("tree_rows", dtype=np.int32, fill=-1, refers="classes", stored="label")
    weight = Array("tree_rows", decays=True, stored="weight")
    value = Array("columns", "tree_rows", dtype=np.float32, fill=math.nan, stored="value")

    def longest(self) -> int:
        return _longest(len(self.value), int(self.label.max()) + 1)


@python_or_kernel
def _longest(columns: int, classes: int) -> int:
    return min(LONGEST, _MOST_VALUES // (columns + 2 * classes))


@kernel
def push_row(window: Window, columns: Columns, classes: int, label: int, weight: float) -> int:
    """Add the row in hand, and return its slot."""
    slot = take_slot(window, _longest(columns.count, classes))
    window.label[slot] = label
    window.weight[slot] = weight
    for column in range(columns.count):
        window.value[column, slot] = columns.value[column]
    return slot
