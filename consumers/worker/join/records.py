"""What enters and leaves the join, and the stored form of it.

An entry is eight bytes of event time and then MessagePack, so entries sort by time as bytes. The
names and the order of the structs' fields are the stored format.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from consumers.worker.state.records import encode

TIME_BYTES = 8

Entry = tuple[bytes, bytes]  # an id, and its entry


class PendingEvent(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    features: Any
    scorecard: bytes  # the observer's note of the prediction, by which it scores the label
    receipts: dict[str, bytes] | None = None  # each model's note, by which it learns the label
    weight: float = 1.0  # how many events it stands for, once they are sampled
    risk: float = 0.0  # the probability, as predicted, that its label is not the default one
    label: Any = None  # one that has come, and is held until the event's wait is over
    delay: float | None = None  # seconds from the event to that label
    version: int = 0  # of the model that predicted it; only with a model per key


class _StoredEvent(PendingEvent, array_like=True, omit_defaults=True, gc=False):
    """With its features left as bytes."""

    features: msgspec.Raw


class Parcel(msgspec.Struct, omit_defaults=True):
    """Entries on their way to the worker that owns their ids, and how far the sender has read."""

    events: list[Entry] = []
    labels: list[Entry] = []
    watermarks: dict[str, int] = msgspec.field(default_factory=dict, name="marks")
    is_matched: bool = False  # its events have their labels, and are to be learned


class Arrivals(NamedTuple):
    """Pending events or labels, as parallel columns. Times are Unix milliseconds."""

    ids: Sequence[Any] = ()
    times: Sequence[int] = ()
    contents: Sequence[Any] = ()

    def entries(self) -> list[Entry]:
        """The ids 7 and "7" are the same."""
        return [
            (str(id_).encode(), time.to_bytes(TIME_BYTES) + encode(content))
            for id_, time, content in zip(*self, strict=True)
        ]


class Matches(NamedTuple):
    """Events with their labels, as parallel columns."""

    events: list[PendingEvent]
    labels: list[Any]
    delays: list[float | None]  # seconds from event to label; None for a default label

    def add(self, event: PendingEvent, label: Any, delay: float | None) -> None:
        self.events.append(event)
        self.labels.append(label)
        self.delays.append(delay)


_decode_event = msgspec.msgpack.Decoder(PendingEvent).decode
_decode_stored_event = msgspec.msgpack.Decoder(_StoredEvent).decode
_decode_label = msgspec.msgpack.Decoder().decode
decode_parcel = msgspec.msgpack.Decoder(Parcel).decode


def entry_time(entry: bytes) -> int:
    return int.from_bytes(entry[:TIME_BYTES])


def with_time(entry: bytes, time: int) -> bytes:
    return time.to_bytes(TIME_BYTES) + entry[TIME_BYTES:]


def event_of(entry: bytes) -> PendingEvent:
    return _decode_event(entry[TIME_BYTES:])


def label_of(entry: bytes) -> Any:
    return _decode_label(entry[TIME_BYTES:])


def seconds_between(event: bytes, label: bytes) -> float:
    return max(0, entry_time(label) - entry_time(event)) / 1000


def stored_event(entry: bytes) -> PendingEvent:
    """Quicker than `event_of`, for an event that is to be ranked or `rewritten`."""
    return _decode_stored_event(entry[TIME_BYTES:])


def rewritten(entry: bytes, event: PendingEvent) -> bytes:
    return entry[:TIME_BYTES] + encode(event)
