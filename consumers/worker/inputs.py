"""The owned input partitions: how far they are read, and which should wait."""

import math
import time
from collections.abc import Sequence

from consumers.kafka.client import Consumer, Partition, Records
from consumers.kafka.errors import Interrupted
from consumers.worker.ownership import Ownership

# Unread labels up to this many are ordinary traffic, and no reason to hold events back.
LABEL_BACKLOG = 10_000


class Inputs:
    def __init__(
        self, consumer: Consumer, ownership: Ownership, offsets: dict[Partition, int]
    ) -> None:
        self.positions = offsets
        self._consumer = consumer
        self._layout = ownership.layout
        self._events = ownership.with_role("events")
        self._labels = ownership.with_role("labels")
        self._times = dict.fromkeys(offsets, 0)
        self._paused: set[Partition] = set()
        self._set_aside: list[Records] = []
        consumer.start(offsets)

    def advance(self, found: Sequence[Records]) -> None:
        """Raises, so that nothing is committed, if the client has gone back."""
        for records in found:
            if records.offsets[0] < self.positions[records.partition]:
                raise Interrupted(f"{records.partition} gave offset {records.offsets[0]} again")
            self.positions[records.partition] = records.offsets[-1] + 1
            self._times[records.partition] = records.times[-1]

    def set_aside(self, found: Sequence[Records]) -> None:
        """Keep records unprocessed, and read no more of their partitions, until `take_back`."""
        if found:
            self._set_aside += found
            self._consumer.pause(list({records.partition for records in found}))

    def take_back(self) -> list[Records]:
        found = self._set_aside
        self._set_aside = []
        self._consumer.resume(list({records.partition for records in found}))
        return found

    def skip_markers(self) -> None:
        """Move past transaction markers and aborted records, which no poll returns."""
        processed = self.positions.keys() - {records.partition for records in self._set_aside}
        for partition, offset in self._consumer.positions(list(processed)).items():
            self.positions[partition] = max(offset, self.positions[partition])

    def lag(self) -> dict[Partition, int]:
        """Unread offsets, where the end is known."""
        ends = {partition: self._consumer.known_end(partition) for partition in self.positions}
        return {p: max(0, end - self.positions[p]) for p, end in ends.items() if end is not None}

    def watermarks(self) -> dict[str, int]:
        """By task, the event time that has been read: the present, once nothing is left."""
        lag = self.lag()
        now = int(time.time() * 1000)
        watermarks = {}
        for partition in (*self._events, *self._labels):
            caught_up = lag.get(partition) == 0 and partition not in self._paused
            watermarks[self._layout.task(partition)] = now if caught_up else self._times[partition]
        return watermarks

    def pace(self, many_events_wait: bool, many_labels_wait: bool) -> None:
        """In a backlog, keep either topic from running so far ahead that the join overflows."""
        if not (many_events_wait or many_labels_wait or self._paused):
            return
        lag = self.lag()
        behind = [self._times[partition] for partition in self._events if lag.get(partition, 1)]
        hold = set()
        if many_labels_wait and behind:
            hold = {partition for partition in self._labels if self._times[partition] > min(behind)}
        unread = sum(lag.get(p, math.inf) for p in self._labels if p not in hold)
        if many_events_wait and unread > LABEL_BACKLOG:
            hold.update(self._events)
        if hold != self._paused:
            self._consumer.pause(list(hold - self._paused))
            self._consumer.resume(list(self._paused - hold))
            self._paused = hold
