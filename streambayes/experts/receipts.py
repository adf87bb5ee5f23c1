"""A receipt: what the experts said about a row, and its derived columns, when it was predicted.

It is a vector of single-precision floats that names classes and columns by their tags, so that any
model of this kind can read it. Its layout is part of the stored formats:

    the number of options, the number of columns, the number of classes in the last option
    for each option: a class's tag, then each expert's opinion of it
    for each derived column that had a value: its tag, then that value

With many classes, the last option stands for all but the likeliest, and has the tag `OTHERS`.
"""

import math

import numpy as np

from streambayes.engine.arithmetic import TINY, log, rough_exp
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Scalar, Use, Vector, scratch
from streambayes.experts.panel import EXPERTS, Panel
from streambayes.trees.columns import MOST_DERIVED, RECENT_ODDS, SHARE, Columns

OPTIONS, COLUMNS, POOLED = range(3)
HEADER = 3
MOST_OPTIONS = 12
OTHERS = -1
NEVER, JUST_NOW, EARLIER = range(3)
LONGEST_RECEIPT = HEADER + MOST_OPTIONS * (1 + EXPERTS) + 2 * MOST_DERIVED


class Desk(Block):
    receipt = scratch(LONGEST_RECEIPT, dtype=np.float32)  # of the row in hand
    asked = Scalar(int, Use.SETTING)  # when it was predicted; this outlasts a resize
    slot = Scalar(int, Use.SCRATCH)  # of its pending receipt, or -1
    is_listed = scratch("classes", dtype=np.int8)


@hot_kernel
def option_at(option: int) -> int:
    return HEADER + option * (1 + EXPERTS)


@hot_kernel
def length_of(receipt: Vector) -> int:
    return option_at(int(receipt[OPTIONS])) + 2 * int(receipt[COLUMNS])


@kernel
def copy_receipt(source: Vector, first: int, room: int, target: Vector) -> bool:
    """Copy the receipt at `source[first]`, unless it is malformed or longer than `room`."""
    if room < HEADER:
        return False
    options = source[first + OPTIONS]
    columns = source[first + COLUMNS]
    if not (1 <= options <= MOST_OPTIONS and 0 <= columns <= MOST_DERIVED):
        return False
    opinions_end = option_at(int(options))
    length = opinions_end + 2 * int(columns)
    is_sound = length <= room and source[first + POOLED] >= 1
    for i in range(opinions_end if is_sound else 0):
        is_sound &= abs(source[first + i]) < 2**24
    for i in range(length if is_sound else 0):
        target[i] = source[first + i]
    return is_sound


@kernel
def _list_likeliest(desk: Desk, scores: Vector, classes: int) -> None:
    for c in range(classes):
        desk.is_listed[c] = classes <= MOST_OPTIONS
    for _ in range(MOST_OPTIONS - 1 if classes > MOST_OPTIONS else 0):
        best = 0
        top = -math.inf
        for c in range(classes):
            if scores[c] > top and not desk.is_listed[c]:
                best = c
                top = scores[c]
        desk.is_listed[best] = 1


@kernel
def write_receipt(
    desk: Desk, panel: Panel, scores: Vector, tags: Vector, classes: int, columns: Columns
) -> None:
    """Write the receipt of the row in hand, whose mixed `scores` rank the classes."""
    receipt = desk.receipt
    _list_likeliest(desk, scores, classes)
    options = 0
    for c in range(classes):
        if desk.is_listed[c]:
            receipt[option_at(options)] = tags[c]
            for expert in range(EXPERTS):
                receipt[option_at(options) + 1 + expert] = panel.opinion[expert, c]
            options += 1
    receipt[POOLED] = 1
    if options < classes:
        pooled = classes - options
        receipt[POOLED] = pooled
        receipt[option_at(options)] = OTHERS
        for expert in range(EXPERTS):
            total = TINY
            for c in range(classes):
                unlisted = np.float32(1 - desk.is_listed[c])
                total += unlisted * rough_exp(np.float32(panel.opinion[expert, c]))
            receipt[option_at(options) + 1 + expert] = log(total / pooled)
        options += 1
    receipt[OPTIONS] = options
    start = option_at(options)
    written = 0
    for column in range(columns.count if columns.derived else 0):
        has_value = columns.measure[column] >= SHARE and not math.isnan(columns.value[column])
        if has_value and written < MOST_DERIVED:
            receipt[start + 2 * written] = columns.tag[column]
            receipt[start + 2 * written + 1] = columns.value[column]
            written += 1
    receipt[COLUMNS] = written


@kernel
def recall_columns(receipt: Vector, columns: Columns) -> None:
    """Put the derived columns back as they were when the row was predicted."""
    start = option_at(int(receipt[OPTIONS]))
    count = int(receipt[COLUMNS])
    for column in range(columns.count if columns.derived else 0):
        if columns.measure[column] >= SHARE:
            columns.value[column] = math.nan
    column = 0
    for entry in range(count):
        for _ in range(columns.count):  # going on from the last, since the order is often the same
            column = column + 1 if column + 1 < columns.count else 0
            if columns.tag[column] == receipt[start + 2 * entry]:
                columns.value[column] = receipt[start + 2 * entry + 1]
                break


@kernel
def hide_fresh_columns(columns: Columns) -> None:
    """A row that was never asked cannot show what fresh columns are worth once they are stale."""
    for column in range(columns.count if columns.derived else 0):
        if columns.measure[column] >= RECENT_ODDS:
            columns.value[column] = math.nan


@kernel
def option_of(receipt: Vector, tag: int) -> int:
    """The option of the class with this tag; -1 if that class was not known."""
    options = int(receipt[OPTIONS])
    for option in range(options):
        if receipt[option_at(option)] == tag:
            return option
    return options - 1 if receipt[option_at(options - 1)] == OTHERS else -1
