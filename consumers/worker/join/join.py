"""Join events to their late labels, by id."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import NamedTuple

from consumers.settings import Settings
from consumers.worker.join.parcels import Router, slot_of
from consumers.worker.join.records import Arrivals, Entry, Matches, Parcel, entry_time
from consumers.worker.join.waiting import Waiting
from consumers.worker.state import keys
from consumers.worker.state.store import HEADROOM, Output

REMEMBERED_IDS = 50_000
ENTRY_OVERHEAD = 16


class Joined(NamedTuple):
    matches: Matches
    drops: Counter[str]  # by reason


class Join:
    """A stage and its store.

    Until `open`, it is being restored, and sends every entry round through the join topic. So
    events are predicted without waiting for the restore.
    """

    def __init__(self, settings: Settings, slots: int, owned: Iterable[int]) -> None:
        self.events = Waiting()
        self.labels = Waiting()
        self._slots = slots
        self._owned = frozenset(owned)
        self._router = Router(settings, slots)
        self._topic = settings.internal_topics.waiting
        share = len(self._owned) / slots
        self.capacity = ceil(settings.join.max_pending * share)
        self._max_size = settings.join.max_megabytes * 1e6 * share
        self._max_entry = settings.kafka.max_record_bytes - HEADROOM - ENTRY_OVERHEAD
        self._lifetime = int(settings.join.expire_seconds * 1000)
        self._in_use = settings.awaits_labels
        self._watermarks: dict[str, int] = {}
        self._newest = b""
        self._joined: set[bytes] = set()
        self._joined_before: set[bytes] = set()

    def apply(self, key: bytes, value: bytes | None) -> None:
        kind, id_ = keys.split(key)
        table = self.events if kind == keys.EVENT else self.labels
        table.restore(id_, value)

    def open(self) -> None:
        """The restore is over: from now on the owned slots' entries are joined here."""
        for table in (self.events, self.labels):
            table.finish_restore()
            self._newest = max(self._newest, max(table.entries.values(), default=b""))
        self._in_use |= bool(self._newest)
        self._router.local = self._owned

    def process(self, parcels: Sequence[Parcel], events: Arrivals, labels: Arrivals) -> Joined:
        """Take in what other workers have sent, and then this worker's own arrivals."""
        drops: Counter[str] = Counter()
        self._in_use |= bool(parcels or events.ids or labels.ids)
        own = Parcel(
            self._router.route_events(self._fitting(events.entries(), drops)),
            self._router.route_labels(self._fitting(labels.entries(), drops)),
        )
        pairs: list[tuple[bytes, bytes]] = []
        for parcel in (*parcels, own):
            pairs += self._add_events(parcel.events, drops)
            pairs += self._add_labels(parcel.labels, drops)
            self._watermarks |= parcel.watermarks
            arrived = [entry for _, entry in parcel.events + parcel.labels]
            self._newest = max([self._newest, *arrived])
        drops["evicted"] += len(self.events.trim(self.capacity, self._max_size))
        drops["evicted_label"] += len(self.labels.trim(self.capacity, self._max_size))
        if len(self._joined) > REMEMBERED_IDS:
            self._joined_before = self._joined
            self._joined = set()
        matches = Matches.of([event for event, _ in pairs], [label for _, label in pairs])
        return Joined(matches, +drops)

    def announce(self, watermarks: Mapping[str, int]) -> None:
        """Tell every other slot the event time up to which these tasks have been read."""
        if self._in_use:
            self._router.announce(watermarks)

    def expire(self, watermarks: Mapping[str, int], sources: Iterable[str]) -> Joined:
        """Time is that of the newest entry, but never past a source that is still being read."""
        self._watermarks |= watermarks
        now = min(entry_time(self._newest), *(self._watermarks.get(task, 0) for task in sources))
        drops: Counter[str] = Counter()
        drops["expired"] = len(self.events.expire(now - self._lifetime))
        drops["unmatched_label"] = len(self.labels.expire(now - self._lifetime))
        return Joined(Matches.of([], []), +drops)

    @property
    def changed(self) -> bool:
        return self._router.changed or self.events.changed or self.labels.changed

    def take_changes(self) -> list[Output]:
        changes = self._changes_of(self.events, keys.EVENT)
        changes += self._changes_of(self.labels, keys.LABEL)
        return changes + self._router.take_changes()

    def _changes_of(self, table: Waiting, kind: bytes) -> list[Output]:
        prefix = keys.make(kind)
        by_slot: defaultdict[int, tuple[list, list]] = defaultdict(lambda: ([], []))
        for id_, entry in table.take_changes():
            slot_keys, values = by_slot[slot_of(id_, self._slots)]
            slot_keys.append(prefix + id_)
            values.append(entry)
        return [Output(self._topic, *records, slot) for slot, records in by_slot.items()]

    def _fitting(self, entries: list[Entry], drops: Counter[str]) -> list[Entry]:
        fitting = [pair for pair in entries if len(pair[0]) + len(pair[1]) <= self._max_entry]
        drops["too_large"] += len(entries) - len(fitting)
        return fitting

    def _add_events(self, entries: list[Entry], drops: Counter[str]) -> list[tuple[bytes, bytes]]:
        events = self.events.entries
        labels = self.labels.entries
        pairs = []
        for id_, entry in entries:
            if id_ in labels:
                pairs.append((entry, self.labels.pop(id_)))
                self._joined.add(id_)
            elif id_ in events:
                drops["duplicate_event"] += 1
            else:
                self.events.add(id_, entry)
        return pairs

    def _add_labels(self, entries: list[Entry], drops: Counter[str]) -> list[tuple[bytes, bytes]]:
        events = self.events.entries
        labels = self.labels.entries
        pairs = []
        for id_, entry in entries:
            if id_ in events:
                pairs.append((self.events.pop(id_), entry))
                self._joined.add(id_)
            elif id_ in labels or id_ in self._joined or id_ in self._joined_before:
                drops["duplicate_label"] += 1
            else:
                self.labels.add(id_, entry)
        return pairs
