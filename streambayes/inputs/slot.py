"""Buffers for one row, reused by every one-row call."""

import functools
import struct
from collections.abc import Sequence

import numpy as np

from streambayes.inputs.encoder import Plan
from streambayes.inputs.rows import Rows, Steps, leading_run


class Slot:
    """Python writes to the buffers, and reads the answer, through memory views: the fastest way."""

    def __init__(self, capacity: int = 0, classes: int = 0) -> None:
        self.capacity = capacity
        rows = Rows.table([0] * capacity, np.zeros((1, capacity)))
        self.rows = rows.follow(Steps.asking(1, classes), 0)
        rows.places, rows.run = np.arange(capacity), 0
        self.address = rows.address
        self.codes, self.values = rows.codes.data, rows.values.data
        self.label, self.weight = rows.labels.data, rows.weights.data
        self.probabilities, self.best = rows.probabilities[0].data, rows.best.data
        self.plan: Plan | None = None
        self.size = -1

    def fitting(self, entries: int, classes: int) -> "Slot":
        """This slot, or a larger one if need be."""
        fits = entries <= self.capacity and classes <= len(self.probabilities)
        return self if fits else Slot(2 * entries, classes)

    def hold(self, codes: Sequence[int], values: Sequence[float]) -> None:
        self.rows.width = count = len(codes)
        struct.pack_into(f"{count}q", self.codes, 0, *codes)
        struct.pack_into(f"{count}d", self.values, 0, *values)

    def follow(self, plan: Plan) -> None:
        """From now on `pack(*read(x))` holds any `x` of `size` attributes that fits the plan."""
        self.hold(plan.codes, [0.0] * len(plan.codes))
        self.rows.run = leading_run(np.array(plan.codes))
        self.plan, self.size, self.read = plan, plan.size, plan.read
        self.pack = functools.partial(plan.layout.pack_into, self.values, 0)
