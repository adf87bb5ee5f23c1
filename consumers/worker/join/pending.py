"""The table of pending events: in memory, then on disk, and beyond the caps a weighted sample."""

import logging
import random
import sqlite3
from itertools import islice

from consumers.worker.join.records import Entry, entry_time, rewritten, stored_event
from consumers.worker.join.sample import Sample
from consumers.worker.join.spill import Spill
from consumers.worker.join.waiting import Caps, Waiting

log = logging.getLogger(__name__)

MOST_MOVED = 1000  # entries at once, between memory and disk
# So much of the caps may be filled at once. The rest opens over one wait, so that a stream far
# beyond them is sampled evenly, and its first days do not take all the room.
OPEN_SHARE = 0.5


class PendingEvents(Waiting):
    """The oldest lie on disk. One comes back to memory when its label comes, or to expire."""

    def __init__(self, caps: Caps, lifetime: int) -> None:
        super().__init__(caps)
        self._lifetime = lifetime
        self._spill = Spill()
        self._has_disk = True
        self._sample: Sample | None = None  # made when it is first needed
        self._random = random.Random(0)

    def __len__(self) -> int:
        return len(self.entries) + self._spill.count

    @property
    def size(self) -> int:
        return self._size_in_memory + self._spill.size

    def restore(self, id_: bytes, entry: bytes | None) -> None:
        self._spill.take(id_)
        super().restore(id_, entry)
        if self.memory_share() > 1 and self._has_disk:
            ids = list(islice(self.entries, len(self.entries) // 10 + 1))
            self._move_to_disk([(each, self._unload(each)) for each in ids])

    def find(self, id_: bytes) -> bytes | None:
        """The entry of this id, which is then in memory."""
        if self._spill.count and id_ not in self.entries:
            self._load_all(self._spill.take(id_))
        return self.entries.get(id_)

    def recall(self, limit: int, before: int) -> None:
        """Bring the oldest into memory, where `oldest` finds them."""
        self._load_all(self._spill.take_oldest(limit, before))

    def make_room(self) -> int:
        """Returns how many were evicted."""
        evicted = 0
        while self.memory_share() > 1 and self._may_spill():
            count = min(MOST_MOVED, len(self.entries) // 10 + 1)
            self._move_to_disk([self._unload_oldest() for _ in range(count)])
        while self.memory_share() > 1 or self.share() > 1:
            if self._spill.count and self.memory_share() < 0.5:  # the caps have been lowered
                self._load_all(self._spill.take_oldest(MOST_MOVED))
            self._evict()
            evicted += 1
        return evicted

    def _may_spill(self) -> bool:
        oldest = self.oldest()
        if oldest is None or not self._has_disk:
            return False
        span = entry_time(self.entries[oldest]) - self._spill.earliest() if self._spill.count else 0
        opened = OPEN_SHARE + (1 - OPEN_SHARE) * min(1, max(0, span) / self._lifetime)
        return self.caps.share(self._spill.count, self._spill.size) < opened

    def _move_to_disk(self, entries: list[Entry]) -> None:
        try:
            self._spill.put(entries)
        except sqlite3.OperationalError as error:
            self._load_all(entries)
            self._has_disk = False
            log.warning(
                "pending events cannot be kept on disk (%s), so they will be sampled; "
                "set TMPDIR to a folder with room, or raise join.memory_megabytes",
                error,
            )

    def _evict(self) -> None:
        """By a draw between two. Each stays with a chance in proportion to its weight."""
        self._sample = self._sample or Sample(self.entries)
        ids = self._sample.next_pair()
        if not ids:
            self.pop(self.oldest() or b"")
            return
        events = [stored_event(self.entries[id_]) for id_ in ids]
        weight = events[0].weight + events[1].weight
        winner = int(self._random.random() * weight >= events[0].weight)
        events[winner].weight = weight
        self.pop(ids[1 - winner])
        self.replace(ids[winner], rewritten(self.entries[ids[winner]], events[winner]))

    def _unload_oldest(self) -> Entry:
        id_ = self.oldest() or b""
        return id_, self._unload(id_)

    def _load_all(self, entries: list[Entry]) -> None:
        for id_, entry in entries:
            self._load(id_, entry)

    def _entered(self, id_: bytes, entry: bytes) -> None:
        if self._sample:
            self._sample.add(id_, entry)

    def _left(self, id_: bytes, entry: bytes) -> None:
        if self._sample:
            self._sample.remove(id_, entry)
