"""Non-negative weights, moved by AdaGrad steps on the log loss."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.block import Block
from streambayes.engine.compiler import kernel
from streambayes.engine.fields import Array, Scalar, Vector, scratch
from streambayes.evidence.terms import Terms

_STEEPEST = 8.0  # a larger gradient comes from an outlier, and would freeze its weight
_DECAY = 0.9995
_LEAST_ENERGY = 1e-2


class Descent(Block):
    weight = Array("attributes", "roles", stored="weight")
    energy = Array("attributes", "roles", stored="energy")
    """Summed squared gradients; 0 before the first step."""
    steps = Scalar(float, stored="steps")
    rate = scratch("terms")
    gradient = scratch("terms")
    summed = scratch("terms")

    def absorb(self, others: Sequence[Self]) -> None:
        parts = [self, *others]
        shares = np.array([(part.energy > 0) * part.steps for part in parts])
        shares /= np.maximum(shares.sum(axis=0), 1e-300)
        self.weight = (shares * [part.weight for part in parts]).sum(axis=0)
        self.energy = (shares * [part.energy for part in parts]).sum(axis=0)
        self.steps = sum(part.steps for part in parts)


@kernel
def weigh_by_descent(descent: Descent, terms: Terms, start: Vector) -> None:
    """Look up each term's weight. One with none yet starts at `start[role]`."""
    attributes = terms.attribute
    roles = terms.role
    weights = terms.weight
    learned = descent.weight
    energy = descent.energy
    for k in range(terms.count):
        a = attributes[k]
        role = roles[k]
        weights[k] = learned[a, role] if energy[a, role] > 0 else start[role]


@kernel
def descend(descent: Descent, terms: Terms, label: int, weight: float) -> None:
    """Step each term's weight at `descent.rate`, from the probabilities in `terms`."""
    count = terms.count
    gradient = descent.gradient
    summed = descent.summed
    rate = descent.rate
    attributes = terms.attribute
    roles = terms.role
    weights = terms.weight
    learned = descent.weight
    energy = descent.energy
    own = terms.evidence[label]
    for k in range(count):
        gradient[k] = 0.0
        summed[k] = energy[attributes[k], roles[k]]
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        chance = weight * terms.probability[c]
        for k in range(count if c != label and chance > 1e-12 else 0):
            gradient[k] += chance * (evidence[k] - own[k])
    for k in range(count):
        slope = larger(smaller(gradient[k], _STEEPEST), -_STEEPEST)
        summed[k] = larger(_DECAY * summed[k], _LEAST_ENERGY) + slope * slope
        weights[k] = larger(weights[k] - rate[k] * slope / math.sqrt(summed[k]), 0.0)
    for k in range(count):
        learned[attributes[k], roles[k]] = weights[k]
        energy[attributes[k], roles[k]] = summed[k]
    descent.steps += weight
