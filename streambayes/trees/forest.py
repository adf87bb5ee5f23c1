"""The trees, and the sum of their answers for a row.

Leaf values are multiples of `STEP`, so their sums are exact. A sum then does not depend on the
order in which trees came and went, and a loaded model goes on exactly as the original.
"""

import math
from collections.abc import Sequence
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
MOST_TREES = 256  # after a merge


class Forest(Block):
    """A node sends a row one way if `low < value <= high`. A leaf sends every row to itself."""

    room = Extent("trees", stored="room", start=1)
    count = Scalar(int, upto="trees", stored="count")  # of slots, some of which may be free
    grown = Scalar(int, stored="grown")
    number = Array("trees", dtype=np.int64, stored="number")  # in the order of growing
    share = Array("trees", stored="share")  # 1, or less after a merge; 0 for a free slot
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

    def average(self, parts: Sequence[Self], weights: Sequence[float]) -> None:
        """Become the weighted mean of the weightiest `parts` whose trees fit."""
        chosen: list[tuple[Self, Vector, float]] = []
        room = MOST_TREES
        for weight, part in sorted(zip(weights, parts, strict=True), key=lambda each: -each[0]):
            trees = np.flatnonzero(part.share[: part.count])
            if weight > 0 and 0 < len(trees) <= room:
                chosen.append((part, trees[np.argsort(part.number[trees])], weight))
                room -= len(trees)
        if not chosen:
            return
        total = sum(weight for *_, weight in chosen)
        scale = np.concatenate([np.full(len(trees), weight / total) for _, trees, weight in chosen])
        age = np.concatenate([np.linspace(0, 1, len(trees)) for _, trees, _ in chosen])
        for name in ("share", "depth", "column", "low", "high", "child", "value"):
            joined = np.concatenate([getattr(part, name)[trees] for part, trees, _ in chosen])
            setattr(self, name, joined)
        self.share = self.share * scale
        self.value = np.rint(self.value * scale[:, None, None] / STEP) * STEP
        self.number = np.argsort(np.argsort(age, kind="stable"))
        self.count = self.grown = len(scale)
        self.room = len(scale) + 1

    def recount(self) -> None:
        self.unsummed = ALL_ROWS

    def is_consistent(self) -> bool:
        stays_inside = self.child.max() < NODES and self.depth.max() <= DEEPEST
        return bool(stays_inside) and self.count < self.room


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
def free_slot(forest: Forest, window: Window, classes: int, most: int) -> int:
    """Fell the oldest trees until a new one makes at most `most`, and return a slot for it."""
    while True:
        standing = 0.0
        oldest = -1
        for t in range(forest.count):
            standing += forest.share[t]
            if forest.share[t] > 0 and (oldest < 0 or forest.number[t] < forest.number[oldest]):
                oldest = t
        if oldest < 0 or standing + 1 <= most + 1e-9:
            break
        _walk(forest, oldest, window, plain(0), window.held)
        add_tree(forest, oldest, plain(0), window.held, classes, plain(-1))
        forest.share[oldest] = 0.0
        forest.depth[oldest] = 0
        for node in range(NODES):
            for c in range(classes):
                forest.value[oldest, node, c] = 0
    while forest.count and forest.share[forest.count - 1] == 0:
        forest.count -= 1
    slot = 0
    while slot < forest.count and forest.share[slot] > 0:
        slot += 1
    forest.count += slot == forest.count
    if forest.count == forest.room:
        forest.room += 1 + min(forest.room, 16)
    forest.grown += 1
    forest.number[slot] = forest.grown
    forest.share[slot] = 1.0
    return slot
