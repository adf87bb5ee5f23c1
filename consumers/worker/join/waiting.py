"""A table of entries that wait, with the changes since the last commit."""

from heapq import heapify, heappop, heappush

from consumers.worker.join.records import TIME_BYTES, entry_time

SERIAL_BYTES = 6
TOLERATED_STALE_TICKETS = 10_000


class Waiting:
    """Entries leave by id, or in the order of their times and then of their arrival.

    That order is a heap of tickets: time, serial number and id. The ticket of an entry that left
    by id stays in it, stale, until it reaches the top or stale ones are the majority.
    """

    def __init__(self) -> None:
        self.entries: dict[bytes, bytes] = {}
        self.size = 0
        self._tickets: list[bytes] = []
        self._serial = 0
        self._written: dict[bytes, bytes | None] = {}
        self._uncommitted: set[bytes] = set()

    def __len__(self) -> int:
        return len(self.entries)

    def restore(self, id_: bytes, entry: bytes | None) -> None:
        if entry is None:
            self.entries.pop(id_, None)
        else:
            self.entries[id_] = entry

    def finish_restore(self) -> None:
        self.size = sum(map(len, self.entries)) + sum(map(len, self.entries.values()))
        self._renew_tickets()

    def add(self, id_: bytes, entry: bytes) -> None:
        if len(self._tickets) > 2 * len(self.entries) + TOLERATED_STALE_TICKETS:
            self._renew_tickets()
        if id_ not in self._written:
            self._uncommitted.add(id_)
        self.entries[id_] = self._written[id_] = entry
        self.size += len(id_) + len(entry)
        heappush(self._tickets, self._ticket(id_, entry))

    def replace(self, id_: bytes, entry: bytes) -> None:
        """With an entry of the same time."""
        self.size += len(entry) - len(self.entries[id_])
        self.entries[id_] = self._written[id_] = entry

    def pop(self, id_: bytes) -> bytes:
        entry = self.entries.pop(id_)
        self.size -= len(id_) + len(entry)
        if id_ in self._uncommitted:
            self._uncommitted.remove(id_)
            del self._written[id_]
        else:
            self._written[id_] = None
        return entry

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

    def _ticket(self, id_: bytes, entry: bytes) -> bytes:
        self._serial += 1
        return entry[:TIME_BYTES] + self._serial.to_bytes(SERIAL_BYTES) + id_

    def _renew_tickets(self) -> None:
        self._tickets.clear()
        self._tickets += map(self._ticket, self.entries, self.entries.values())
        heapify(self._tickets)
