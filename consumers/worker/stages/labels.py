"""Which labels may be learned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from consumers.messages import Labels, Rejection
from consumers.worker.columns import pick
from consumers.worker.join import Arrivals
from consumers.worker.stages.decode import DeadLetter, Messages
from streambayes.inputs.values import as_category

NOT_LISTED = Rejection("bad_label", "the label is not one of model.classes")


@dataclass
class Screened:
    arrivals: Arrivals
    dead_letters: list[DeadLetter]

    def __add__(self, other: "Screened") -> "Screened":
        columns = zip(self.arrivals, other.arrivals, strict=True)
        arrivals = Arrivals._make([*mine, *theirs] for mine, theirs in columns)
        return Screened(arrivals, self.dead_letters + other.dead_letters)


def unlisted(labels: Sequence[Any], classes: Sequence[Any] | None) -> list[int]:
    """The numbers of the labels that `model.classes` leaves out. The label "1" is the class 1."""
    if classes is None:
        return []
    listed = set(map(_spelling, classes))
    others = {label for label in set(labels) - {None} if _spelling(label) not in listed}
    return [number for number, label in enumerate(labels) if label in others] if others else []


def screen(messages: Messages, labels: Labels, classes: Sequence[Any] | None) -> Screened:
    """Late labels on their way to the join. One that `classes` leaves out is a dead letter."""
    if not labels.labels:
        return Screened(Arrivals(), [])
    refused = dict.fromkeys(unlisted(labels.labels, classes), NOT_LISTED)
    kept = [number for number in range(len(labels.labels)) if number not in refused]
    times = messages.event_times(pick(labels.positions, kept))
    arrivals = Arrivals(pick(labels.ids, kept), times, pick(labels.labels, kept))
    rejected = {labels.positions[number]: rejection for number, rejection in refused.items()}
    return Screened(arrivals, messages.dead_letters(rejected))


def _spelling(label: Any) -> Any:
    return as_category(label) or label
