"""The values of the internal topics, as MessagePack. The join's are in `join/records.py`.

The names and the order of these fields are the stored format. A field that version 1 lacked has a
default.
"""

from typing import Any

import msgspec

encode = msgspec.msgpack.Encoder().encode


class Summary(msgspec.Struct, omit_defaults=True):
    """What a snapshot holds, known without unpacking it."""

    labels: int  # that the shard has learned
    clock: int | None = None  # of a shared model: the group's labels, up to which it is aged
    per: str | None = None  # the rest is of a model per key
    keys: int = 0
    version: int = 0  # up to which forgotten keys are left out


class Manifest(msgspec.Struct):
    """Describes one snapshot of a shard."""

    number: int
    chunks: int
    checksum: int
    next_part: int = msgspec.field(name="next_rows")  # the first that the snapshot does not cover
    absorbs: list[str] = []  # tasks whose shards are now part of this one
    summary: Summary | None = None


class Progress(msgspec.Struct):
    """Where a worker stood at one commit."""

    offsets: list[tuple[str, int, int]]  # topic, partition, next offset
    totals: bytes  # the observer's
    journal_ends: dict[str, int] | None = None  # by model; None in version 1
    topic_ids: dict[str, str] = {}


class Scores(msgspec.Struct):
    """Sums over all the labels that the group has scored."""

    answered: float = 0
    correct: float = 0
    log_loss: float = 0


class Checkpoint(msgspec.Struct):
    """One version of the group's model. Its chunks are in the checkpoints topic."""

    version: int
    time: float  # Unix seconds
    reason: str
    model: str  # its kind and arguments, in words
    labels: float
    scores: Scores
    installs: str | None  # the stored model that is served from here on
    size: int
    chunks: int
    checksum: int
    offset: int  # at or before its first chunk


class Examples(msgspec.Struct, array_like=True, omit_defaults=True):
    """Labelled rows, with all that a model needs to learn them again in just the same way."""

    rows: list[Any]
    labels: list[Any]
    predict: bool = True  # whether the call that learned them also predicted them
    receipts: list[bytes | None] | None = None
    weights: list[float] | None = None


def pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]
