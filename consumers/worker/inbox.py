"""Records of the join topic that have been fetched and not yet processed."""

from collections import deque
from collections.abc import Sequence

from consumers.kafka.client import Consumer, Partition, Records

READ_AHEAD_BYTES = 32_000_000
LEAST_PORTION_BYTES = 64_000
MOST_PORTION_BYTES = 8_000_000
PORTION_SECONDS = 1.0


class Inbox:
    """A record holds many rows, and a row may cost microseconds or, for a new key, milliseconds.

    So they are given out in portions whose size follows the time that the last one took.
    """

    def __init__(self, consumer: Consumer) -> None:
        self._consumer = consumer
        self._queue: deque[Records] = deque()  # of one record each
        self._size = 0
        self._portion = LEAST_PORTION_BYTES
        self._last_portion = 0
        self._paused: set[Partition] = set()

    def __bool__(self) -> bool:
        return bool(self._queue)

    @property
    def partitions(self) -> set[Partition]:
        """Those of which it holds a record."""
        return {records.partition for records in self._queue}

    def add(self, fetched: Sequence[Records]) -> None:
        for partition, *columns in fetched:
            for record in zip(*columns, strict=True):
                self._queue.append(Records(partition, *([item] for item in record)))
                self._size += _size(self._queue[-1])
        if self._size > READ_AHEAD_BYTES and fetched:
            full = {records.partition for records in fetched} - self._paused
            self._consumer.pause(list(full))
            self._paused |= full

    def take(self) -> list[Records]:
        taken = []
        self._last_portion = 0
        while self._queue and self._last_portion < self._portion:
            taken.append(self._queue.popleft())
            self._last_portion += _size(taken[-1])
        self._size -= self._last_portion
        if self._paused and self._size < READ_AHEAD_BYTES / 2:
            self._consumer.resume(list(self._paused))
            self._paused = set()
        return taken

    def took(self, seconds: float) -> None:
        """Note how long the last portion took."""
        if self._last_portion:
            fitting = int(self._last_portion * PORTION_SECONDS / max(seconds, 1e-6))
            self._portion = max(
                LEAST_PORTION_BYTES, min(fitting, 4 * self._portion, MOST_PORTION_BYTES)
            )


def _size(records: Records) -> int:
    return len(records.values[0] or b"")
