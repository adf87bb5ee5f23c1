"""The first stage: records to events, labels and parcels. It changes nothing."""

import time
from collections.abc import Mapping, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

from consumers.kafka.client import Headers, Partition, Records
from consumers.messages import Decoder, Events, Labels, Rejection
from consumers.worker.columns import pick
from consumers.worker.join.records import Parcel, decode_parcel
from consumers.worker.state import keys


class DeadLetter(NamedTuple):
    partition: Partition
    offset: int
    key: bytes | None
    value: bytes
    headers: Headers | None
    rejection: Rejection


class Messages:
    """The records of one role from one poll, without tombstones, as parallel columns."""

    def __init__(self, found: Sequence[Records]) -> None:
        self.partitions = list(chain.from_iterable([r.partition] * len(r.values) for r in found))
        self.offsets = list(chain.from_iterable(r.offsets for r in found))
        self.keys = list(chain.from_iterable(r.keys for r in found))
        self.values = list(chain.from_iterable(r.values for r in found))
        self.times = list(chain.from_iterable(r.times for r in found))
        self.headers = list(chain.from_iterable(r.headers for r in found))
        if None in self.values:
            keep = [value is not None for value in self.values]
            column: list[Any]
            for column in vars(self).values():
                column[:] = compress(column, keep)

    def event_times(self, positions: Sequence[int]) -> list[int]:
        """A time that is absent or in the future counts as the present."""
        now = int(time.time() * 1000)
        return [stamp if 0 <= stamp < now else now for stamp in pick(self.times, positions)]

    def dead_letters(self, rejected: Mapping[int, Rejection]) -> list[DeadLetter]:
        columns = (self.partitions, self.offsets, self.keys, self.values, self.headers)
        return [
            DeadLetter._make([*(column[at] for column in columns), why])
            for at, why in rejected.items()
        ]


class Decoded(NamedTuple):
    event_messages: Messages
    events: Events
    label_messages: Messages
    labels: Labels
    parcels: list[Parcel]
    dead_letters: list[DeadLetter]


def decode(found: Sequence[Records], roles: Mapping[str, str], decoder: Decoder) -> Decoded:
    """May raise `RegistryUnavailable`, after which the same records can be passed again."""

    def with_role(role: str) -> Messages:
        return Messages([records for records in found if roles[records.partition.topic] == role])

    event_messages = with_role("events")
    events = decoder.events(event_messages.values, event_messages.keys, event_messages.headers)
    label_messages = with_role("labels")
    labels = decoder.labels(label_messages.values, label_messages.keys, label_messages.headers)
    dead_letters = event_messages.dead_letters(events.rejected)
    dead_letters += label_messages.dead_letters(labels.rejected)
    parcels = _parcels(with_role("join"))
    return Decoded(event_messages, events, label_messages, labels, parcels, dead_letters)


def _parcels(messages: Messages) -> list[Parcel]:
    for key in set(messages.keys):
        keys.split(key)  # refuses a version that it does not know
    return list(map(decode_parcel, messages.values))
