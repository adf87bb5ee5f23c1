"""One worker's part of a shared model."""

from collections.abc import Sequence
from dataclasses import dataclass

import streambayes as sb
from consumers.worker.models.stored import labels_in
from consumers.worker.state.records import Summary


@dataclass
class Shard:
    """Time is the number of labels that the whole group has learned.

    A shard is aged by the others' labels too, or an idle one would outweigh them after a drift.
    """

    model: sb.BayesClassifier
    labels: int = 0  # that it has learned itself
    clock: int | None = 0  # the time up to which it is aged; version 1 did not note it

    @classmethod
    def restored(cls, model: sb.BayesClassifier, summary: Summary | None) -> "Shard":
        if summary is None:
            return cls(model, round(labels_in(model)), None)
        return cls(model, summary.labels, summary.clock)

    def count(self, labels: int) -> None:
        """Note that the model has learned so many more."""
        self.labels += labels
        if self.clock is not None:
            self.clock += labels

    def age_to(self, now: int) -> None:
        if self.clock is not None and now > self.clock:
            self.model.age(now - self.clock)
        self.clock = max(now, self.clock or 0)


def merged(shards: Sequence[Shard]) -> Shard:
    """The first shard itself, unless another has learned something."""
    first, *others = shards
    others = [shard for shard in others if shard.labels or shard.model.classes]
    if not others:
        return first
    labels = sum(shard.labels for shard in shards)
    now = max(labels, *(shard.clock or 0 for shard in shards))
    for shard in (first, *others):
        shard.age_to(now)
    if len(others) == 1 and not (first.labels or first.model.classes):
        return Shard(others[0].model.copy(), labels, now)
    return Shard(first.model.merge(*(shard.model for shard in others)), labels, now)
