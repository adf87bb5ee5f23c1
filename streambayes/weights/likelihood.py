"""Weights that maximise the conditional likelihood of the rows in a sliding window."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger
from streambayes.engine.block import Block
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Array, Part, Scalar, Use, scratch
from streambayes.engine.rings import interleave, merge_rings
from streambayes.evidence.component import Component
from streambayes.evidence.state import State, Step
from streambayes.evidence.terms import Terms, combine
from streambayes.weights.descent import Descent, descend, weigh_by_descent

_REPLAYS = 3  # older rows stepped on for each new one
_RATE = 0.3
_STRIDE = 1_000_003  # a prime above any window, so that replays visit every slot in turn
_UNKNOWN = -1e30


class Likelihoods(Block):
    """The window holds each row's evidence as it was before the row was learned."""

    size = Scalar(int, Use.SETTING)
    pushed = Scalar(int, stored="pushed")
    label = Array("window", dtype=np.int64, fill=-1, refers="classes", stored="label")
    row_weight = Array("window", stored="row_weight")
    length = Array("window", dtype=np.int64, upto="width", stored="length")
    attribute = Array(
        "window", "width", dtype=np.int32, fill=-1, refers="attributes", stored="attribute"
    )
    evidence = Array(
        "window", "classes", "width", dtype=np.float32, fill=_UNKNOWN, stored="evidence"
    )
    descent = Part(Descent, stored="descent")
    start = scratch(1, fill=1)

    def absorb(self, others: Sequence[Self]) -> None:
        super().absorb(others)
        parts = [self, *others]
        chosen = interleave([part.pushed for part in parts], self.size)
        for name in ("label", "row_weight", "length", "attribute", "evidence"):
            setattr(self, name, merge_rings([getattr(part, name) for part in parts], chosen, 0))
        self.pushed = len(chosen[0])

    def recount(self) -> None:
        self.length[self.label < 0] = 0  # the rows of classes that were dropped

    def is_consistent(self) -> bool:
        return not self.length[self.label < 0].any()


@kernel
def weigh_by_likelihood(window: Likelihoods, terms: Terms) -> None:
    for k in range(terms.count):
        terms.role[k] = 0  # an attribute has one weight, whatever its kind
    weigh_by_descent(window.descent, terms, window.start)


@kernel
def learn_likelihoods(window: Likelihoods, terms: Terms, label: int, weight: float) -> None:
    """Add a row to the window, then step on it and on a few others. Overwrites `terms`."""
    slot = window.pushed % window.size
    classes = terms.classes
    window.pushed += 1
    window.label[slot] = label
    window.row_weight[slot] = weight
    window.length[slot] = terms.count if label < classes else 0
    for k in range(window.length[slot]):
        window.attribute[slot, k] = terms.attribute[k]
        for c in range(classes):
            relative = terms.evidence[c, k] - terms.evidence[label, k]
            window.evidence[slot, c, k] = -larger(-larger(relative, -1e20), -1e20)
    held = window.size if window.pushed > window.size else window.pushed
    for replay in range(1 + _REPLAYS):
        if replay:
            slot = (window.pushed * _REPLAYS + replay) % held * _STRIDE % held
        count = 0
        for k in range(window.length[slot]):
            if window.attribute[slot, k] >= 0:
                terms.attribute[count] = window.attribute[slot, k]
                for c in range(classes):
                    terms.evidence[c, count] = window.evidence[slot, c, k]
                count += 1
        if count > 1:
            terms.count = count
            rate = _RATE / math.sqrt(count)
            for k in range(count):
                window.descent.rate[k] = rate if k else 0.0  # the prior keeps its weight of 1
            weigh_by_likelihood(window, terms)
            combine(terms)
            descend(window.descent, terms, window.label[slot], window.row_weight[slot])


class LikelihoodState(State):
    window = Part(Likelihoods, stored="likelihood")


@inlined
def _weigh(state: LikelihoodState, role: int) -> None:
    weigh_by_likelihood(state.window, state.terms)


@inlined
def _reweigh(state: LikelihoodState, step: Step) -> None:
    learn_likelihoods(state.window, state.terms, step.label, step.weight)


BY_LIKELIHOOD = Component(LikelihoodState, score=_weigh, reweigh=_reweigh)
