"""Puts one model's window and trees in the terms of another, for a merge."""

import math

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.statistics.tags import LARGEST_TAG, Tags
from streambayes.trees.columns import CATEGORY, Columns
from streambayes.trees.forest import Forest
from streambayes.trees.window import Window


def renumber_categories(
    window: Window, forest: Forest, columns: Columns, old: Tags, new: Tags
) -> None:
    """A category that was dropped gets the serial number 0, which no row has."""
    learned = np.flatnonzero(old.serial)
    learned = learned[np.argsort(old.serial[learned] & LARGEST_TAG)]
    before = np.append(old.serial[learned] & LARGEST_TAG, math.nan)
    after = np.append(new.serial[learned] & LARGEST_TAG, math.nan)

    def translated(numbers: Vector) -> Vector:
        places = np.searchsorted(before, numbers)
        return np.where((before[places] == numbers) | np.isnan(numbers), after[places], 0)

    is_category = columns.measure == CATEGORY
    window.value[is_category] = translated(window.value[is_category])
    tests = is_category[forest.column]
    forest.high[tests] = translated(forest.high[tests])
    forest.low[tests] = forest.high[tests] - 0.5


def move_columns(window: Window, forest: Forest, old: Columns, move: Vector, new: Columns) -> None:
    """`move` gives each column's new place, or -1. A row stops at a node whose column has none."""
    shift = np.zeros_like(old.origin)
    shift[: len(move)] = old.origin[: len(move)] - new.origin[move]
    kept = np.flatnonzero(move >= 0)
    values = np.full_like(window.value, math.nan)
    values[move[kept]] = window.value[kept] + shift[kept, None]
    window.value = values
    forest.low += shift[forest.column]
    column = np.append(move, -1)[np.minimum(forest.column, len(move))]
    trees, nodes = np.nonzero(column < 0)
    forest.child[trees, nodes] = nodes[:, None]
    forest.column = np.maximum(column, 0)
