"""The store of the examples that a shard has learned since its snapshot."""

from collections.abc import Iterator
from itertools import count, takewhile

import msgspec

from consumers.kafka.client import Partition
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings
from consumers.worker.state import keys
from consumers.worker.state.keys import ShardId
from consumers.worker.state.records import Examples, encode, pieces
from consumers.worker.state.store import HEADROOM, Output, tombstones

LENGTH_BYTES = 4

_decode = msgspec.msgpack.Decoder(Examples).decode


class Journal:
    """A run of length-prefixed frames, cut into numbered parts that each fit in a record.

    The stored parts run from `first` to before `end`. Version 1 did not note the end.
    """

    def __init__(
        self, settings: Settings, shard: ShardId, partitions: int, first: int, end: int | None
    ) -> None:
        topic = settings.internal_topics.state
        self.partition = Partition(topic, shard.journal_partition(partitions))
        self.end = first if end is None else max(first, end)
        self._shard = shard
        self._part_size = settings.kafka.max_record_bytes - HEADROOM
        self._first = first
        self._end_is_known = end is not None
        self._keys: dict[int, bytes] = {}
        self._restored: dict[int, bytes] = {}
        self._unwritten: list[Examples] = []

    @property
    def needs_reading(self) -> bool:
        return self.end > self._first or not self._end_is_known

    def apply(self, key: bytes, value: bytes | None) -> None:
        """With a known end, a tombstone is of a later snapshot than ours, and is passed over."""
        number = int(key.rpartition(b"/")[2])
        if number < self._first or (self._end_is_known and number >= self.end):
            return
        if value is not None:
            self._restored[number] = value
            self._keys[number] = key
        elif not self._end_is_known:
            self._restored.pop(number, None)
            self._keys.pop(number, None)

    def take_restored(self) -> Iterator[Examples]:
        numbers = list(takewhile(self._restored.__contains__, count(self._first)))
        if self._first + len(numbers) < self.end:
            raise Interrupted(f"the journal of {'/'.join(self._shard)} is incomplete")
        self.end = self._first + len(numbers)
        data = b"".join([self._restored[number] for number in numbers])
        self._restored.clear()
        return _unframe(data)

    def append(self, examples: Examples) -> None:
        self._unwritten.append(examples)

    def drop_unwritten(self) -> None:
        """For when the same commit holds a snapshot that covers them."""
        self._unwritten = []

    @property
    def changed(self) -> bool:
        return bool(self._unwritten)

    def take_changes(self) -> list[Output]:
        frames = [len(data).to_bytes(LENGTH_BYTES) + data for data in map(encode, self._unwritten)]
        parts = pieces(b"".join(frames), self._part_size)
        self._unwritten = []
        numbers = range(self.end, self.end + len(parts))
        self.end = numbers.stop
        self._keys |= {number: keys.make(keys.JOURNAL, *self._shard, number) for number in numbers}
        part_keys = [self._keys[number] for number in numbers]
        topic, partition = self.partition
        return [Output(topic, part_keys, parts, partition)] if parts else []

    def truncate(self, before: int) -> list[Output]:
        """Tombstones for the parts that a snapshot covers."""
        covered = [self._keys.pop(number) for number in list(self._keys) if number < before]
        return tombstones(self.partition.topic, covered, self.partition.number)


def _unframe(data: bytes) -> Iterator[Examples]:
    """A reader outside the group may stop inside a commit, so a last, cut frame is left out."""
    rest = memoryview(data)
    while (end := LENGTH_BYTES + int.from_bytes(rest[:LENGTH_BYTES])) <= len(rest):
        yield _decode(rest[LENGTH_BYTES:end])
        rest = rest[end:]
