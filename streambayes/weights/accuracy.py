"""Weights in proportion to each attribute's accuracy by itself, over a sliding window."""

import numpy as np

from streambayes.engine.arithmetic import larger
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Array, Part, Scalar, Vector, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.state import State, Step
from streambayes.evidence.terms import TIE, Terms
from streambayes.inputs.schema import SHARED
from streambayes.weights.window import ENTRIES, Window, entries_of, reserve_entries


class Accuracies(Window):
    """An attribute that a row lacks answers as the prior does, so only differences are kept.

    Attribute `a` was right in `lead[SHARED] + lead[a]` of the window's rows.
    """

    change = Array(ENTRIES, 1, stored="change")  # what an entry added to its attribute's lead
    lead = Array("attributes", stored="lead")
    total_lead = Scalar(float, stored="total_lead")  # over the real attributes

    hit = scratch("terms")

    def weights(self, n: int) -> Vector:
        """What `weigh_by_accuracy` gives, for every attribute."""
        total = n * self.lead[SHARED] + self.total_lead
        hits = np.maximum(self.lead[SHARED] + self.lead, 0)
        return n * hits / total if total > 1e-9 else np.ones_like(hits)

    def recount(self) -> None:
        used = entries_of(self.start, self.length)
        used = used[self.attribute[used] >= 0]
        self.lead = np.bincount(self.attribute[used], self.change[used, 0], len(self.lead))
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
    attributes = accuracies.attribute
    changes = accuracies.change
    accuracies.pushed += 1
    shared = lead[SHARED]
    total = 0.0
    for entry in range(accuracies.start[slot], accuracies.start[slot] + accuracies.length[slot]):
        if attributes[entry] >= 0:
            lead[attributes[entry]] -= changes[entry, 0]
            total -= changes[entry, 0]
    start = end = accuracies.end
    if label < terms.classes:
        _mark_hits(accuracies, terms, label)
        owners = terms.attribute
        base = hit[0]
        hit[0] *= 2  # the prior's own hit is not a difference
        for k in range(terms.count):
            change = weight * (hit[k] - base)
            attributes[end] = owners[k]
            changes[end, 0] = change
            end += change != 0
        for entry in range(start, end):
            lead[attributes[entry]] += changes[entry, 0]
            total += changes[entry, 0]
    accuracies.start[slot] = start
    accuracies.length[slot] = end - start
    accuracies.end = end
    accuracies.total_lead += total - (lead[SHARED] - shared)


class AccuracyState(State):
    window = Part(Accuracies, stored="accuracy")


@inlined
def _weigh(state: AccuracyState, role: int) -> None:
    weigh_by_accuracy(state.window, state.terms, state.coverage.in_use)


@inlined
def _reserve(state: AccuracyState, step: Step) -> None:
    if step.label >= 0:
        reserve_entries(state.window, state.window.change, 1, state.terms.count)


@inlined
def _reweigh(state: AccuracyState, step: Step) -> None:
    learn_accuracies(state.window, state.terms, step.label, step.weight)


BY_ACCURACY = Component(AccuracyState, score=_weigh, reserve=_reserve, reweigh=_reweigh)
