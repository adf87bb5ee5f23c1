"""How often each category and word has come with each class."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, kernel
from streambayes.engine.fields import Array, Scalar, Use
from streambayes.inputs.row import Row


class Tallies(Block):
    count = Array("cells", "classes", decays=True, stored="count")
    owner = Array("cells", dtype=np.int64, fill=-1, refers="attributes", stored="owner")
    """-1 until it is learned."""
    total = Array("attributes", "classes", decays=True, stored="total")  # of the attribute's cells
    distinct = Array("attributes", stored="distinct")  # its number of cells
    once_per_row = Scalar(int, Use.SETTING)  # whether a word counts only as present

    def absorb(self, others: Sequence[Self]) -> None:
        for other in others:
            self.count += other.count
            self.owner = np.maximum(self.owner, other.owner)

    def recount(self) -> None:
        owners = self.owner + 1  # so that cells not yet learned fall in a bin of their own
        bins = len(self.distinct) + 1
        self.distinct = np.bincount(owners, minlength=bins)[1:]
        for c, counts in enumerate(self.count.T):
            self.total[:, c] = np.bincount(owners, counts, bins)[1:]


@kernel
def _tally(tallies: Tallies, attribute: int, cell: int, label: int, amount: float) -> None:
    if tallies.owner[cell] < 0:
        tallies.owner[cell] = attribute
        tallies.distinct[attribute] += 1
    tallies.count[cell, label] += amount
    tallies.total[attribute, label] += amount


@hot_kernel
def learn_tallies(tallies: Tallies, row: Row, label: int, amount: float) -> None:
    for j in range(row.categories):
        _tally(tallies, row.categorical[j], row.category[j], label, amount)
    for b in range(row.bags):
        for j in range(row.bag_start[b], row.bag_start[b + 1]):
            times = 1.0 if tallies.once_per_row else row.amount[j]
            _tally(tallies, row.bag[b], row.word[j], label, amount * times)
