"""The row in hand, sorted by kind and with missing values left out."""

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import exact_kernel
from streambayes.engine.fields import Scalar, Use, Vector, scratch
from streambayes.inputs.codes import BAG, CATEGORY, NUMBER, index_of, tag_of
from streambayes.inputs.rows import Rows
from streambayes.inputs.values import LARGEST


class Row(Block):
    numbers = Scalar(int, Use.SCRATCH)
    numeric = scratch("attributes", dtype=np.int64)
    value = scratch("attributes")
    is_usual = Scalar(int, Use.SCRATCH)  # whether they count up from `first`, and all are known
    first = Scalar(int, Use.SCRATCH)

    categories = Scalar(int, Use.SCRATCH)
    categorical = scratch("attributes", dtype=np.int64)
    category = scratch("attributes", dtype=np.int64)

    bags = Scalar(int, Use.SCRATCH)
    bag = scratch("attributes", dtype=np.int64)
    bag_start = scratch("attributes", dtype=np.int64)  # bag j: words bag_start[j]:bag_start[j + 1]
    word = scratch("words", dtype=np.int64)
    amount = scratch("words")

    is_measured = Scalar(int, Use.SCRATCH)
    distance = scratch("classes")  # as `Rows.distances`
    has_novelty = Scalar(int, Use.SCRATCH)  # whether something not yet learned was left out


@exact_kernel
def _read_run(row: Row, rows: Rows, entry: int, start: int, low: Vector) -> tuple[bool, bool]:
    """Returns whether all of the row's run is present and known, and whether it is as before."""
    first = index_of(rows.codes[entry])
    places = rows.places
    values = rows.values
    numeric = row.numeric
    value = row.value
    n = rows.run
    changes = gaps = 0
    if not (row.is_usual and row.first == first and row.numbers == n):
        for j in range(n):
            changes |= numeric[j] != first + j
            numeric[j] = first + j
    if rows.is_table:  # each step has a loop of its own, since only simple ones vectorise
        changes = 1
        for j in range(n):
            value[j] = values[start + places[j]]
    else:
        for j in range(n):
            changes |= value[j] != values[entry + j]
            value[j] = values[entry + j]
    for j in range(n):
        gaps |= (abs(value[j]) <= LARGEST) & (low[first + j] <= LARGEST) ^ True
    row.first = first
    return gaps == 0, changes == 0


@exact_kernel
def read_row(
    row: Row, rows: Rows, i: int, low: Vector, cell_uses: Vector, keep_novel: bool
) -> bool:
    """Take row `i` in hand. Returns whether it equals the row that was in hand before.

    `low` is infinite for attributes, and `cell_uses` zero for cells, that are not yet learned.
    """
    codes = rows.codes
    places = rows.places
    values = rows.values
    is_table = rows.is_table
    numeric = row.numeric
    value = row.value
    categorical = row.categorical
    category = row.category
    first, last = (0, rows.width) if is_table else (places[i], places[i + 1])
    start = i * rows.step
    numbers = 0
    categories = 0
    bags = 0
    words = 0
    usual = False
    same = True
    novel = False
    if rows.run:
        usual, same = _read_run(row, rows, first, start, low)
        numbers = rows.run if usual else 0
    for j in range(first + numbers, last):
        index = index_of(codes[j])
        tag = tag_of(codes[j])
        x = values[start + places[j] if is_table else j]
        if not abs(x) <= LARGEST:
            continue
        if tag == NUMBER:
            if keep_novel or low[index] <= LARGEST:
                same &= (numeric[numbers] == index) & (value[numbers] == x)
                numeric[numbers] = index
                value[numbers] = x
                numbers += 1
            else:
                novel = True
        elif tag == CATEGORY:
            cell = int(x)
            if cell >= 0 and (keep_novel or cell_uses[cell] > 0):
                same &= category[categories] == cell
                categorical[categories] = index
                category[categories] = cell
                categories += 1
            else:
                novel |= cell >= 0
        elif tag == BAG:
            row.bag[bags] = index
            row.bag_start[bags] = words
            bags += 1
        elif index >= 0 and x > 0:
            if keep_novel or cell_uses[index] > 0:
                row.word[words] = index
                row.amount[words] = x
                words += 1
            else:
                novel = True
    same &= (numbers == row.numbers) & (categories == row.categories) & (bags + row.bags == 0)
    row.numbers = numbers
    row.categories = categories
    row.bags = bags
    row.bag_start[bags] = words
    row.has_novelty = novel
    row.is_usual = usual and numbers == rows.run
    return same
