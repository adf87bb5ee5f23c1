"""The one interface of everything that keeps state in Kafka."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from consumers.kafka.client import Headers, Records

# What a record's key, headers and framing may add to its value.
HEADROOM = 4096


class Output(NamedTuple):
    """The arguments of one `Producer.send`."""

    topic: str
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    partition: int | None = None
    headers: Sequence[Headers | None] | None = None


class Store(Protocol):
    """State in memory, with its changelog in a compacted topic."""

    def apply(self, key: bytes, value: bytes | None) -> None:
        """Take in one committed record, on restore. A value of None is a tombstone."""

    @property
    def changed(self) -> bool:
        """Whether `take_changes` would give anything."""

    def take_changes(self) -> list[Output]:
        """The records that the next commit must hold. Each is given once."""


def apply_all(store: Store, found: Iterable[Records]) -> None:
    for records in found:
        for key, value in zip(records.keys, records.values, strict=True):
            store.apply(key, value)


def tombstones(topic: str, keys: Iterable[bytes], partition: int) -> list[Output]:
    ordered = sorted(keys)
    return [Output(topic, ordered, [None] * len(ordered), partition)] if ordered else []
