"""Rows as kernels read them: a code and a value for each entry."""

from collections.abc import Sequence

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.fields import Array, Scalar, Vector
from streambayes.inputs.codes import BAG, NUMBER, code_of, index_of, tag_of

HELD, EXCHANGED, DISCARDED = range(3)  # receipts stay in the model, go to the caller, or neither


def _leading_run(codes: Vector) -> int:
    """How many of the first codes are numbers of consecutive attributes."""
    expected = code_of(index_of(codes[:1]) + np.arange(len(codes)), NUMBER)
    return int(np.append(codes == expected, False).argmin())


UNLESS_LABELLED = 2  # in `asked`, beside 0 and 1


class Steps:
    """What to do with each row of a batch, and where its answer goes."""

    def __init__(self, labels: Vector, weights: Vector, asked: Vector, classes: int) -> None:
        self.labels = labels
        self.weights = weights
        self.asked = asked
        self.probabilities = np.zeros((len(labels), classes))
        self.known = np.zeros(len(labels), np.int32)
        self.best = np.full(len(labels), -1, np.int32)

    @classmethod
    def asking(cls, count: int, classes: int) -> "Steps":
        """Steps that predict each row, or only learn it if it is then given a label."""
        asked = np.full(count, UNLESS_LABELLED, np.uint8)
        return cls(np.full(count, -1, np.int32), np.ones(count), asked, classes)


class Rows(Block):
    """Rows for one call of a kernel.

    In a table, all rows share `width` codes, and entry j of row i has the value
    `values[i * step + places[j]]`. Otherwise row i is entries `places[i]` to `places[i + 1]`.
    """

    count = Scalar(int)
    done = Scalar(int)  # the row at which the loop stopped for Python, and will go on
    repeat = Scalar(int)  # and the step within that row
    most_rows = Scalar(int)
    most_entries = Scalar(int)
    is_table = Scalar(int)
    width = Scalar(int)
    step = Scalar(int)
    run = Scalar(int)  # how many of each row's first codes are numbers of consecutive attributes
    flush = Scalar(int)  # whether to bring all deferred statistics up to date
    codes = Array("entries", dtype=np.int64)
    values = Array("entries")
    places = Array("entries", dtype=np.int64)

    labels = Array("rows", dtype=np.int32)  # the class to learn, or -1
    weights = Array("rows")
    asked = Array("rows", dtype=np.uint8)
    answers = Scalar(int)  # whether `probabilities` is wanted
    probabilities = Array("rows", "classes")
    known = Array("rows", dtype=np.int32)
    best = Array("rows", dtype=np.int32)

    receipts = Scalar(int)  # what becomes of them; the arrays are those of an `Exchange`
    given = Array("floats", dtype=np.float32)
    given_start = Array("rows", dtype=np.int64)
    issued = Array("floats", dtype=np.float32)
    issued_end = Array("rows", dtype=np.int64)
    issued_floats = Array(1, dtype=np.int64)

    is_measured = Scalar(int)
    distances = Array("rows", "classes")  # squared, from each class's ellipsoid; or NaN

    @classmethod
    def table(cls, codes: Sequence[int], values: Vector, flush: int = 0) -> "Rows":
        """Rows from a (rows, codes) matrix in either memory order. Negative codes are left out."""
        by_column = values.flags.f_contiguous and not values.flags.c_contiguous
        given = np.array(codes, np.int64)
        columns = np.flatnonzero(given >= 0)
        if not np.any(tag_of(given[columns]) >= BAG):  # sum in one order, whatever the columns'
            columns = columns[np.lexsort((given[columns], tag_of(given[columns])))]
        return cls(
            count=len(values),
            is_table=1,
            flush=flush,
            width=len(columns),
            run=_leading_run(given[columns]),
            step=1 if by_column else len(codes),
            codes=given[columns],
            values=values.ravel("F" if by_column else "C"),
            places=columns * (len(values) if by_column else 1),
        )

    def part(self, rows: slice) -> "Rows":
        """Narrow a table to these rows."""
        self.values = self.values[rows.start * self.step :]
        self.count = rows.stop - rows.start
        return self

    def longest(self) -> int:
        """The most entries in one of the rows that are still to run."""
        return (
            self.width
            if self.is_table
            else int(np.diff(self.places[self.done : self.count + 1]).max(initial=0))
        )

    def follow(self, steps: Steps, first: int) -> "Rows":
        """Take labels from, and give answers to, the steps from `first` on."""
        for name, column in vars(steps).items():
            setattr(self, name, column[first : first + self.count])
        self.answers = steps.probabilities.size > 0
        return self
