"""Join events to their late labels, by id."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import ceil
from typing import NamedTuple

import msgspec

from consumers.settings import JoinSettings, Settings
from consumers.worker.join.clock import LIVE_MS, WITNESSES, Clock, Reading, wall_time
from consumers.worker.join.parcels import LEARNING_SLOT, Router, slot_of
from consumers.worker.join.pending import PendingEvents
from consumers.worker.join.records import (
    TIME_BYTES,
    Arrivals,
    Entry,
    Matches,
    Parcel,
    entry_time,
    event_of,
    label_of,
    rewritten,
    seconds_between,
    with_time,
)
from consumers.worker.join.waiting import Caps, Waiting
from consumers.worker.state import keys
from consumers.worker.state.records import encode
from consumers.worker.state.store import HEADROOM, Output

REMEMBERED_IDS = 50_000
CROWDED = 0.25
# Room for what an entry may gain while it waits: a weight and a label.
ENTRY_OVERHEAD = 256
# When time leaps, what is overdue leaves over many turns of the worker's loop.
MOST_EXPIRIES = 10_000


class Joined(NamedTuple):
    matches: Matches
    drops: Counter[str]  # by reason
    labels: Counter[str]  # how many "met" their event just now, and how many more "wait" for it


class Join:
    """A stage and its store.

    A label is given out when it meets its event. With a default label it is held until the event's
    wait is over instead, so that events are learned in their order, whatever their labels. Were
    the labels that are sent learned first, their classes would seem far commoner than they are.

    One worker learns all the late labels of an `AdaptiveBayes`. It relies on the order of each id's
    labels, and its trees on one window of rows, which shards that are merged only approximate.

    Until `open`, it is being restored, and sends every entry round through the join topic. So
    events are predicted without waiting for the restore.
    """

    def __init__(self, settings: Settings, slots: int, owned: Iterable[int]) -> None:
        self._slots = slots
        self._owned = frozenset(owned)
        self._lifetime = max(1, int(settings.join.expire_seconds * 1000))
        caps = _caps(settings.join, len(self._owned) / slots)
        self.events = PendingEvents(caps, self._lifetime)
        self.labels = Waiting(caps)
        self.has_overdue = False
        self._router = Router(settings, slots)
        self._topic = settings.internal_topics.waiting
        self._max_entry = settings.kafka.max_record_bytes - HEADROOM - ENTRY_OVERHEAD
        self._default_label = settings.join.default_label
        has_one_learner = settings.model.kind == "adaptive" and not settings.model.per
        self._passes_matches_on = has_one_learner and LEARNING_SLOT not in self._owned
        self.in_use = settings.awaits_labels
        self._clock = Clock(runs_when_idle=self._default_label is not None)
        self._watermarks: dict[str, int] = {}
        self._announced: dict[str, int] = {}
        self._now = 0  # as of the last `expire`
        # Why a label for one of these ids is of no more use.
        self._gone: dict[bytes, str] = {}
        self._gone_before: dict[bytes, str] = {}

    def apply(self, key: bytes, value: bytes | None) -> None:
        kind, id_ = keys.split(key)
        if kind == keys.CLOCK:
            self._clock.restore(msgspec.msgpack.decode(value or b"", type=list[Reading]))
        else:
            table = self.events if kind == keys.EVENT else self.labels
            table.restore(id_, value)

    def open(self) -> None:
        """The restore is over: from now on the owned slots' entries are joined here."""
        if not self._clock.readings:  # version 1 stored no clock
            times = sorted(map(entry_time, self.events.entries.values()))
            self._clock.observe(times[: len(times) // 2 + 1])
        self.in_use |= bool(self.events or self.labels)
        self._router.local = self._owned

    def process(self, parcels: Sequence[Parcel], events: Arrivals, labels: Arrivals) -> Joined:
        """Take in what other workers have sent, and then this worker's own arrivals."""
        joined = Joined(Matches([], [], []), Counter(), Counter())
        self.in_use |= bool(parcels or events.ids or labels.ids)
        own = Parcel(
            self._router.route_events(self._fitting(events.entries(), joined.drops)),
            self._router.route_labels(self._fitting(labels.entries(), joined.drops)),
        )
        for parcel in (*parcels, own):
            if parcel.is_matched:
                for event in (event_of(entry) for _, entry in parcel.events):
                    joined.matches.add(event, event.label, event.delay)
                continue
            self._clock.observe([entry_time(entry) for _, entry in parcel.events[-WITNESSES:]])
            self._add_events(self._given_time(parcel.events), joined)
            self._add_labels(self._given_time(parcel.labels), joined)
            self._note(parcel.watermarks)
            self._announced |= parcel.watermarks
        self._keep_within_caps(joined.drops)
        return Joined(self._to_learn_here(joined.matches), +joined.drops, joined.labels)

    def announce(self, watermarks: Mapping[str, int]) -> None:
        """Tell every other slot the event time up to which these tasks have been read."""
        if self.in_use:
            self._router.announce(watermarks)

    def take_announced(self) -> dict[str, int]:
        """The watermarks that have come in parcels since the last call."""
        announced = self._announced
        self._announced = {}
        return announced

    def expire(self, watermarks: Mapping[str, int], sources: Iterable[str]) -> Joined:
        """Time is the clock's, but never past a source that is still being read."""
        self._note(watermarks)
        self._now = min(self._clock.now(), *(self._watermarks.get(task, 0) for task in sources))
        before = self._now - self._lifetime
        matches = Matches([], [], [])
        drops: Counter[str] = Counter()
        self.events.recall(MOST_EXPIRIES, before)
        self.has_overdue = True
        for _ in range(MOST_EXPIRIES):
            if (id_ := self.events.oldest(before)) is not None:
                self._expire_event(id_, matches, drops)
            elif (id_ := self.labels.oldest(before)) is not None:
                self.labels.pop(id_)
                drops["unmatched_label"] += 1
            else:
                self.has_overdue = False
                break
        return Joined(self._to_learn_here(matches), drops, Counter())

    def crowding(self) -> tuple[bool, bool]:
        """Whether the events, and whether the labels, take a good part of their caps."""
        return self.events.share() > CROWDED, self._share_of_labels() > CROWDED

    @property
    def changed(self) -> bool:
        return self._router.changed or self.events.changed or self.labels.changed

    def take_changes(self) -> list[Output]:
        changes = self._changes_of(self.events, keys.EVENT)
        if self._clock.readings:
            record = [keys.make(keys.CLOCK)], [encode(self._clock.readings)]
            changes += [Output(self._topic, *record, output.partition) for output in changes]
        changes += self._changes_of(self.labels, keys.LABEL)
        return changes + self._router.take_changes()

    def _changes_of(self, table: Waiting, kind: bytes) -> list[Output]:
        prefix = keys.make(kind)
        by_slot: defaultdict[int, tuple[list, list]] = defaultdict(lambda: ([], []))
        for id_, entry in table.take_changes().items():
            slot_keys, values = by_slot[slot_of(id_, self._slots)]
            slot_keys.append(prefix + id_)
            values.append(entry)
        return [Output(self._topic, *records, slot) for slot, records in by_slot.items()]

    def _to_learn_here(self, matches: Matches) -> Matches:
        if not self._passes_matches_on:
            return matches
        entries = []
        for event, label, delay in zip(*matches, strict=True):
            event.label = label
            event.delay = delay
            entries.append((b"", bytes(TIME_BYTES) + encode(event)))
        self._router.send_matched(entries)
        return Matches([], [], [])

    def _fitting(self, entries: list[Entry], drops: Counter[str]) -> list[Entry]:
        fitting = [pair for pair in entries if len(pair[0]) + len(pair[1]) <= self._max_entry]
        drops["too_large"] += len(entries) - len(fitting)
        return fitting

    def _note(self, watermarks: Mapping[str, int]) -> None:
        """A source that was read to the end at some moment says nothing of a replay since."""
        wall = wall_time()
        for task, mark in watermarks.items():
            moment = mark if wall - LIVE_MS < mark < wall else wall
            self._watermarks[task] = min(mark, self._clock.at(moment))

    def _given_time(self, entries: list[Entry]) -> list[Entry]:
        """An entry that is overdue when it comes has a stray timestamp, and waits from now."""
        now = self._now
        if self._clock.now() < now - self._lifetime:  # not a stray: a replay has begun
            return entries
        earliest = max(0, now - self._lifetime).to_bytes(TIME_BYTES)
        return [
            (id_, with_time(entry, now) if entry < earliest else entry) for id_, entry in entries
        ]

    def _add_events(self, entries: list[Entry], joined: Joined) -> None:
        for id_, entry in entries:
            if self.events.find(id_):
                joined.drops["duplicate_event"] += 1
                if (label := event_of(entry).label) is not None:
                    self._meet(id_, entry[:TIME_BYTES] + encode(label), joined)
                continue
            self.events.add(id_, entry)
            if id_ in self.labels.entries:
                self._meet(id_, self.labels.pop(id_), joined)
                joined.labels["wait"] -= 1

    def _add_labels(self, entries: list[Entry], joined: Joined) -> None:
        for id_, entry in entries:
            if self.events.find(id_):
                self._meet(id_, entry, joined)
            elif id_ in self.labels.entries:
                joined.drops["duplicate_label"] += 1
            elif reason := self._gone.get(id_) or self._gone_before.get(id_):
                joined.drops[reason] += 1
            else:
                self.labels.add(id_, entry)
                joined.labels["wait"] += 1

    def _meet(self, id_: bytes, label: bytes, joined: Joined) -> None:
        """A label has found its pending event."""
        entry = self.events.entries[id_]
        event = event_of(entry)
        joined.labels["met"] += 1
        if event.label is not None:
            joined.drops["duplicate_label"] += 1
        elif self._default_label is None:
            self._remove_event(id_, "duplicate_label")
            joined.matches.add(event, label_of(label), seconds_between(entry, label))
        else:
            event.label = label_of(label)
            event.delay = seconds_between(entry, label)
            self.events.replace(id_, rewritten(entry, event))

    def _expire_event(self, id_: bytes, matches: Matches, drops: Counter[str]) -> None:
        event = event_of(self.events.entries[id_])
        self._remove_event(id_, "late_label" if event.label is None else "duplicate_label")
        label = self._default_label if event.label is None else event.label
        if label is None:
            drops["expired"] += 1
        else:
            matches.add(event, label, event.delay)

    def _remove_event(self, id_: bytes, later_label: str) -> None:
        self.events.pop(id_)
        self._gone[id_] = later_label
        if len(self._gone) > REMEMBERED_IDS:
            self._gone_before = self._gone
            self._gone = {}

    def _keep_within_caps(self, drops: Counter[str]) -> None:
        drops["evicted"] += self.events.make_room()
        while self._share_of_labels() > 1:
            self.labels.pop(self.labels.oldest() or b"")
            drops["evicted_label"] += 1

    def _share_of_labels(self) -> float:
        return max(self.labels.share(), self.labels.memory_share())


def _caps(settings: JoinSettings, share: float) -> Caps:
    return Caps(
        max(1, ceil(settings.max_pending * share)),
        max(1, settings.max_megabytes * 1e6 * share),
        max(1, settings.memory_megabytes * 1e6 * share),
    )
