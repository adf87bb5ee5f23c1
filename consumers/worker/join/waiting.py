"""A table of entries that wait, with the changes since the last commit."""

from heapq import heapify, heappop, heappush
from typing import NamedTuple

from consumers.worker.join.records import TIME_BYTES, entry_time

SERIAL_BYTES = 6
TOLERATED_STALE_TICKETS = 10_000
MEMORY_OVERHEAD = 300  # bytes, for an entry's objects and its places in the indexes


class Caps(NamedTuple):
    """One worker's part of the group's. Sizes are in bytes, and none is 0."""

    entries: int
    size: float
    memory: float

    def share(self, entries: int, size: int) -> float:
        return max(entries / self.entries, size / self.size)


class Waiting:
    """Entries leave by id, or in the order of their times and then of their arrival.

    That order is a heap of tickets: time, serial number and id. The ticket of an entry that left
    by id stays in it, stale, until it reaches the top or stale ones are the majority.
    """

    def __init__(self, caps: Caps) -> None:
        self.caps = caps
        self.entries: dict[bytes, bytes] = {}
        self._size_in_memory = 0
        self._tickets: list[bytes] = []
        self._serial = 0
        self._written: dict[bytes, bytes | None] = {}
        self._uncommitted: set[bytes] = set()

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def size(self) -> int:
        return self._size_in_memory

    def share(self) -> float:
        """Of the caps."""
        return self.caps.share(len(self), self.size)

    def memory_share(self) -> float:
        return (self._size_in_memory + MEMORY_OVERHEAD * len(self.entries)) / self.caps.memory

    def restore(self, id_: bytes, entry: bytes | None) -> None:
        if id_ in self.entries:
            self._unload(id_)
        if entry is not None:
            self._load(id_, entry)

    def add(self, id_: bytes, entry: bytes) -> None:
        if id_ not in self._written:
            self._uncommitted.add(id_)
        self._written[id_] = entry
        self._load(id_, entry)

    def replace(self, id_: bytes, entry: bytes) -> None:
        """With an entry of the same time."""
        old = self.entries[id_]
        self._left(id_, old)
        self._size_in_memory += len(entry) - len(old)
        self.entries[id_] = self._written[id_] = entry
        self._entered(id_, entry)

    def pop(self, id_: bytes) -> bytes:
        if id_ in self._uncommitted:
            self._uncommitted.remove(id_)
            del self._written[id_]
        else:
            self._written[id_] = None
        return self._unload(id_)

    def oldest(self, before: float = float("inf")) -> bytes | None:
        """The id of the oldest entry, if its time is before this one."""
        while self._tickets:
            ticket = self._tickets[0]
            id_ = ticket[TIME_BYTES + SERIAL_BYTES :]
            if self.entries.get(id_, b"")[:TIME_BYTES] == ticket[:TIME_BYTES]:
                return id_ if entry_time(ticket) < before else None
            heappop(self._tickets)
        return None

    @property
    def changed(self) -> bool:
        return bool(self._written)

    def take_changes(self) -> dict[bytes, bytes | None]:
        """None is a removal. An entry that came and went between commits is left out."""
        changes = self._written
        self._written = {}
        self._uncommitted = set()
        return changes

    def _load(self, id_: bytes, entry: bytes) -> None:
        """Into memory. Like `_unload`, it is no change to what is stored."""
        if len(self._tickets) > 2 * len(self.entries) + TOLERATED_STALE_TICKETS:
            self._renew_tickets()
        self.entries[id_] = entry
        self._size_in_memory += len(id_) + len(entry)
        heappush(self._tickets, self._ticket(id_, entry))
        self._entered(id_, entry)

    def _unload(self, id_: bytes) -> bytes:
        entry = self.entries.pop(id_)
        self._size_in_memory -= len(id_) + len(entry)
        self._left(id_, entry)
        return entry

    def _entered(self, id_: bytes, entry: bytes) -> None:
        """For a subclass that indexes what is in memory."""

    def _left(self, id_: bytes, entry: bytes) -> None:
        """As `_entered`."""

    def _ticket(self, id_: bytes, entry: bytes) -> bytes:
        self._serial += 1
        return entry[:TIME_BYTES] + self._serial.to_bytes(SERIAL_BYTES) + id_

    def _renew_tickets(self) -> None:
        self._tickets.clear()
        self._tickets += map(self._ticket, self.entries, self.entries.values())
        heapify(self._tickets)
