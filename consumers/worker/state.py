"""Read the group's committed state back from Kafka."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from zlib import crc32

import msgspec

from consumers.kafka.client import Admin, Consumer, Partition, Records
from consumers.kafka.errors import Interrupted
from consumers.worker import stored
from consumers.worker.stored import Manifest, Progress

READ_LIMIT = 10_000

Waiter = Callable[[float], None]


def read_to_end(
    admin: Admin, reader: Consumer, partitions: Sequence[Partition], waiting: Waiter
) -> Iterator[Records]:
    """All that is committed, waiting for the outcome of any transaction that is open now.

    `waiting` is called on every turn, with the seconds since the last progress.
    """
    spans = admin.spans(partitions)
    reader.start({partition: span.start for partition, span in spans.items()})
    unread = [partition for partition, span in spans.items() if span.start < span.end]
    progressed = time.monotonic()
    while unread:
        if found := reader.poll(READ_LIMIT, 0.05):
            yield from found
            progressed = time.monotonic()
        positions = reader.positions(unread)
        unread = [p for p in unread if positions.get(p, 0) < spans[p].end]
        waiting(time.monotonic() - progressed)


@dataclass
class Snapshot:
    manifest: Manifest
    data: bytes


class Board:
    """The latest of the models topic: every seat's snapshot and totals, and the offsets."""

    def __init__(self) -> None:
        self.snapshots: dict[str, Snapshot] = {}
        self.totals: dict[str, bytes] = {}
        self.offsets: dict[Partition, int] = {}
        self.keys: defaultdict[str, set[bytes]] = defaultdict(set)
        self._chunks: dict[bytes, bytes] = {}
        self._torn: set[str] = set()

    def apply(self, records: Records) -> None:
        for key, value in zip(records.keys, records.values, strict=True):
            kind, rest = stored.split_key(key)
            seat = stored.seat_of(rest)
            if value is None:
                self._forget(seat)
                continue
            self.keys[seat].add(key)
            if kind == stored.CHUNK:
                self._chunks[key] = value
            elif kind == stored.SNAPSHOT:
                self._assemble(seat, msgspec.msgpack.decode(value, type=Manifest))
            else:
                progress = msgspec.msgpack.decode(value, type=Progress)
                self.totals[seat] = progress.totals
                self.offsets |= {Partition(t, n): offset for t, n, offset in progress.offsets}

    def check_whole(self) -> None:
        """Compaction can overtake a slow reader, and take chunks from before their manifest."""
        if self._torn:
            raise Interrupted(f"the snapshot of {min(self._torn)} is incomplete")

    def _assemble(self, seat: str, manifest: Manifest) -> None:
        keys = [stored.chunk_key(seat, manifest.number, n) for n in range(manifest.chunks)]
        data = b"".join([self._chunks.pop(key, b"") for key in keys])
        if crc32(data) != manifest.checksum:
            self._torn.add(seat)
            return
        self._torn.discard(seat)
        self.snapshots[seat] = Snapshot(manifest, data)
        for absorbed in manifest.absorbs:
            self.snapshots.pop(absorbed, None)

    def _forget(self, seat: str) -> None:
        self.snapshots.pop(seat, None)
        self.totals.pop(seat, None)
        self._torn.discard(seat)
        for key in self.keys.pop(seat, ()):
            self._chunks.pop(key, None)


@dataclass
class Ledger:
    """The latest of some partitions of the state topic: journals, and the waiting entries."""

    slots: frozenset[int] = frozenset()  # the partitions whose waiting entries are wanted
    journals: defaultdict[str, dict[int, bytes]] = field(default_factory=lambda: defaultdict(dict))
    events: dict[bytes, bytes] = field(default_factory=dict)
    labels: dict[bytes, bytes] = field(default_factory=dict)

    def apply(self, records: Records) -> None:
        wanted = records.partition.number in self.slots
        for key, value in zip(records.keys, records.values, strict=True):
            kind, rest = stored.split_key(key)
            if kind == stored.ROWS:
                _update(self.journals[stored.seat_of(rest)], int(rest.rpartition(b"/")[2]), value)
            elif wanted:
                _update(self.events if kind == stored.EVENT else self.labels, rest, value)


def _update(table: dict, key: object, value: bytes | None) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value
