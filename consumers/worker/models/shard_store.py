"""A worker's own learning, made durable as a snapshot plus a journal of the examples since.

A commit writes the examples that it learned, so its cost does not depend on the model's size.
Snapshots are spaced by their size, and a large one is uploaded over several commits.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from zlib import crc32

from consumers.kafka.client import Client
from consumers.settings import Settings
from consumers.worker.models.journal import Journal
from consumers.worker.state import keys
from consumers.worker.state.group import GroupState
from consumers.worker.state.keys import ShardId
from consumers.worker.state.reader import TopicReader, Waiter
from consumers.worker.state.records import Examples, Manifest, Summary, encode, pieces
from consumers.worker.state.store import HEADROOM, Output, tombstones

SNAPSHOT_BYTES_PER_SECOND = 4_000_000
SNAPSHOT_TIME_SHARE = 0.05
CHUNKS_PER_COMMIT = 2
# A shard that nobody merges takes a snapshot when its journal is as large, or after this long.
UNSHARED_SNAPSHOT_SECONDS = 10
ROW_BYTES = 100

Dump = Callable[[], tuple[bytes, Summary]]


class ShardStore:
    """What Kafka holds of one shard. It goes on from `group`, and from the journal's records."""

    def __init__(
        self, settings: Settings, shard: ShardId, group: GroupState, state_partitions: int
    ) -> None:
        self.id = shard
        self.snapshot = group.snapshots.get(shard)
        first = self.snapshot.manifest.next_part if self.snapshot else 0
        end = group.journal_end(shard) if self.snapshot else 0
        self.journal = Journal(settings, shard, state_partitions, first, end)
        self._topic = settings.internal_topics.models
        self._chunk_size = settings.kafka.max_record_bytes - HEADROOM
        self._interval = settings.worker.share_interval_ms / 1000
        self._keys = set(group.shard_keys.get(shard, ()))
        self._number = self.snapshot.manifest.number if self.snapshot else 0

        self._dump: Dump | None = None
        self._shared = False
        self._siblings = 1  # the stores that divide the budget for snapshots
        self._absorbed: Sequence[ShardStore] = ()
        self._whole_snapshot_due = False
        self._rows_since_snapshot = 0
        self._snapshot_size = 0
        self._next_snapshot_time = 0.0
        self._upload: list[tuple[bytes, bytes]] = []
        self._manifest = Manifest(self._number, 0, 0, first)

    def apply(self, key: bytes, value: bytes | None) -> None:
        self.journal.apply(key, value)

    def start(self, dump: Dump, shared: bool, absorbed: Sequence["ShardStore"] = ()) -> None:
        """Take snapshots from `dump`. The next one replaces the `absorbed` shards as well."""
        self._snapshot_size = len(self.snapshot.data) if self.snapshot else 0
        self.snapshot = None
        self._dump = dump
        self._shared = shared
        self._absorbed = absorbed

    def resume(self, journalled: int, siblings: int) -> None:
        """Go on from the stored snapshot and so many rows, as one of several stores of a model."""
        self._rows_since_snapshot = journalled
        self._siblings = siblings
        self._next_snapshot_time = time.monotonic() + self._interval

    def snapshot_now(self) -> None:
        """Have the next commit hold a whole snapshot."""
        self._whole_snapshot_due = True

    def learned(self, examples: Examples) -> None:
        if examples.rows:
            self.journal.append(examples)
            self._rows_since_snapshot += len(examples.rows)

    @property
    def changed(self) -> bool:
        return self.journal.changed or bool(self._upload) or self._snapshot_due()

    def take_changes(self) -> list[Output]:
        starts = self._snapshot_due()
        if starts:
            self._take_snapshot()
        count = len(self._upload) if self._whole_snapshot_due else CHUNKS_PER_COMMIT
        self._whole_snapshot_due = False
        chunks = self._upload[:count]
        del self._upload[:count]
        ends = bool(chunks) and not self._upload

        if starts and ends:
            self.journal.drop_unwritten()
        changes = self.journal.take_changes()
        if starts:
            self._manifest.next_part = self.journal.end
        changes += [Output(self._topic, [key], [chunk], 0) for key, chunk in chunks]
        self._keys.update(key for key, _ in chunks)
        if ends:
            changes += self._publish()
        return changes

    def erase(self) -> list[Output]:
        """Tombstones for all that is stored."""
        erased = tombstones(self._topic, self._keys, 0) + self.journal.truncate(self.journal.end)
        return erased + [output for other in self._absorbed for output in other.erase()]

    def _snapshot_due(self) -> bool:
        if self._whole_snapshot_due:
            return True
        overdue = time.monotonic() - self._next_snapshot_time
        if self._upload or not self._rows_since_snapshot or overdue < 0:
            return False
        outgrown = self._rows_since_snapshot * ROW_BYTES >= self._snapshot_size
        return self._shared or outgrown or overdue > UNSHARED_SNAPSHOT_SECONDS

    def _take_snapshot(self) -> None:
        began = time.monotonic()
        began_cpu = time.thread_time()
        assert self._dump
        data, summary = self._dump()
        # Never the side of the published snapshot, even if an upload is abandoned for this one.
        number = self._number + 1
        self._upload = [
            (keys.chunk(self.id, number, index), chunk)
            for index, chunk in enumerate(pieces(data, self._chunk_size))
        ]
        absorbs = [other.id.task for other in self._absorbed]
        self._manifest = Manifest(number, len(self._upload), crc32(data), 0, absorbs, summary)
        self._rows_since_snapshot = 0
        self._snapshot_size = len(data)
        self._next_snapshot_time = began + max(
            self._interval,
            self._siblings * len(data) / SNAPSHOT_BYTES_PER_SECOND,
            self._siblings * (time.thread_time() - began_cpu) / SNAPSHOT_TIME_SHARE,
        )

    def _publish(self) -> list[Output]:
        """The manifest, and tombstones for all that its snapshot replaces."""
        manifest = self._manifest
        key = keys.make(keys.SNAPSHOT, *self.id)
        chunk_keys = {keys.chunk(self.id, manifest.number, n) for n in range(manifest.chunks)}
        changes = [Output(self._topic, [key], [encode(manifest)], 0)]
        changes += tombstones(self._topic, self._keys - chunk_keys - {key}, 0)
        changes += self.journal.truncate(manifest.next_part)
        for other in self._absorbed:
            changes += other.erase()
        self._keys = {key, *chunk_keys}
        self._number = manifest.number
        self._absorbed = ()
        return changes


def read_journals(client: Client, stores: Iterable[ShardStore], waiting: Waiter) -> None:
    """Apply their journals' records to these stores."""
    wanted = {store.id: store for store in stores if store.journal.needs_reading}
    partitions = sorted({store.journal.partition for store in wanted.values()})
    if not partitions:
        return
    with closing(TopicReader(client, partitions)) as reader:
        for records in reader.read_to_end(waiting):
            for key, value in zip(records.keys, records.values, strict=True):
                kind, rest = keys.split(key)
                if kind == keys.JOURNAL and (store := wanted.get(ShardId.of(rest))):
                    store.apply(key, value)
