"""The trees, and the sum of their answers for a row.

Leaf values are multiples of `STEP`, so their sums are exact. A sum then does not depend on the
order in which trees came and went, and a loaded model goes on exactly as the original.
"""

import math
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, plain, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Array, Extent, Scalar, Use, Vector, scratch
from streambayes.trees.window import Window

STEP = 1 / 4096
LEAVES = 32
NODES = 2 * LEAVES - 1
DEEPEST = 8
OUTSIDE, INSIDE, MISSING = range(3)  # the ways out of a node
ALL_ROWS = 2**40
STANDING = 64  # trees


class Forest(Block):
    """A node sends a row one way if `low < value <= high`. A leaf sends every row to itself."""

    room = Extent("trees", stored="room", start=1)
    count = Scalar(int, upto="trees", stored="count")
    grown = Scalar(int, stored="grown")  # the next tree takes slot `grown % STANDING`
    depth = Array("trees", dtype=np.int8, stored="depth")
    column = Array("trees", NODES, dtype=np.int16, refers="columns", stored="column")
    low = Array("trees", NODES, dtype=np.float32, stored="low")
    high = Array("trees", NODES, dtype=np.float32, stored="high")
    child = Array("trees", NODES, 3, dtype=np.int8, stored="child")
    value = Array("trees", NODES, "classes", dtype=np.float32, stored="value")

    reached = scratch("trees", dtype=np.int8)
    total = scratch("classes", dtype=np.float32)  # for the row in hand
    unsummed = Scalar(int, Use.SETTING)  # how many of the newest rows `totals` lacks
    totals = scratch("classes", "tree_rows", dtype=np.float32)  # for each row of the window
    node = scratch("tree_rows", dtype=np.int8)  # that each row of the window reaches in one tree

    def adopt(self, other: Self) -> None:
        """Take the trees of `other` in place of these."""
        for name in ("count", "grown", "depth", "column", "low", "high", "child", "value"):
            setattr(self, name, getattr(other, name))

    def recount(self) -> None:
        self.unsummed = ALL_ROWS

    def is_consistent(self) -> bool:
        stays_inside = self.child.max() < NODES and self.depth.max() <= DEEPEST
        has_room = self.count == min(self.grown, STANDING) and self.grown % STANDING < self.room
        return bool(stays_inside) and has_room


@hot_kernel
def _way_out(x: float, low: float, high: float) -> int:
    return ((x > low) & (x <= high)) + MISSING * math.isnan(x)


@kernel
def sum_trees(forest: Forest, values: Vector, classes: int) -> None:
    """Set `total` for one row. All trees take each step together, which hides their waits."""
    reached = forest.reached
    column = forest.column
    low = forest.low
    high = forest.high
    child = forest.child
    count = forest.count
    for t in range(count):
        reached[t] = 0
    for _ in range(DEEPEST):
        for t in range(count):
            node = reached[t]
            way = _way_out(values[column[t, node]], low[t, node], high[t, node])
            reached[t] = child[t, node, way]
    value = forest.value
    for c in range(classes):
        total = np.float32(0)
        for t in range(count):
            total += value[t, reached[t], c]
        forest.total[c] = total


@kernel
def _walk(forest: Forest, t: int, window: Window, first: int, end: int) -> None:
    """Set `node` to where these rows of the window end in tree `t`."""
    nodes = forest.node
    column = forest.column[t]
    low = forest.low[t]
    high = forest.high[t]
    child = forest.child[t]
    values = window.value
    for r in range(first, end):
        nodes[r] = 0
    for _ in range(forest.depth[t]):
        for r in range(first, end):
            node = nodes[r]
            nodes[r] = child[node, _way_out(values[column[node], r], low[node], high[node])]


@kernel
def add_tree(forest: Forest, t: int, first: int, end: int, classes: int, sign: int) -> None:
    """Add tree `t` to `totals`, or take it out, given each row's `node` in it."""
    nodes = forest.node
    value = forest.value[t]
    for c in range(classes):
        totals = forest.totals[c]
        for r in range(first, end):
            totals[r] += np.float32(sign) * value[nodes[r], c]


@kernel
def sum_window(forest: Forest, window: Window, classes: int) -> None:
    """Bring `totals` up to date. The newest rows lie before `next`, and then before `held`."""
    unsummed = smaller(forest.unsummed, window.held)
    for end in (window.next, window.held):
        first = larger(end - unsummed, 0)
        unsummed -= end - first
        for c in range(classes):
            for r in range(first, end):
                forest.totals[c, r] = 0
        for t in range(forest.count):
            _walk(forest, t, window, first, end)
            add_tree(forest, t, first, end, classes, plain(1))
    forest.unsummed = 0


@kernel
def free_slot(forest: Forest, window: Window, classes: int) -> int:
    """The slot for a new tree. In a full forest the oldest makes way."""
    t = forest.grown % STANDING
    forest.grown += 1
    if t < forest.count:
        _walk(forest, t, window, plain(0), window.held)
        add_tree(forest, t, plain(0), window.held, classes, plain(-1))
    else:
        forest.count += 1
    if forest.count == forest.room < STANDING:
        forest.room = smaller(2 * forest.room, STANDING)
    return t
