"""Grows the shape of one tree, always splitting the leaf that gains most.

A row brings the gradients of three classes and their mean curvature, which one instruction adds.
"""

import math

import numpy as np

from streambayes.engine.arithmetic import add_four, larger, plain, single
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Extent, Scalar, Use, scratch
from streambayes.trees.binning import BINS, MOST_PICKS, Bins, credit_split
from streambayes.trees.forest import DEEPEST, INSIDE, LEAVES, MISSING, NODES, OUTSIDE, Forest

LANES = 3
CURVATURE = LANES
RIDGE = single(2.0)
_LEAST_CURVATURE = np.float32(0.7)  # of a leaf
_LEAST_GAIN = 2.0
_BOLD_NODES = 3  # the first two splits need no gain, since an interaction may show only below


class Splits(Block):
    """The rows of a node are `order[start:end]`."""

    most_leaves = Extent("leaves", stored="leaves", start=2)
    slopes = scratch("tree_rows", LANES + 1, dtype=np.float32)
    order = scratch("tree_rows", dtype=np.int32)
    aside = scratch("tree_rows", dtype=np.int32)
    histogram = scratch("leaves", MOST_PICKS * BINS, LANES + 1, dtype=np.float32)

    nodes = Scalar(int, Use.SCRATCH)
    start = scratch(NODES, dtype=np.int32)
    end = scratch(NODES, dtype=np.int32)
    depth = scratch(NODES, dtype=np.int8)
    place = scratch(NODES, dtype=np.int8)  # of its histogram
    gain = scratch(NODES)
    pick = scratch(NODES, dtype=np.int8)
    bin = scratch(NODES, dtype=np.int8)  # that goes inside; with those above it, for a number
    missing_way = scratch(NODES, dtype=np.int8)

    def is_consistent(self) -> bool:
        return self.most_leaves <= LEAVES


@kernel
def _count(splits: Splits, bins: Bins, node: int) -> None:
    histogram = splits.histogram[splits.place[node]]
    for i in range(MOST_PICKS * BINS):
        for lane in range(LANES + 1):
            histogram[i, lane] = 0
    order = splits.order
    packed = bins.packed
    slopes = splits.slopes
    picks = bins.picks
    for p in range(splits.start[node], splits.end[node]):
        r = order[p]
        word = packed[r]
        for pick in range(picks):
            add_four(histogram[pick * BINS + ((word >> 8 * pick) & 255)], slopes[r])


@hot_kernel
def _fit(a: float, b: float, c: float, curvature: float) -> float:
    """Twice the loss that a Newton step on one leaf would save."""
    return (a * a + b * b + c * c) / (curvature + RIDGE)


@kernel
def _find_split(splits: Splits, bins: Bins, node: int) -> None:
    histogram = splits.histogram[splits.place[node]]
    zero = single(0)
    all_a = all_b = all_c = all_curvature = zero
    for b in range(BINS):
        all_a += histogram[b, 0]
        all_b += histogram[b, 1]
        all_c += histogram[b, 2]
        all_curvature += histogram[b, CURVATURE]
    whole = _fit(all_a, all_b, all_c, all_curvature)
    best = whole
    can_split = splits.depth[node] < DEEPEST and all_curvature > 2 * _LEAST_CURVATURE
    for pick in range(bins.picks if can_split else 0):
        missing = histogram[pick * BINS]
        kept = zero if bins.is_category[pick] else np.float32(1)
        for missing_way in range(2 if missing[CURVATURE] > 0.01 else 1):
            extra = np.float32(missing_way == INSIDE)
            sum_a = sum_b = sum_c = sum_curvature = zero
            for b in range(BINS - 1, bins.is_category[pick], -1):
                here = histogram[pick * BINS + b]
                sum_a = kept * sum_a + here[0]
                sum_b = kept * sum_b + here[1]
                sum_c = kept * sum_c + here[2]
                sum_curvature = kept * sum_curvature + here[CURVATURE]
                if not here[CURVATURE] > 1e-4:
                    continue
                in_a = sum_a + extra * missing[0]
                in_b = sum_b + extra * missing[1]
                in_c = sum_c + extra * missing[2]
                inside = sum_curvature + extra * missing[CURVATURE]
                outside = all_curvature - inside
                fit = _fit(in_a, in_b, in_c, inside)
                fit += _fit(all_a - in_a, all_b - in_b, all_c - in_c, outside)
                if fit > best and inside > _LEAST_CURVATURE and outside > _LEAST_CURVATURE:
                    best = fit
                    splits.pick[node] = pick
                    splits.bin[node] = b
                    splits.missing_way[node] = missing_way
    splits.gain[node] = best - whole


