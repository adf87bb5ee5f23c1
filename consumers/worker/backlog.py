"""The records of one input partition that have been fetched and not yet processed."""

import time
from collections import deque
from statistics import median_low
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from consumers.kafka.client import Partition, Records
from consumers.worker.join.clock import LIVE_MS, WITNESSES, wall_time

# Old records rest this long, so that those replayed with them into other partitions can arrive.
SETTLING_SECONDS = 1.0
RECORD_OVERHEAD = 200  # bytes of memory


class Backlog:
    """A record is due at the earliest timestamp among it and the next few.

    So one that is stamped too late neither holds up those behind it nor passes for progress.
    """

    def __init__(self, partition: Partition, offset: int) -> None:
        self.end = offset  # of what has been fetched
        self.size = 0
        self.fetched_at = time.monotonic()
        self.due = np.zeros(0, np.int64)
        self._partition = partition
        self._records = Records(partition, [], [], [], [], [])
        self._columns: list[Any] = list(self._records[1:])
        self._latest: deque[int] = deque(maxlen=WITNESSES)
        self._settling: deque[tuple[float, int]] = deque()  # until when, and how many records
        self._settled = 0

    def __len__(self) -> int:
        return len(self.due)

    def note(self, records: Records) -> None:
        """These were fetched, whether or not they are kept here."""
        self.end = records.offsets[-1] + 1
        self.fetched_at = time.monotonic()
        self._latest.extend(records.times[-WITNESSES:])

    def add(self, records: Records) -> None:
        unchanged = max(0, len(self) - WITNESSES)
        for column, more in zip(self._columns, records[1:], strict=True):
            column += more
        wall = wall_time()
        times = np.array(self._records.times[unchanged:] + [wall] * (WITNESSES - 1))
        times[(times < 0) | (times > wall)] = wall
        due = sliding_window_view(times, WITNESSES).min(axis=1)
        self.due = np.concatenate([self.due[:unchanged], due])
        self.size += _size(records)
        rest = SETTLING_SECONDS if self._usual_time() < wall - LIVE_MS else 0
        self._settling.append((self.fetched_at + rest, len(records.offsets)))

    def ready(self) -> int:
        """How many of the first records have settled."""
        while self._settling and self._settling[0][0] <= time.monotonic():
            self._settled += self._settling.popleft()[1]
        return self._settled

    def take(self, count: int) -> Records:
        taken = Records(self._partition, *(column[:count] for column in self._columns))
        for column in self._columns:
            del column[:count]
        self.due = self.due[count:]
        self.size -= _size(taken)
        self._settled -= count
        return taken

    def watermark(self, has_unfetched: bool, checked: int) -> int:
        """The event time of what comes next, or earlier. With nothing left, it is `checked`."""
        following = int(self.due[0]) if len(self) else checked
        if has_unfetched and len(self) < WITNESSES:
            return min(following, self._usual_time())
        return following

    def _usual_time(self) -> int:
        return median_low(self._latest) if self._latest else 0


def _size(records: Records) -> int:
    return sum(map(len, filter(None, records.values))) + RECORD_OVERHEAD * len(records.values)
