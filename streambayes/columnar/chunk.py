"""A chunk of a table's rows, copied so that each column lies together."""

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.fields import Scalar, Use, scratch
from streambayes.engine.resizing import apply, resized

_CELLS = 1 << 14  # of a chunk, so that it stays in the processor's cache
_FEWEST_ROWS = 64
_SKEW = 8  # spare rows, without which all columns would compete for the same cache lines


class Chunk(Block):
    size = Scalar(int, Use.SETTING)  # the most rows
    column = scratch("columns", "rows")
    by_row = scratch("rows")
    other_by_row = scratch("rows")
    row_number = scratch("rows", dtype=np.int64)
    score = scratch("scored", "rows")
    class_end = scratch("classes", dtype=np.int64)
    low = scratch("columns")
    high = scratch("columns")

    def __init__(self, columns: int, classes: int, is_scored: bool) -> None:
        scored = classes if is_scored else 0
        super().__init__(size=max(_CELLS // (columns + scored), _FEWEST_ROWS) & -_FEWEST_ROWS)
        sizes = {"columns": columns, "classes": classes, "scored": scored}
        apply(resized(self, sizes | {"rows": self.size + _SKEW}))
