"""Weights in proportion to each attribute's accuracy by itself, over a sliding window."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger
from streambayes.engine.block import Block
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Array, Part, Scalar, Use, Vector, scratch
from streambayes.engine.rings import interleave, merge_rings
from streambayes.evidence.component import Component
from streambayes.evidence.state import State, Step
from streambayes.evidence.terms import TIE, Terms
from streambayes.inputs.schema import SHARED


class Accuracies(Block):
    """An attribute that a row lacks answers as the prior does, so only differences are kept.

    Attribute `a` was right in `lead[SHARED] + lead[a]` of the window's rows.
    """

    size = Scalar(int, Use.SETTING)
    pushed = Scalar(int, stored="pushed")
    lead = Array("attributes", stored="lead")
    total_lead = Scalar(float, stored="total_lead")  # over the real attributes
    length = Array("window", dtype=np.int64, upto="width", stored="length")
    attribute = Array(
        "window", "width", dtype=np.int32, fill=-1, refers="attributes", stored="attribute"
    )
    change = Array("window", "width", stored="change")

    hit = scratch("terms")

    def absorb(self, others: Sequence[Self]) -> None:
        parts = [self, *others]
        chosen = interleave([part.pushed for part in parts], self.size)
        self.length = merge_rings([part.length for part in parts], chosen, 0)
        self.attribute = merge_rings([part.attribute for part in parts], chosen, -1)
        self.change = merge_rings([part.change for part in parts], chosen, 0)
        self.pushed = len(chosen[0])

    def weights(self, n: int) -> Vector:
        """What `weigh_by_accuracy` gives, for every attribute."""
        total = n * self.lead[SHARED] + self.total_lead
        hits = np.maximum(self.lead[SHARED] + self.lead, 0)
        return n * hits / total if total > 1e-9 else np.ones_like(hits)

    def recount(self) -> None:
        used = (np.arange(self.attribute.shape[1]) < self.length[:, None]) & (self.attribute >= 0)
        self.lead = np.bincount(self.attribute[used], self.change[used], len(self.lead))
        self.total_lead = self.lead.sum() - self.lead[SHARED]


@kernel
def weigh_by_accuracy(accuracies: Accuracies, terms: Terms, n: int) -> None:
    """w_i = n a_i / sum(a), for `n` attributes in all."""
    lead = accuracies.lead
    attributes = terms.attribute
    weights = terms.weight
    base = lead[SHARED]
    total = n * base + accuracies.total_lead
    share, flat = (n / total, 0.0) if total > 1e-9 else (0.0, 1.0)
    for k in range(1, terms.count):
        weights[k] = larger(base + lead[attributes[k]], 0.0) * share + flat


@kernel
def _mark_hits(accuracies: Accuracies, terms: Terms, label: int) -> None:
    """hit[k] = 1 if the prior and term k alone decide `label`; term 0 is the prior alone."""
    top = terms.top
    hit = accuracies.hit
    count = terms.count
    own = terms.evidence[label]
    for k in range(count):
        top[k] = own[0] + own[k]
        hit[k] = 1.0
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        margin = -TIE if c < label else TIE
        prior = evidence[0] - margin
        for k in range(count):
            hit[k] = hit[k] if prior + evidence[k] < top[k] else 0.0


@kernel
def learn_accuracies(accuracies: Accuracies, terms: Terms, label: int, weight: float) -> None:
    """Slide the window on by one row, whose `terms` were scored before it was learned."""
    slot = accuracies.pushed % accuracies.size
    lead = accuracies.lead
    hit = accuracies.hit
    attributes = accuracies.attribute[slot]
    changes = accuracies.change[slot]
    accuracies.pushed += 1
    shared = lead[SHARED]
    total = 0.0
    length = 0
    for i in range(accuracies.length[slot]):
        if attributes[i] >= 0:
            lead[attributes[i]] -= changes[i]
            total -= changes[i]
    if label < terms.classes:
        _mark_hits(accuracies, terms, label)
        owners = terms.attribute
        base = hit[0]
        hit[0] *= 2  # the prior's own hit is not a difference
        for k in range(terms.count):
            change = weight * (hit[k] - base)
            attributes[length] = owners[k]
            changes[length] = change
            length += change != 0
        for i in range(length):
            lead[attributes[i]] += changes[i]
            total += changes[i]
    accuracies.length[slot] = length
    accuracies.total_lead += total - (lead[SHARED] - shared)


class AccuracyState(State):
    window = Part(Accuracies, stored="accuracy")


@inlined
def _weigh(state: AccuracyState, role: int) -> None:
    weigh_by_accuracy(state.window, state.terms, state.coverage.in_use)


@inlined
def _reweigh(state: AccuracyState, step: Step) -> None:
    learn_accuracies(state.window, state.terms, step.label, step.weight)


BY_ACCURACY = Component(AccuracyState, score=_weigh, reweigh=_reweigh)