@kernel
def _partition(splits: Splits, bins: Bins, node: int) -> tuple[int, bool]:
    """Put the rows that go outside first. Returns where the others start, and if any is missing."""
    pick = splits.pick[node]
    inside_bins = (1 if bins.is_category[pick] else -1) << splits.bin[node]
    inside_bins |= splits.missing_way[node] == INSIDE
    order = splits.order
    aside = splits.aside
    packed = bins.packed
    shift = 8 * pick
    middle = int(splits.start[node])
    moved = 0
    has_missing = False
    for p in range(splits.start[node], splits.end[node]):
        r = order[p]
        b = (packed[r] >> shift) & 255
        is_inside = (inside_bins >> b) & 1
        order[middle] = r
        aside[moved] = r
        middle += 1 - is_inside
        moved += is_inside
        has_missing |= b == 0
    for p in range(moved):
        order[middle + p] = aside[p]
    return middle, has_missing


@kernel
def _add_leaf(splits: Splits, forest: Forest, t: int, start: int, end: int, depth: int) -> int:
    node = splits.nodes
    splits.nodes += 1
    splits.start[node] = start
    splits.end[node] = end
    splits.depth[node] = depth
    forest.depth[t] = larger(forest.depth[t], depth)
    forest.column[t, node] = 0
    for way in range(3):
        forest.child[t, node, way] = node
    return node


@kernel
def _write_test(splits: Splits, bins: Bins, node: int, forest: Forest, t: int) -> None:
    pick = splits.pick[node]
    b = splits.bin[node]
    forest.column[t, node] = bins.column[pick]
    cut = bins.cut[pick, b - 2] if b >= 2 else -math.inf
    forest.low[t, node] = cut - 0.5 if bins.is_category[pick] else cut
    forest.high[t, node] = cut if bins.is_category[pick] else math.inf


@kernel
def _split(splits: Splits, bins: Bins, node: int, forest: Forest, t: int) -> None:
    middle, has_missing = _partition(splits, bins, node)
    start = int(splits.start[node])
    end = int(splits.end[node])
    depth = splits.depth[node] + 1
    outside = _add_leaf(splits, forest, t, start, middle, depth)
    inside = _add_leaf(splits, forest, t, middle, end, depth)
    _write_test(splits, bins, node, forest, t)
    child = forest.child[t, node]
    child[OUTSIDE] = outside
    child[INSIDE] = inside
    # Where no row lacked the value, one that lacks it goes no further.
    child[MISSING] = child[splits.missing_way[node]] if has_missing else node
    credit_split(bins, splits.pick[node], splits.gain[node])
    splits.gain[node] = 0.0

    # Only the smaller child's rows are counted. The other has the rest of its parent's.
    small = outside if middle - start < end - middle else inside
    large = outside + inside - small
    splits.place[small] = splits.nodes // 2
    splits.place[large] = splits.place[node]
    _count(splits, bins, small)
    counted = splits.histogram[splits.place[small]]
    rest = splits.histogram[splits.place[large]]
    for i in range(bins.picks * BINS):
        for lane in range(LANES + 1):
            rest[i, lane] -= counted[i, lane]
    _find_split(splits, bins, outside)
    _find_split(splits, bins, inside)


@kernel
def grow_shape(splits: Splits, bins: Bins, rows: int, forest: Forest, t: int) -> None:
    """Write the tests of tree `t`, from `slopes` and the binned window."""
    for r in range(rows):
        splits.order[r] = r
    splits.nodes = 0
    forest.depth[t] = 0
    none = plain(0)
    root = _add_leaf(splits, forest, t, none, rows, none)
    splits.place[root] = 0
    _count(splits, bins, root)
    _find_split(splits, bins, root)
    while splits.nodes < 2 * splits.most_leaves - 1:
        best = 0
        for node in range(splits.nodes):
            if splits.gain[node] > splits.gain[best]:
                best = node
        if not splits.gain[best] > (_LEAST_GAIN if splits.nodes > _BOLD_NODES else 0.0):
            break
        _split(splits, bins, best, forest, t)
    if rows > 8 * splits.most_leaves and splits.most_leaves < LEAVES:
        splits.most_leaves = min(2 * splits.most_leaves, LEAVES)
