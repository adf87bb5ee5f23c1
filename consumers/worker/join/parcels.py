"""Carry entries to the worker that owns their ids.

An id belongs to a slot, which is a partition of the join topic and of the waiting topic. So it does
not matter how producers partition events and labels.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from zlib import crc32

from msgspec.structs import replace

from consumers.settings import Settings
from consumers.worker.join.records import Entry, Parcel
from consumers.worker.state import keys
from consumers.worker.state.records import encode
from consumers.worker.state.store import HEADROOM, Output

LEARNING_SLOT = 0


def slot_of(id_: bytes, slots: int) -> int:
    return crc32(id_) % slots


class Router:
    """Entries of the `local` slots stay here. All others go into parcels for the next commit."""

    def __init__(self, settings: Settings, slots: int) -> None:
        self.local: frozenset[int] = frozenset()
        self._slots = slots
        self._topic = settings.internal_topics.join
        self._max_size = settings.kafka.max_record_bytes - HEADROOM
        self._parcels: defaultdict[int, Parcel] = defaultdict(Parcel)
        self._matched: list[Entry] = []

    def route_events(self, entries: list[Entry]) -> list[Entry]:
        """Returns those that stay."""
        staying, leaving = self._split(entries)
        for slot, part in leaving.items():
            self._parcels[slot].events += part
        return staying

    def route_labels(self, entries: list[Entry]) -> list[Entry]:
        """Returns those that stay."""
        staying, leaving = self._split(entries)
        for slot, part in leaving.items():
            self._parcels[slot].labels += part
        return staying

    def send_matched(self, entries: list[Entry]) -> None:
        """Events with their labels, for the owner of `LEARNING_SLOT`."""
        self._matched += entries

    def announce(self, watermarks: Mapping[str, int]) -> None:
        for slot in set(range(self._slots)) - self.local:
            self._parcels[slot].watermarks.update(watermarks)

    @property
    def changed(self) -> bool:
        return bool(self._parcels or self._matched)

    def take_changes(self) -> list[Output]:
        changes = []
        matched = [(LEARNING_SLOT, Parcel(self._matched, is_matched=True))] if self._matched else []
        for slot, parcel in (*matched, *self._parcels.items()):
            parts = list(self._wrap(parcel))
            changes.append(Output(self._topic, [keys.make(keys.PARCEL)] * len(parts), parts, slot))
        self._parcels.clear()
        self._matched = []
        return changes

    def _split(self, entries: list[Entry]) -> tuple[list[Entry], dict[int, list[Entry]]]:
        if len(self.local) == self._slots:
            return entries, {}
        staying = []
        leaving = defaultdict(list)
        for entry in entries:
            slot = slot_of(entry[0], self._slots)
            if slot in self.local:
                staying.append(entry)
            else:
                leaving[slot].append(entry)
        return staying, leaving

    def _wrap(self, parcel: Parcel) -> Iterator[bytes]:
        """Halve a parcel until its parts fit in a record. The watermarks go last."""
        data = encode(parcel)
        half = (len(parcel.events) + len(parcel.labels)) // 2
        if len(data) <= self._max_size or not half:
            yield data
            return
        labels = max(0, half - len(parcel.events))
        first = replace(
            parcel, events=parcel.events[:half], labels=parcel.labels[:labels], watermarks={}
        )
        second = replace(parcel, events=parcel.events[half:], labels=parcel.labels[labels:])
        yield from self._wrap(first)
        yield from self._wrap(second)
