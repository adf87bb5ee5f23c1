"""Join events to their late labels, by id.

An id belongs to a slot, which is a partition of the join topic and of the state topic. Entries for
a slot of another worker travel there in parcels, so it does not matter how producers partition.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from math import ceil
from zlib import crc32

import msgspec

from consumers.settings import Settings
from consumers.worker import stored
from consumers.worker.outbox import HEADROOM, Output
from consumers.worker.state import Ledger
from consumers.worker.stored import Parcel
from consumers.worker.waiting import Waiting

Entries = Iterable[tuple[bytes, bytes]]

REMEMBERED_IDS = 50_000
ENTRY_OVERHEAD = 16


class Join:
    """Entries go in; `matches` and `drops` fill up, for the caller to take."""

    def __init__(self, settings: Settings, slots: int, ledger: Ledger) -> None:
        self.events, self.labels = Waiting(ledger.events), Waiting(ledger.labels)
        self.matches: list[tuple[bytes, bytes]] = []
        self.drops: Counter[str] = Counter()
        self.marks: dict[str, int] = {}
        self._slots, self._owned = slots, ledger.slots
        share = len(self._owned) / slots
        self.capacity = ceil(settings.join.max_pending * share)
        self._max_size = settings.join.max_megabytes * 1e6 * share
        self._lifetime = int(settings.join.expire_seconds * 1000)
        self._max_record = settings.kafka.max_record_bytes - HEADROOM
        self._topics = settings.internal_topics
        self._parcels: defaultdict[int, Parcel] = defaultdict(Parcel)
        self._joined: set[bytes] = set()
        self._joined_before: set[bytes] = set()
        tables = (self.events.entries, self.labels.entries)
        self._newest = max(max(table.values(), default=b"") for table in tables)

    @property
    def has_work(self) -> bool:
        return bool(self._parcels) or self.events.changed or self.labels.changed

    def add_events(self, entries: Entries) -> None:
        events, labels = self.events.entries, self.labels.entries
        for id_, entry in self._keep_own(entries, "events"):
            if id_ in labels:
                self.matches.append((entry, self.labels.pop(id_)))
                self._joined.add(id_)
            elif id_ in events:
                self.drops["duplicate_event"] += 1
            else:
                self.events.add(id_, entry)

    def add_labels(self, entries: Entries) -> None:
        events, labels = self.events.entries, self.labels.entries
        for id_, entry in self._keep_own(entries, "labels"):
            if id_ in events:
                self.matches.append((self.events.pop(id_), entry))
                self._joined.add(id_)
            elif id_ in labels or id_ in self._joined or id_ in self._joined_before:
                self.drops["duplicate_label"] += 1
            else:
                self.labels.add(id_, entry)

    def receive(self, key: bytes, value: bytes) -> None:
        stored.split_key(key)
        parcel = msgspec.msgpack.decode(value, type=Parcel)
        self.add_events(parcel.events)
        self.add_labels(parcel.labels)
        self.marks |= parcel.marks

    def announce(self, marks: Mapping[str, int]) -> None:
        """Tell every slot the event time up to which these inputs have been read."""
        self.marks |= marks
        for slot in set(range(self._slots)) - self._owned:
            self._parcels[slot].marks.update(marks)

    def expire(self, sources: Iterable[str]) -> None:
        """Time is that of the newest entry, but never past an input that is still being read."""
        now = min(stored.entry_time(self._newest), *(self.marks.get(s, 0) for s in sources))
        self.drops["expired"] += self.events.expire(now - self._lifetime)
        self.drops["unmatched_label"] += self.labels.expire(now - self._lifetime)

    def trim(self) -> None:
        self.drops["evicted"] += self.events.trim(self.capacity, self._max_size)
        self.drops["evicted_label"] += self.labels.trim(self.capacity, self._max_size)
        if len(self._joined) > REMEMBERED_IDS:
            self._joined_before, self._joined = self._joined, set()

    def outputs(self) -> Iterator[Output]:
        """The records for the next commit."""
        for kind, table in ((stored.EVENT, self.events), (stored.LABEL, self.labels)):
            prefix = stored.key(kind)
            by_slot: defaultdict[int, tuple[list, list]] = defaultdict(lambda: ([], []))
            for id_, entry in table.take_changes():
                keys, values = by_slot[crc32(id_) % self._slots]
                keys.append(prefix + id_)
                values.append(entry)
            for slot, (keys, values) in by_slot.items():
                yield Output(self._topics.state, keys, values, slot)
        while self._parcels:
            slot, parcel = self._parcels.popitem()
            parts = list(self._wrap(parcel))
            yield Output(self._topics.join, [stored.key(stored.PARCEL)] * len(parts), parts, slot)

    def _keep_own(self, entries: Entries, side: str) -> list[tuple[bytes, bytes]]:
        """The entries of this worker's slots. The others go into parcels."""
        everything, largest = len(self._owned) == self._slots, self._max_record - ENTRY_OVERHEAD
        own = []
        for pair in entries:
            id_, entry = pair
            if len(id_) + len(entry) > largest:
                self.drops["too_large"] += 1
            elif everything or (slot := crc32(id_) % self._slots) in self._owned:
                own.append(pair)
            else:
                getattr(self._parcels[slot], side).append(pair)
        self._newest = max([self._newest, *(entry for _, entry in own)])
        return own

    def _wrap(self, parcel: Parcel) -> Iterator[bytes]:
        """Halve a parcel until its parts fit in a record. The marks go last."""
        data = stored.encode(parcel)
        events, labels = parcel.events, parcel.labels
        half = (len(events) + len(labels)) // 2
        if len(data) <= self._max_record or not half:
            yield data
            return
        rest = max(0, half - len(events))
        yield from self._wrap(Parcel(events[:half], labels[:rest]))
        yield from self._wrap(Parcel(events[half:], labels[rest:], parcel.marks))
