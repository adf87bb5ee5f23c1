"""Keep what each model said about an event, so that it can learn from that when the label comes."""

from collections.abc import Mapping, Sequence

import streambayes as sb
from consumers.worker.columns import pick
from consumers.worker.join import PendingEvent
from consumers.worker.models.lineup import Lineup
from consumers.worker.models.running import RunningModel

# In place of the served model's name, so that a model installed meanwhile finds the receipt too.
SERVED = ""


def attach(
    events: Sequence[PendingEvent],
    numbers: Sequence[int],
    lineup: Lineup,
    served: sb.Answers,
    challengers: Mapping[str, sb.Answers],
) -> None:
    """`numbers` are the events' rows in the answers."""
    by_name = {SERVED: served.receipts}
    for title, answers in challengers.items():
        if answers is not served:
            by_name[lineup.challengers[title].definition.name] = answers.receipts
    for name, receipts in by_name.items():
        if receipts is None:
            continue
        for event, receipt in zip(events, pick(receipts, numbers), strict=True):
            if receipt:
                event.receipts = {**(event.receipts or {}), name: receipt}


def of(events: Sequence[PendingEvent], model: RunningModel) -> list[bytes | None] | None:
    """The model's own, or else the served model's. A model ignores one that does not fit it."""
    name = model.definition.name
    receipts = [
        each.receipts and each.receipts.get(name, each.receipts.get(SERVED)) for each in events
    ]
    return [receipt or None for receipt in receipts] if any(receipts) else None
