"""What enters and leaves the join, and the stored form of it.

An entry is eight bytes of event time and then MessagePack, so entries sort by time as bytes. The
names and the order of the structs' fields are the stored format.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from consumers.worker.state.records import encode

TIME_BYTES = 8

Entry = tuple[bytes, bytes]  # an id, and its entry


class PendingEvent(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    features: Any
    scorecard: bytes  # the observer's note of the prediction, by which it scores the label
    receipts: dict[str, bytes] | None = None  # each model's note, by which it learns the label
    weight: float = 1.0


class Parcel(msgspec.Struct):
    """Entries on their way to the worker that owns their ids, and how far the sender has read."""

    events: list[Entry] = []
    labels: list[Entry] = []
    watermarks: dict[str, int] = msgspec.field(default_factory=dict, name="marks")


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
    delays: list[float]  # seconds from event to label

    @classmethod
    def of(cls, events: Sequence[bytes], labels: Sequence[bytes]) -> "Matches":
        """From the entries of both halves."""
        delays = np.maximum(_times(labels) - _times(events), 0) / 1000
        return cls(
            [_decode_event(entry[TIME_BYTES:]) for entry in events],
            [_decode_label(entry[TIME_BYTES:]) for entry in labels],
            delays.tolist(),
        )


_decode_event = msgspec.msgpack.Decoder(PendingEvent).decode
_decode_label = msgspec.msgpack.Decoder().decode
decode_parcel = msgspec.msgpack.Decoder(Parcel).decode


def entry_time(entry: bytes) -> int:
    return int.from_bytes(entry[:TIME_BYTES])


def _times(entries: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join([entry[:TIME_BYTES] for entry in entries]), ">i8")
