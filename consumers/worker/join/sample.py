"""Chooses the two pending events between which the next draw is made.

The one that stays carries the weight of both. So the total weight never changes, nor does any
event's expected weight, whichever two are chosen. The choice only decides what is kept best:

- Events that have their label meet in no draw while they are at most half of those in memory.
- Of the others, the newest half meet in none, so a prompt label always finds its event.
- Among the rest, the lightest go first, and an event counts as heavier if it looked risky.
"""

import math
from collections import OrderedDict, defaultdict
from collections.abc import Mapping
from itertools import chain, islice

from consumers.worker.join.records import PendingEvent, stored_event

LABELLED_SHARE = 0.5
RECENT_SHARE = 0.5
# The chance to stay follows the risk down to this one, which bounds the spread of the weights.
LEAST_RISK = 2**-8


class _Pool:
    """Ids by rank, and within a rank by arrival."""

    def __init__(self) -> None:
        self.count = 0
        self._ranks: defaultdict[int, OrderedDict[bytes, None]] = defaultdict(OrderedDict)

    def add(self, id_: bytes, event: PendingEvent) -> None:
        self._ranks[_rank(event)][id_] = None
        self.count += 1

    def remove(self, id_: bytes, event: PendingEvent) -> None:
        del self._ranks[_rank(event)][id_]
        self.count -= 1

    def next_pair(self) -> list[bytes]:
        """The first two of the lowest rank that has two, or else of the lowest two ranks."""
        queues = [self._ranks[rank] for rank in sorted(self._ranks)]
        source = next((queue for queue in queues if len(queue) > 1), chain(*queues))
        return list(islice(source, 2))


def _rank(event: PendingEvent) -> int:
    """Ranks double in weight times risk."""
    risk = max(event.risk, LEAST_RISK) if event.label is None else 1.0
    return math.frexp(event.weight * risk)[1]


class Sample:
    """An index of a table of events. It has no state but what the entries hold."""

    def __init__(self, entries: Mapping[bytes, bytes]) -> None:
        self._entries = entries
        self._recent: OrderedDict[bytes, None] = OrderedDict()
        self._labelled = _Pool()
        self._unlabelled = _Pool()
        for id_ in sorted(entries, key=entries.__getitem__):
            self.add(id_, entries[id_])

    def add(self, id_: bytes, entry: bytes) -> None:
        event = stored_event(entry)
        if event.label is None and event.weight == 1:
            self._recent[id_] = None
        else:
            self._pool_of(event).add(id_, event)

    def remove(self, id_: bytes, entry: bytes) -> None:
        if id_ in self._recent:
            del self._recent[id_]
        else:
            event = stored_event(entry)
            self._pool_of(event).remove(id_, event)

    def next_pair(self) -> list[bytes]:
        """Their ids, or nothing if there are no two to draw between."""
        recent = self._recent
        older = self._unlabelled
        if self._labelled.count > max(1, LABELLED_SHARE * len(self._entries)):
            return self._labelled.next_pair()
        while recent and older.count < max(2, (1 - RECENT_SHARE) * (len(recent) + older.count)):
            id_, _ = recent.popitem(last=False)
            older.add(id_, stored_event(self._entries[id_]))
        return older.next_pair() if older.count > 1 else []

    def _pool_of(self, event: PendingEvent) -> _Pool:
        return self._unlabelled if event.label is None else self._labelled
