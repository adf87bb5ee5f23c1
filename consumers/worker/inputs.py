"""The owned input partitions: where to start, how far they are read, and which should wait."""

import logging
import math
import time
from collections.abc import Mapping, Sequence

from consumers.errors import UserError
from consumers.kafka.client import Admin, Consumer, Partition, Records
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings
from consumers.worker.topics import Layout, lost_state

log = logging.getLogger(__name__)

# Unread labels up to this many are ordinary traffic, and no reason to hold events back.
LABEL_BACKLOG = 10_000


def starting_offsets(
    settings: Settings, admin: Admin, consumer: Consumer, stored: Mapping[Partition, int]
) -> dict[Partition, int]:
    """The group's offsets; the stored ones where those have expired; else the earliest."""
    owned = consumer.owned or []
    committed, offsets = consumer.committed(owned), {}
    if committed and not stored and not settings.kafka.adopt_offsets:
        raise UserError(
            f"{lost_state(settings, settings.internal_topics.models)}. To start a new model "
            "from the group's present offsets, set kafka.adopt_offsets"
        )
    for partition, (start, end) in admin.spans(owned).items():
        offset = committed.get(partition, stored.get(partition, start))
        if offset != stored.get(partition, offset):
            log.warning("%s was moved from offset %d to %d", partition, stored[partition], offset)
        if not start <= offset <= end:
            fault = f"{partition} no longer has offset {offset}; it now runs from {start} to {end}"
            if not settings.kafka.skip_lost_offsets:
                raise UserError(f"{fault}. To go on from {start}, set kafka.skip_lost_offsets")
            log.error("%s. Going on from %d: messages were lost", fault, start)
            offset = start
        offsets[partition] = offset
    return offsets


class Inputs:
    def __init__(self, consumer: Consumer, layout: Layout, offsets: dict[Partition, int]) -> None:
        self.positions = offsets
        self._consumer, self._layout = consumer, layout
        self._times = dict.fromkeys(offsets, 0)
        self._paused: set[Partition] = set()
        consumer.start(offsets)

    def advance(self, found: Sequence[Records]) -> None:
        """Raises, so that nothing is committed, if the client has gone back."""
        for records in found:
            if records.offsets[0] < self.positions[records.partition]:
                raise Interrupted(f"{records.partition} gave offset {records.offsets[0]} again")
            self.positions[records.partition] = records.offsets[-1] + 1
            self._times[records.partition] = records.times[-1]

    def skip_markers(self) -> None:
        """Move past transaction markers and aborted records, which no poll returns."""
        for partition, offset in self._consumer.positions(list(self.positions)).items():
            self.positions[partition] = max(offset, self.positions[partition])

    def lag(self) -> dict[Partition, int]:
        """Unread offsets, where the end is known."""
        ends = {partition: self._consumer.known_end(partition) for partition in self.positions}
        return {p: max(0, end - self.positions[p]) for p, end in ends.items() if end is not None}

    def marks(self) -> dict[str, int]:
        """By seat, the event time that has been read: the present, once nothing is left."""
        lag, now = self.lag(), int(time.time() * 1000)
        return {
            self._layout.seat(p): now if lag.get(p) == 0 and p not in self._paused else read
            for p, read in self._times.items()
            if self._layout.roles[p.topic] != "join"
        }

    def pace(self, many_events_wait: bool, many_labels_wait: bool) -> None:
        """In a backlog, keep either topic from running so far ahead that the join overflows."""
        if not (many_events_wait or many_labels_wait or self._paused):
            return
        lag = self.lag()
        events, labels = (
            [p for p in self.positions if self._layout.roles[p.topic] == role]
            for role in ("events", "labels")
        )
        behind = [self._times[p] for p in events if lag.get(p, 1)]
        hold = {p for p in labels if many_labels_wait and behind and self._times[p] > min(behind)}
        unread = sum(lag.get(p, math.inf) for p in labels if p not in hold)
        if many_events_wait and unread > LABEL_BACKLOG:
            hold.update(events)
        if hold != self._paused:
            self._consumer.pause(list(hold - self._paused))
            self._consumer.resume(list(self._paused - hold))
            self._paused = hold
