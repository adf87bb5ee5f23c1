"""The linear expert: Bayesian logistic regression on numbers, bins, categories, pairs and words.

Each coefficient has a normal posterior, which a labelled row moves by one Laplace step. Unlike
counts, coefficients share the credit among attributes that repeat each other.
"""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, plain, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel, inlined, kernel
from streambayes.engine.fields import Array, Part, Scalar, Use, Vector, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.odds import HISTOGRAMS, OddsState
from streambayes.evidence.state import Step
from streambayes.experts.alarm import Alarm, rings
from streambayes.experts.pairs import Pairs, find_pairs, make_room_for_pairs
from streambayes.experts.panel import LINEAR, PanelState, give_opinion, softmax
from streambayes.inputs.schema import SHARED
from streambayes.statistics.histograms import BINS
from streambayes.statistics.tags import TAGS, TagState

_PRIOR_PRECISION = 10.0
# A feature's value sets how far its coefficient is expected to move the score.
_INTERCEPT = 2.0
_BIN = 0.55
_CATEGORY = 1.0
_PAIR = 0.6
_WORD = 2.0
_DOUBT = 0.02
_SLOPE = BINS  # where an attribute's slope is kept, after its bins

_SCORE, _SPREAD, _STEP = range(3)


class Linear(Block):
    """A precision is what the rows have added to that of the prior."""

    cell_mean = Array("cells", "classes", dtype=np.float32, stored="cell_mean")
    cell_precision = Array(
        "cells", "classes", dtype=np.float32, decays=True, stored="cell_precision"
    )
    mean = Array("attributes", BINS + 1, "classes", dtype=np.float32, stored="mean")
    precision = Array(
        "attributes", BINS + 1, "classes", dtype=np.float32, decays=True, stored="precision"
    )
    pairs = Part(Pairs, stored="pairs")
    alarm = Part(Alarm, stored="alarm")

    cells = Scalar(int, Use.SETTING)  # the lengths of the arrays
    attributes = Scalar(int, Use.SETTING)
    classes = Scalar(int, Use.SCRATCH)
    per_unit = Scalar(float, Use.SCRATCH)
    score = scratch("classes")
    probability = scratch("classes")
    spread = scratch("classes")  # the posterior variance of the score
    pull = scratch("classes")
    curvature = scratch("classes")

    def absorb(self, others: Sequence[Self]) -> None:
        super().absorb(others)
        for other in others:
            _pool(self.mean, self.precision, other.mean, other.precision)
            _pool(self.cell_mean, self.cell_precision, other.cell_mean, other.cell_precision)


def _pool(mean: Vector, precision: Vector, other_mean: Vector, other_precision: Vector) -> None:
    """Multiply two posteriors in place, counting their prior once."""
    mean *= precision + _PRIOR_PRECISION
    mean += other_mean * (other_precision + _PRIOR_PRECISION)
    precision += other_precision
    mean /= precision + _PRIOR_PRECISION


class LinearState(OddsState, TagState, PanelState):
    linear = Part(Linear, stored="linear")

    def cover(self, joint: list[int]) -> None:
        super().cover(joint)
        self.linear.cells = len(self.linear.cell_mean)
        self.linear.attributes = len(self.linear.mean)


@kernel
def _doubt(linear: Linear) -> None:
    """Widen every posterior, so that new rows can move it."""
    for c in range(linear.classes):
        for cell in range(linear.cells):
            linear.cell_precision[cell, c] *= _DOUBT
        for slot in range(linear.pairs.slots):
            linear.pairs.precision[slot, c] *= _DOUBT
        for a in range(linear.attributes):
            for place in range(BINS + 1):
                linear.precision[a, place, c] *= _DOUBT


@hot_kernel
def _visit(linear: Linear, mean: Vector, precision: Vector, x: float, task: int) -> None:
    """Do `task` for the coefficients of one feature, whose value is `x`."""
    per_unit = linear.per_unit
    if task == _SCORE:
        score = linear.score
        for c in range(linear.classes):
            score[c] += x * mean[c]
    elif task == _SPREAD:
        spread = linear.spread
        for c in range(linear.classes):
            spread[c] += x * x / (precision[c] * per_unit + _PRIOR_PRECISION)
    else:
        pull = linear.pull
        curvature = linear.curvature
        for c in range(linear.classes):
            mean[c] += x * pull[c] / (precision[c] * per_unit + _PRIOR_PRECISION)
            precision[c] += x * x * curvature[c]


@kernel
def _visit_row(state: LinearState, task: int) -> None:
    linear = state.linear
    row = state.row
    means = linear.mean
    precisions = linear.precision
    _visit(linear, means[SHARED, 0], precisions[SHARED, 0], _INTERCEPT, task)
    for j in range(2 * row.numbers):
        a = row.numeric[j >> 1]
        z = state.scales.z[j >> 1]
        place = _SLOPE if j & 1 else state.histograms.bin[j >> 1]
        x = z / math.sqrt(1 + abs(z) / 2) if j & 1 else _BIN
        _visit(linear, means[a, place], precisions[a, place], x, task)
    for j in range(row.categories + row.bag_start[row.bags]):
        word = j - row.categories
        cell = row.category[j] if word < 0 else row.word[word]
        x = _CATEGORY if word < 0 else _WORD * math.sqrt(smaller(row.amount[word], 16.0))
        _visit(linear, linear.cell_mean[cell], linear.cell_precision[cell], x, task)
    pairs = linear.pairs
    for pair in range(pairs.count):
        slot = pairs.slot[pair]
        _visit(linear, pairs.mean[slot], pairs.precision[slot], _PAIR, task)


@kernel
def _score(state: LinearState, role: int) -> None:
    linear = state.linear
    linear.classes = state.prior.known
    for c in range(linear.classes):
        linear.score[c] = state.prior.log_share[c]
    find_pairs(linear.pairs, state.row, state.tags.serial)
    _visit_row(state, plain(_SCORE))
    give_opinion(state.panel, LINEAR, linear.score, linear.classes)


@kernel
def _take_step(state: LinearState, label: int, weight: float) -> None:
    linear = state.linear
    classes = linear.classes
    linear.per_unit = 1 / state.prior.unit
    softmax(linear.score, classes, linear.probability)
    if rings(linear.alarm, linear.probability[label], state.prior.log_share[label]):
        _doubt(linear)
    for c in range(classes):
        linear.spread[c] = 0.0
    if state.row.categories > 1:  # with the categories that are new
        find_pairs(linear.pairs, state.row, state.tags.serial)
    _visit_row(state, plain(_SPREAD))
    for c in range(classes):
        p = linear.probability[c]
        gradient = weight * ((c == label) - p)
        curvature = weight * p * (1 - p) * (2 if classes == 2 else 1)  # two scores move as one
        damping = 1 + linear.spread[c] * larger(curvature, abs(gradient) / 4)
        linear.pull[c] = gradient / damping
        linear.curvature[c] = smaller(curvature * state.prior.unit, 1e30)
    _visit_row(state, plain(_STEP))
    make_room_for_pairs(linear.pairs, classes)


@inlined
def _learn(state: LinearState, step: Step) -> None:
    if step.label < state.terms.classes:
        _take_step(state, step.label, step.weight)


LINEAR_EXPERT = Component(LinearState, needs=(HISTOGRAMS, TAGS), score=_score, learn=_learn)
