"""What the next transaction will write, and the form of a dead letter."""

from collections.abc import Sequence
from typing import NamedTuple

from consumers.kafka.client import Headers, Partition
from consumers.messages import Rejection

MAX_DETAIL = 500
MAX_DEAD_KEY = 1024
HEADROOM = 4096


class Output(NamedTuple):
    """The arguments of one `Producer.send`."""

    topic: str
    keys: Sequence[bytes | None]
    values: Sequence[bytes | None]
    partition: int | None = None
    headers: Sequence[Headers | None] | None = None


class Source(NamedTuple):
    """One input record."""

    partition: Partition
    offset: int
    key: bytes | None
    value: bytes


def dead_letter(topic: str, source: Source, rejection: Rejection, max_bytes: int) -> Output:
    """The original key and value, so that it can be replayed; the rest goes in headers."""
    key, value = source.key, source.value
    headers = {
        "reason": rejection.reason,
        "detail": rejection.detail[:MAX_DETAIL],
        "topic": source.partition.topic,
        "partition": source.partition.number,
        "offset": source.offset,
    }
    if len(key or b"") + len(value) > max_bytes - HEADROOM:
        headers["truncated_from"] = len(value)
        key, value = key and key[:MAX_DEAD_KEY], value[: max_bytes - HEADROOM - MAX_DEAD_KEY]
    encoded = [(name, str(text).encode(errors="replace")) for name, text in headers.items()]
    return Output(topic, [key], [value], None, [encoded])
