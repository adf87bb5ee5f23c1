"""The owned input partitions: how far they are read, and in what order.

With late labels, a backlog is processed in the order of event time, a short stretch at once. So an
event is predicted with the labels that were known by its time, as it would have been live.
"""

import math
import time
from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from consumers.kafka.client import Consumer, Partition, Records
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings
from consumers.worker.backlog import Backlog
from consumers.worker.join.clock import LIVE_MS, wall_time
from consumers.worker.ownership import Ownership

STRETCH = 0.005  # of join.expire_seconds
LEAST_STRETCH_RECORDS = 100
MOST_LEAD = 10  # stretches, over the slowest other worker
READ_AHEAD_BYTES = 100_000_000  # for all partitions together
# A partition or a worker of which nothing is heard for this long is no longer waited for.
PATIENCE_SECONDS = 5.0
# Unread labels up to this many are ordinary traffic, and no reason to hold live events back.
LABEL_BACKLOG = 10_000


class Inputs:
    def __init__(
        self,
        settings: Settings,
        consumer: Consumer,
        ownership: Ownership,
        offsets: dict[Partition, int],
    ) -> None:
        self.positions = offsets
        self.expects_more = False  # whether the last watermarks were held back by unread input
        self._consumer = consumer
        self._layout = ownership.layout
        self._events = ownership.with_role("events")
        self._labels = ownership.with_role("labels")
        self._backlogs = {p: Backlog(p, offsets[p]) for p in (*self._labels, *self._events)}
        self._in_time_order = settings.awaits_labels
        self._batch_size = settings.worker.batch_size
        self._lifetime = settings.join.expire_seconds * 1000
        self._stretch_ends: deque[float] = deque([-math.inf] * MOST_LEAD, MOST_LEAD)
        layout = ownership.layout
        events = {p for p in layout.inputs if layout.roles[p.topic] == "events"}
        self._others_tasks = layout.tasks(events - set(self._events))
        self._others: dict[str, tuple[int, float]] = {}  # a watermark, and when it was heard
        # What a client knows of a partition's end may date from two polls ago.
        self._poll_times = deque([wall_time()], 3)
        self._advanced_at = 0
        self._paused: set[Partition] = set()
        consumer.start(offsets)

    @property
    def has_backlog(self) -> bool:
        """Whether records have been fetched that `take` has yet to give."""
        return any(self._backlogs.values())

    def take(
        self, fetched: Sequence[Records], many_events_wait: bool, many_labels_wait: bool
    ) -> list[Records]:
        """The records to process now. Those that are not yet due are kept for a later call."""
        self._poll_times.append(wall_time())
        found = []
        for records in fetched:
            backlog = self._backlogs.get(records.partition)
            if backlog is not None:
                _check_follows(records, backlog.end)
                backlog.note(records)
            if backlog is not None and self._in_time_order:
                backlog.add(records)
            else:
                found.append(records)
        if self.has_backlog:
            found += self._take_due(many_events_wait, many_labels_wait)
            self._limit_read_ahead()
        return found

    def hear(self, watermarks: Mapping[str, int]) -> None:
        """How far other workers have come."""
        for task in watermarks.keys() & self._others_tasks:
            self._others[task] = (watermarks[task], time.monotonic())

    def advance(self, found: Sequence[Records]) -> None:
        for records in found:
            _check_follows(records, self.positions[records.partition])
            self.positions[records.partition] = records.offsets[-1] + 1
            if records.partition in self._backlogs:
                self._advanced_at = wall_time()

    def skip_markers(self, unprocessed: set[Partition]) -> None:
        """Move past transaction markers and aborted records, which no poll returns."""
        readable = self.positions.keys() - unprocessed
        for partition, offset in self._consumer.positions(list(readable)).items():
            backlog = self._backlogs.get(partition)
            if backlog is not None:
                backlog.end = max(offset, backlog.end)
            if not backlog:
                self.positions[partition] = max(offset, self.positions[partition])

    def lag(self) -> dict[Partition, int]:
        """Unread offsets, where the end is known."""
        ends = {partition: self._consumer.known_end(partition) for partition in self.positions}
        return {p: max(0, end - self.positions[p]) for p, end in ends.items() if end is not None}

    def watermarks(self) -> dict[str, int]:
        """By task, the event time up to which it has been processed."""
        unfetched = self._unfetched()
        is_coming = any(map(self._is_coming, unfetched, unfetched.values()))
        is_recent = self._advanced_at >= self._poll_times[0]
        self.expects_more = self._in_time_order and (is_coming or is_recent)
        marks = self._watermarks(unfetched)
        marks |= dict.fromkeys(self._on_another_clock(), 0)
        return {self._layout.task(partition): mark for partition, mark in marks.items()}

    def _unfetched(self) -> dict[Partition, float]:
        ends = {partition: self._consumer.known_end(partition) for partition in self._backlogs}
        return {
            partition: math.inf if end is None else max(0, end - self._backlogs[partition].end)
            for partition, end in ends.items()
        }

    def _watermarks(self, unfetched: dict[Partition, float]) -> dict[Partition, int]:
        checked = self._poll_times[0]
        return {p: each.watermark(unfetched[p] > 0, checked) for p, each in self._backlogs.items()}

    def _on_another_clock(self) -> list[Partition]:
        """Partitions of labels so far ahead that their events would expire first.

        They may be stamped when they were sent, beside events with their own, old times.
        """
        heads = {p: backlog.due[0] for p, backlog in self._backlogs.items() if backlog}
        events_time = min((heads[p] for p in self._events if p in heads), default=math.inf)
        return [p for p in self._labels if heads.get(p, 0) > events_time + self._lifetime]

    def _take_due(self, many_events_wait: bool, many_labels_wait: bool) -> list[Records]:
        backlogs = self._backlogs
        unfetched = self._unfetched()
        marks = self._watermarks(unfetched)
        due = {p: backlog.due[: backlog.ready()] for p, backlog in backlogs.items()}
        live: float = wall_time() - LIVE_MS

        # Labels go before their turn where that saves them, or makes room in the join.
        early = self._labels if many_events_wait else self._on_another_clock()
        for partition in () if many_labels_wait else early:
            due[partition] = np.zeros_like(due[partition])
            if backlogs[partition] or unfetched[partition] > LABEL_BACKLOG:
                marks[partition] = 0
            if len(backlogs[partition]) + unfetched[partition] > LABEL_BACKLOG:
                live = math.inf

        # Nothing old overtakes a partition whose next records are still to come, or to settle.
        awaited = [p for p in backlogs if not len(due[p]) and self._is_coming(p, unfetched[p])]
        barrier = min((marks[p] for p in awaited), default=math.inf)
        barrier = min(barrier, self._wait_for_others())
        horizon = self._end_of_stretch(list(due.values()))
        if barrier < live:
            horizon = min(horizon, barrier)

        found = []
        room = self._batch_size
        for partition, times in due.items():
            is_live = partition in self._events and len(times) and times[0] >= live
            if is_live and horizon < live:  # no backlog holds it up
                count = min(len(times), self._batch_size)
            else:
                count = _run_up_to(times[:room], horizon)
                room -= count
            if count:
                found.append(backlogs[partition].take(count))
        if room < self._batch_size:
            self._stretch_ends.append(horizon)
        return found

    def _wait_for_others(self) -> float:
        """The time of the slowest other worker, if this one is too far ahead of it."""
        lately = time.monotonic() - PATIENCE_SECONDS
        times = [mark for mark, heard in self._others.values() if heard > lately]
        slowest = min(times, default=math.inf)
        return slowest if self._stretch_ends[0] > slowest else math.inf

    def _is_coming(self, partition: Partition, unfetched: float) -> bool:
        backlog = self._backlogs[partition]
        is_flowing = time.monotonic() < backlog.fetched_at + PATIENCE_SECONDS
        return bool(backlog) or (unfetched > 0 and is_flowing)

    def _end_of_stretch(self, due: list[np.ndarray]) -> float:
        """A short time after the first record, with neither too few nor too many up to it."""
        if not any(map(len, due)):
            return -math.inf
        most = self._batch_size
        times = np.sort(np.concatenate([np.maximum.accumulate(each[:most]) for each in due]))[:most]
        least = times[:LEAST_STRETCH_RECORDS][-1]
        return min(max(times[0] + STRETCH * self._lifetime, least), times[-1])

    def _limit_read_ahead(self) -> None:
        share = READ_AHEAD_BYTES / len(self._backlogs)
        full = {
            partition
            for partition, backlog in self._backlogs.items()
            if backlog.size > (share / 2 if partition in self._paused else share)
        }
        if full != self._paused:
            self._consumer.pause(list(full - self._paused))
            self._consumer.resume(list(self._paused - full))
            self._paused = full


def _run_up_to(times: np.ndarray, horizon: float) -> int:
    """How many of the first times are within the horizon."""
    beyond = np.flatnonzero(times > horizon)
    return int(beyond[0]) if len(beyond) else len(times)


def _check_follows(records: Records, offset: int) -> None:
    """Raises, so that nothing is committed, if the client has gone back."""
    if records.offsets[0] < offset:
        raise Interrupted(f"{records.partition} gave offset {records.offsets[0]} again")
