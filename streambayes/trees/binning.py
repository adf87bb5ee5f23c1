"""Picks the columns for one tree, and cuts each into bins at values drawn from the window."""

import math

import numpy as np

from streambayes.engine.arithmetic import TINY, log, smaller
from streambayes.engine.block import Block
from streambayes.engine.chance import Dice, below, uniform
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Use, Vector, scratch
from streambayes.trees.columns import CATEGORY, Columns
from streambayes.trees.window import Window

MOST_PICKS = 8  # so that a row's bins fit one word
BINS = 32
CUTS = BINS - 2  # bin 0 holds missing values
_HARD_ROWS = 128
_HARD_CUTS = 22  # are drawn from rows in proportion to their errors, so rare tails get some
_TRIES = 6
_CURIOSITY = 0.15  # the odds of picking a useless column, against an average one's
_FADING = 0.1


class Bins(Block):
    """A number's bin is 1 + the count of cuts below it. A category's is 2 + its cut, or else 1."""

    gain = Array("columns", fill=1, stored="gain")  # what splits on each have lately brought
    picks = Scalar(int, Use.SCRATCH)
    column = scratch(MOST_PICKS, dtype=np.int64)
    is_category = scratch(MOST_PICKS, dtype=np.int64)
    cut = scratch(MOST_PICKS, CUTS, dtype=np.float32)  # rising, then NaN
    packed = scratch("tree_rows", dtype=np.int64)  # a byte for each pick
    lot = scratch("columns")
    hard_row = scratch(_HARD_ROWS, dtype=np.int64)


@kernel
def credit_split(bins: Bins, pick: int, gain: float) -> None:
    bins.gain[bins.column[pick]] += _FADING * gain


@kernel
def _pick_columns(bins: Bins, columns: Columns, dice: Dice) -> None:
    """Draw without replacement, in proportion to gain."""
    mean = TINY
    for column in range(columns.count):
        mean += bins.gain[column] / columns.count
    for column in range(columns.count):
        bins.lot[column] = -log(uniform(dice)) / (bins.gain[column] / mean + _CURIOSITY)
    bins.picks = smaller(MOST_PICKS, (4 * columns.count + 4) // 5)
    for pick in range(bins.picks):
        drawn = 0
        for column in range(columns.count):
            if bins.lot[column] < bins.lot[drawn]:
                drawn = column
        bins.lot[drawn] = math.inf
        bins.gain[drawn] *= 1 - _FADING
        bins.column[pick] = drawn
        bins.is_category[pick] = columns.measure[drawn] == CATEGORY


@kernel
def _draw_hard_rows(bins: Bins, error: Vector, rows: int, dice: Dice) -> None:
    total = 0.0
    for r in range(rows):
        total += error[r]
    r = 0
    passed = 1.0 * error[0]
    offset = uniform(dice)
    for drawn in range(_HARD_ROWS):
        while r < rows - 1 and passed < (drawn + offset) * total / _HARD_ROWS:
            r += 1
            passed += error[r]
        bins.hard_row[drawn] = r


@kernel
def _draw_cuts(bins: Bins, cuts: Vector, values: Vector, rows: int, dice: Dice) -> None:
    """Distinct values, so that a column that is mostly one value still has its others cut."""
    found = 0
    for attempt in range(CUTS * _TRIES):
        is_hard = found < _HARD_CUTS and attempt < CUTS * _TRIES // 2
        x = values[bins.hard_row[below(dice, _HARD_ROWS)] if is_hard else below(dice, rows)]
        place = 0
        while place < found and cuts[place] < x:
            place += 1
        if math.isnan(x) or (place < found and cuts[place] == x):
            continue
        for later in range(found, place, -1):
            cuts[later] = cuts[later - 1]
        cuts[place] = x
        found += 1
        if found == CUTS:
            break
    for unused in range(found, CUTS):
        cuts[unused] = math.nan


@kernel
def _pack(
    packed: Vector, values: Vector, rows: int, cuts: Vector, pick: int, is_category: int
) -> None:
    shift = 8 * pick
    if is_category:
        for r in range(rows):
            x = values[r]
            found = np.int32(x == x)
            for b in range(CUTS):
                found = np.int32(b + 2) if x == cuts[b] else found
            packed[r] |= np.int64(found) << shift
    else:
        for r in range(rows):
            x = values[r]
            found = np.int32(x == x)
            for b in range(CUTS):
                found = np.int32(found + np.int32(x > cuts[b]))
            packed[r] |= np.int64(found) << shift


@kernel
def bin_window(bins: Bins, columns: Columns, window: Window, error: Vector, dice: Dice) -> None:
    rows = window.held
    _pick_columns(bins, columns, dice)
    _draw_hard_rows(bins, error, rows, dice)
    for r in range(rows):
        bins.packed[r] = 0
    for pick in range(bins.picks):
        values = window.value[bins.column[pick]]
        _draw_cuts(bins, bins.cut[pick], values, rows, dice)
        _pack(bins.packed, values, rows, bins.cut[pick], pick, bins.is_category[pick])
