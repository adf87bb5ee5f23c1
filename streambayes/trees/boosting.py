"""Replaces the oldest tree by one fitted to what the others leave unexplained in the window."""

import math

import numpy as np

from streambayes.engine.arithmetic import larger, plain, rough_exp, smaller
from streambayes.engine.block import Block
from streambayes.engine.chance import Dice, below
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Part, Vector, scratch
from streambayes.trees.binning import Bins, bin_window
from streambayes.trees.columns import Columns
from streambayes.trees.forest import (
    INSIDE,
    NODES,
    OUTSIDE,
    STEP,
    Forest,
    add_tree,
    free_slot,
    sum_window,
)
from streambayes.trees.splitting import CURVATURE, LANES, RIDGE, Splits, grow_shape
from streambayes.trees.window import Window

_RATE = 0.16
_LONGEST_STEP = 1.6


class Booster(Block):
    dice = Part(Dice, stored="dice")
    bins = Part(Bins, stored="bins")
    splits = Part(Splits, stored="splits")

    offset = scratch("classes", dtype=np.float32)  # ln P(class), to which the trees add
    weight = scratch("tree_rows", dtype=np.float32)
    top = scratch("tree_rows", dtype=np.float32)  # each row's highest score
    scale = scratch("tree_rows", dtype=np.float32)  # 1 / its softmax's denominator
    gradient = scratch("tree_rows", dtype=np.float32)  # of one class
    curvature = scratch("tree_rows", dtype=np.float32)
    error = scratch("tree_rows", dtype=np.float32)
    node_gradient = scratch(NODES)
    node_curvature = scratch(NODES)


@kernel
def _normalise(booster: Booster, forest: Forest, window: Window, classes: int, unit: float) -> None:
    rows = window.held
    top = booster.top
    scale = booster.scale
    for r in range(rows):
        booster.weight[r] = smaller(window.weight[r] / unit, 1e6) * (window.label[r] >= 0)
        top[r] = -math.inf
        scale[r] = 0
    for c in range(classes):
        totals = forest.totals[c]
        offset = booster.offset[c]
        for r in range(rows):
            score = offset + totals[r]
            top[r] = score if score > top[r] else top[r]
    for c in range(classes):
        totals = forest.totals[c]
        offset = booster.offset[c]
        for r in range(rows):
            scale[r] += rough_exp(offset + totals[r] - top[r])
    for r in range(rows):
        scale[r] = np.float32(1) / scale[r]


@kernel
def _differentiate(booster: Booster, forest: Forest, window: Window, c: int) -> None:
    """Set the `gradient` and `curvature` of each row's log likelihood in the score of class `c`."""
    totals = forest.totals[c]
    offset = booster.offset[c]
    top = booster.top
    scale = booster.scale
    weight = booster.weight
    labels = window.label
    gradient = booster.gradient
    curvature = booster.curvature
    for r in range(window.held):
        p = rough_exp(offset + totals[r] - top[r]) * scale[r]
        gradient[r] = weight[r] * (np.float32(labels[r] == c) - p)
        curvature[r] = weight[r] * p * (np.float32(1) - p)


@kernel
def _set_slopes(booster: Booster, forest: Forest, window: Window, classes: int) -> None:
    """Choose the classes that the tree's shape is to serve. Of two, either tells all."""
    lanes = 1 if classes == 2 else LANES
    slopes = booster.splits.slopes
    rows = window.held
    for r in range(rows):
        booster.error[r] = 0
        for lane in range(LANES + 1):
            slopes[r, lane] = 0
    first = below(booster.dice, classes)
    stride = 1 + below(booster.dice, larger((classes - 1) // 2, 1))
    for lane in range(lanes):
        _differentiate(booster, forest, window, (first + lane * stride) % classes)
        for r in range(rows):
            slopes[r, lane] = booster.gradient[r]
            slopes[r, CURVATURE] += booster.curvature[r] * np.float32(1 / lanes)
            booster.error[r] += abs(booster.gradient[r])


@kernel
def _set_values(booster: Booster, forest: Forest, t: int, c: int, rate: float) -> None:
    """Give each node a damped Newton step for class `c`. Children come after their parent."""
    splits = booster.splits
    order = splits.order
    for node in range(splits.nodes - 1, -1, -1):
        outside = forest.child[t, node, OUTSIDE]
        inside = forest.child[t, node, INSIDE]
        gradient = curvature = 0.0
        if inside == node:
            for p in range(splits.start[node], splits.end[node]):
                gradient += booster.gradient[order[p]]
                curvature += booster.curvature[order[p]]
                forest.node[order[p]] = node
        else:
            gradient = booster.node_gradient[outside] + booster.node_gradient[inside]
            curvature = booster.node_curvature[outside] + booster.node_curvature[inside]
        booster.node_gradient[node] = gradient
        booster.node_curvature[node] = curvature
        step = larger(smaller(rate * gradient / (curvature + RIDGE), _LONGEST_STEP), -_LONGEST_STEP)
        forest.value[t, node, c] = np.rint(step / STEP) * STEP


@kernel
def replace_tree(
    booster: Booster,
    forest: Forest,
    window: Window,
    columns: Columns,
    log_shares: Vector,
    classes: int,
    unit: float,
    haste: float,
) -> None:
    """`haste` multiplies the learning rate. Needs two classes, a column and a row."""
    sum_window(forest, window, classes)
    t = free_slot(forest, window, classes)
    for c in range(classes):
        booster.offset[c] = log_shares[c]
    _normalise(booster, forest, window, classes, unit)
    _set_slopes(booster, forest, window, classes)
    bin_window(booster.bins, columns, window, booster.error, booster.dice)
    grow_shape(booster.splits, booster.bins, window.held, forest, t)
    # Two scores move their difference twice as far. Of many classes, a shape serves only a few.
    rate = _RATE / 2 if classes == 2 else _RATE * math.sqrt(classes / LANES)
    for c in range(classes):
        _differentiate(booster, forest, window, c)
        _set_values(booster, forest, t, c, haste * rate)
    add_tree(forest, t, plain(0), window.held, classes, plain(1))
