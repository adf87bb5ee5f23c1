"""What each expert says about the row in hand."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Array, Part, Scalar, Use, Vector, scratch
from streambayes.evidence.state import State

EXPERT_NAMES = ("base_rate", "long_run", "recent", "linear", "trees")
BASE_RATE, LONG_RUN, RECENT, LINEAR, TREES = range(len(EXPERT_NAMES))
EXPERTS = len(EXPERT_NAMES)
USUAL = (1.0, 0.25, 0.0, 0.35, 0.35)  # the weights at first, to which a ridge pulls them
_IDLE = 0.03  # a weight
_TRIAL = 4000  # labels before an expert can be idle
_FLOOR = 12.0  # no expert puts a class further below its favourite


class Panel(Block):
    weight = Array(EXPERTS, stored="weight")  # of each expert in the mix
    labels = Scalar(float, stored="labels")  # that have set those
    opinion = scratch(EXPERTS, "classes")  # ln P(class), up to a constant for each expert

    # The plan for the row in hand.
    is_recalled = Scalar(int, Use.SCRATCH)  # whether a receipt holds what was said about it
    consults_long_run = Scalar(int, Use.SCRATCH)
    consults_recent = Scalar(int, Use.SCRATCH)
    tree_probability = Scalar(float, Use.SCRATCH)  # that the trees gave to its label

    def absorb(self, others: Sequence[Self]) -> None:
        parts = [self, *others]
        labels = [part.labels + 1e-9 for part in parts]
        self.weight = np.average([part.weight for part in parts], axis=0, weights=labels)
        self.labels = sum(part.labels for part in parts)


class PanelState(State):
    panel = Part(Panel, stored="panel")


@inlined
def is_idle(panel: Panel, expert: int) -> bool:
    """Whether an expert has so little weight that less time is spent on it."""
    return panel.weight[expert] < _IDLE and panel.labels > _TRIAL


@kernel
def give_opinion(panel: Panel, expert: int, scores: Vector, classes: int) -> None:
    top = -math.inf
    for c in range(classes):
        top = larger(scores[c], top)
    for c in range(classes):
        panel.opinion[expert, c] = larger(scores[c] - top, -_FLOOR)


@kernel
def softmax(scores: Vector, classes: int, probabilities: Vector) -> None:
    top = -math.inf
    for c in range(classes):
        top = larger(scores[c], top)
    total = 0.0
    for c in range(classes):
        probabilities[c] = math.exp(scores[c] - top)
        total += probabilities[c]
    for c in range(classes):
        probabilities[c] /= total


@kernel
def sampling_chance(probability: float) -> float:
    """The chance of keeping a row whose label was given this `probability`."""
    return larger(smaller(4 * (1 - probability), 1.0), 1 / 32)
