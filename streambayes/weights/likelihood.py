"""Weights that maximise the conditional likelihood of the rows in a sliding window."""

import math

import numpy as np

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Array, Part, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.state import State, Step
from streambayes.evidence.terms import Terms, combine
from streambayes.weights.descent import Descent, descend, weigh_by_descent
from streambayes.weights.window import ENTRIES, ROWS, Window, reserve_entries

_REPLAYS = 3  # older rows stepped on for each new one
_RATE = 0.3
_STRIDE = 1_000_003  # a prime above any window, so that replays visit every slot in turn
_UNKNOWN = -1e30


class Likelihoods(Window):
    """The window holds each row's evidence as it was before the row was learned."""

    label = Array(ROWS, dtype=np.int64, fill=-1, refers="classes", stored="label")
    row_weight = Array(ROWS, stored="row_weight")
    evidence = Array(ENTRIES, "classes", dtype=np.float32, fill=_UNKNOWN, stored="evidence")
    descent = Part(Descent, stored="descent")
    first_weight = scratch(1, fill=1)

    def recount(self) -> None:
        self.length[self.label < 0] = 0  # the rows of classes that were dropped

    def is_consistent(self) -> bool:
        if not super().is_consistent() or self.length[self.label < 0].any():
            return False
        kept = np.cumsum(np.append(0, self.attribute >= 0))
        terms = kept.take(self.start + self.length, mode="clip") - kept[self.start]
        return bool(terms.max() <= len(self.descent.weight))


@kernel
def weigh_by_likelihood(window: Likelihoods, terms: Terms) -> None:
    for k in range(terms.count):
        terms.role[k] = 0  # an attribute has one weight, whatever its kind
    weigh_by_descent(window.descent, terms, window.first_weight)


@kernel
def _push(window: Likelihoods, terms: Terms, label: int, weight: float) -> int:
    """Add the scored row, with each term's evidence relative to its label's. Returns its slot."""
    slot = window.pushed % window.size
    start = window.end
    length = terms.count if label < terms.classes else 0
    window.pushed += 1
    window.label[slot] = label
    window.row_weight[slot] = weight
    window.start[slot] = start
    window.length[slot] = length
    window.end = start + length
    for k in range(length):
        window.attribute[start + k] = terms.attribute[k]
        for c in range(terms.classes):
            relative = terms.evidence[c, k] - terms.evidence[label, k]
            window.evidence[start + k, c] = smaller(larger(relative, -1e20), 1e20)
    return slot


@kernel
def _recall(window: Likelihoods, terms: Terms, slot: int) -> None:
    """Put a row of the window in `terms`, without the attributes that were dropped since."""
    count = 0
    for entry in range(window.start[slot], window.start[slot] + window.length[slot]):
        if window.attribute[entry] >= 0:
            terms.attribute[count] = window.attribute[entry]
            for c in range(terms.classes):
                terms.evidence[c, count] = window.evidence[entry, c]
            count += 1
    terms.count = count


@kernel
def learn_likelihoods(window: Likelihoods, terms: Terms, label: int, weight: float) -> None:
    """Add a row to the window, then step on it and on a few others. Overwrites `terms`."""
    slot = _push(window, terms, label, weight)
    held = smaller(window.pushed, window.size)
    for replay in range(1 + _REPLAYS):
        if replay:
            slot = (window.pushed * _REPLAYS + replay) % held * _STRIDE % held
        _recall(window, terms, slot)
        if terms.count > 1:
            rate = _RATE / math.sqrt(terms.count)
            for k in range(terms.count):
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
def _reserve(state: LikelihoodState, step: Step) -> None:
    if step.label >= 0:
        reserve_entries(state.window, state.window.evidence, state.prior.known, state.terms.count)


@inlined
def _reweigh(state: LikelihoodState, step: Step) -> None:
    learn_likelihoods(state.window, state.terms, step.label, step.weight)


BY_LIKELIHOOD = Component(LikelihoodState, score=_weigh, reserve=_reserve, reweigh=_reweigh)
