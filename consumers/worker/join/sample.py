"""Hold the pending events within the caps, as an unbiased, weighted sample of them all.

Room is made by a draw between two events. Each stays with a chance in proportion to its weight,
and then carries the weight of both. So the total weight never changes, nor does any event's
expected weight, whichever two are chosen. The choice only decides what is kept best:

- Events that have their label meet in no draw while they are at most half of the table.
- Of the others, the newest half meet in none, so a prompt label always finds its event.
- Among the rest, the lightest go first, and an event counts as heavier if it looked risky.
"""

import math
import random
from collections import OrderedDict, defaultdict

from consumers.worker.join.records import PendingEvent, rewritten, stored_event
from consumers.worker.join.waiting import Waiting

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

    def take_pair(self) -> list[bytes]:
        """The first two of the lowest rank that has two, or else of the lowest two ranks."""
        queues = [self._ranks[rank] for rank in sorted(self._ranks) if self._ranks[rank]]
        sources = next(([queue, queue] for queue in queues if len(queue) > 1), queues[:2])
        self.count -= 2
        return [queue.popitem(last=False)[0] for queue in sources]


def _rank(event: PendingEvent) -> int:
    """Ranks double in weight times risk."""
    risk = max(event.risk, LEAST_RISK) if event.label is None else 1.0
    return math.frexp(event.weight * risk)[1]


class Sample:
    """An index of a table of events. It has no state but what the entries hold."""

    def __init__(self, table: Waiting) -> None:
        self._table = table
        self._random = random.Random(0)
        self._recent: OrderedDict[bytes, None] = OrderedDict()
        self._labelled = _Pool()
        self._unlabelled = _Pool()
        for id_ in sorted(table.entries, key=table.entries.__getitem__):
            self.add(id_, table.entries[id_])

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

    def thin(self) -> bool:
        """Take one event out of the table, unless there are no two to draw between."""
        pool = self._pool_to_thin()
        if pool is None:
            return False
        table = self._table
        ids = pool.take_pair()
        events = [stored_event(table.entries[id_]) for id_ in ids]
        weight = events[0].weight + events[1].weight
        winner = int(self._random.random() * weight >= events[0].weight)
        table.pop(ids[1 - winner])
        id_ = ids[winner]
        event = events[winner]
        event.weight = weight
        table.replace(id_, rewritten(table.entries[id_], event))
        pool.add(id_, event)
        return True

    def _pool_of(self, event: PendingEvent) -> _Pool:
        return self._unlabelled if event.label is None else self._labelled

    def _pool_to_thin(self) -> _Pool | None:
        recent = self._recent
        older = self._unlabelled
        labelled = self._labelled
        if labelled.count > max(1, LABELLED_SHARE * len(self._table)):
            return labelled
        while recent and older.count < max(2, (1 - RECENT_SHARE) * (len(recent) + older.count)):
            id_, _ = recent.popitem(last=False)
            older.add(id_, stored_event(self._table.entries[id_]))
        return older if older.count > 1 else None
