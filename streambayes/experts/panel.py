"""What each expert says about the row in hand."""

import math

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Part, Vector, scratch
from streambayes.evidence.state import State

EXPERT_NAMES = ("base_rate", "long_run", "recent", "linear", "trees")
BASE_RATE, LONG_RUN, RECENT, LINEAR, TREES = range(len(EXPERT_NAMES))
EXPERTS = len(EXPERT_NAMES)
_FLOOR = 12.0  # no expert puts a class further below its favourite


class Panel(Block):
    opinion = scratch(EXPERTS, "classes")  # ln P(class), up to a constant for each expert


class PanelState(State):
    panel = Part(Panel)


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
