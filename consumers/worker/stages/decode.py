"""The first stage: records to events, labels and parcels. It changes nothing."""

import time
from collections.abc import Mapping, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

import msgspec

from consumers.kafka.client import Headers, Partition, Records
from consumers.messages import Decoder, Events, Labels, Rejection
from consumers.worker.columns import pick
from consumers.worker.join.records import Matches, Parcel, decode_parcel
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
            for column in self.columns:
                column[:] = compress(column, keep)

    @property
    def columns(self) -> list[list[Any]]:
        return [self.partitions, self.offsets, self.keys, self.values, self.times, self.headers]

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


class ForwardedEvents(NamedTuple):
    """Records of the events topic, as parallel columns."""

    partitions: list[int]
    offsets: list[int]
    keys: list[bytes | None]
    values: list[bytes]
    times: list[int]
    headers: list[Headers | None]

    @classmethod
    def of(cls, messages: Messages, positions: Sequence[int]) -> "ForwardedEvents":
        partitions, *columns = (pick(column, positions) for column in messages.columns)
        return cls([partition.number for partition in partitions], *columns)


class Forward(msgspec.Struct, omit_defaults=True):
    """What travels to the owner of a slot's keys. Its fields are a stored format."""

    events: ForwardedEvents | None = None
    matches: Matches | None = None
    watermarks: dict[str, int] = {}


_decode_forward = msgspec.msgpack.Decoder(Forward).decode


class Decoded(NamedTuple):
    event_messages: Messages
    events: Events
    label_messages: Messages
    labels: Labels
    parcels: list[Parcel]
    forwards: list[tuple[Partition, Forward]]
    forwarded_messages: Messages
    forwarded_events: Events
    dead_letters: list[DeadLetter]


def decode(found: Sequence[Records], roles: Mapping[str, str], decoder: Decoder) -> Decoded:
    """May raise `RegistryUnavailable`, after which the same records can be passed again."""

    def with_role(role: str) -> Messages:
        return Messages([records for records in found if roles[records.partition.topic] == role])

    event_messages = with_role("events")
    events = decoder.events(event_messages.values, event_messages.keys, event_messages.headers)
    label_messages = with_role("labels")
    labels = decoder.labels(label_messages.values, label_messages.keys, label_messages.headers)
    parcels, forwards = _from_workers(with_role("join"))
    events_topic = next(topic for topic, role in roles.items() if role == "events")
    forwarded_messages = _forwarded(events_topic, [forward for _, forward in forwards])
    forwarded_events = decoder.events(
        forwarded_messages.values, forwarded_messages.keys, forwarded_messages.headers
    )
    dead_letters = event_messages.dead_letters(events.rejected)
    dead_letters += label_messages.dead_letters(labels.rejected)
    dead_letters += forwarded_messages.dead_letters(forwarded_events.rejected)
    return Decoded(
        event_messages=event_messages,
        events=events,
        label_messages=label_messages,
        labels=labels,
        parcels=parcels,
        forwards=forwards,
        forwarded_messages=forwarded_messages,
        forwarded_events=forwarded_events,
        dead_letters=dead_letters,
    )


def _from_workers(messages: Messages) -> tuple[list[Parcel], list[tuple[Partition, Forward]]]:
    parcels = []
    forwards = []
    for partition, key, value in zip(
        messages.partitions, messages.keys, messages.values, strict=True
    ):
        kind, _ = keys.split(key)
        if kind == keys.FORWARD:
            forwards.append((partition, _decode_forward(value)))
        else:
            parcels.append(decode_parcel(value))
    return parcels, forwards


def _forwarded(topic: str, forwards: Sequence[Forward]) -> Messages:
    """The events' messages, as they were first read."""
    messages = Messages([])
    for numbers, *columns in filter(None, (forward.events for forward in forwards)):
        partitions = {number: Partition(topic, number) for number in set(numbers)}
        more: list[Any] = [map(partitions.get, numbers), *columns]
        for column, items in zip(messages.columns, more, strict=True):
            column += items
    return messages
