"""The records of the internal topics. Every key starts with the format's version.

A seat is an input partition by its role, such as "events-3". Only the partition's owner can commit
a record under it, and a worker keeps its shard under the first seat that it owns.

    models topic  1/snapshot/SEAT          a `Manifest`, written after its chunks
                  1/chunk/SEAT/SIDE.N      part N of the zstd model file; sides alternate
                  1/progress/SEAT          a `Progress`
    state topic   1/rows/SEAT/N            part N of the rows learned, as length-prefixed frames
                  1/event/ID, 1/label/ID   an entry that waits for its other half
    join topic    1/parcel/                a `Parcel`
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec

from consumers.errors import UserError

VERSION = b"1"
SNAPSHOT, CHUNK, PROGRESS = b"snapshot", b"chunk", b"progress"
ROWS, EVENT, LABEL, PARCEL = b"rows", b"event", b"label", b"parcel"

encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder().decode


class Manifest(msgspec.Struct):
    number: int
    chunks: int
    checksum: int
    next_rows: int  # the first part of the journal that the snapshot does not cover
    absorbs: list[str]  # seats whose shards are now part of this one


class Progress(msgspec.Struct):
    offsets: list[tuple[str, int, int]]  # topic, partition, next offset
    totals: bytes


class Parcel(msgspec.Struct):
    """Entries on their way to the worker that owns their ids, and how far the sender has read."""

    events: list[tuple[bytes, bytes]] = []
    labels: list[tuple[bytes, bytes]] = []
    marks: dict[str, int] = {}


def key(kind: bytes, *parts: object) -> bytes:
    return b"/".join([VERSION, kind, "/".join(map(str, parts)).encode()])


def chunk_key(seat: str, snapshot: int, index: int) -> bytes:
    return key(CHUNK, seat, f"{snapshot % 2}.{index}")


def split_key(stored: bytes | None) -> tuple[bytes, bytes]:
    """A key's kind, and the rest of it."""
    parts = (stored or b"").split(b"/", 2)
    if len(parts) < 3 or parts[0] != VERSION:
        raise UserError(
            f"an internal topic holds the key {(stored or b'')[:40]!r}, which is not of state "
            f"version {VERSION.decode()}; run the release that wrote it, or use a new kafka.group"
        )
    return parts[1], parts[2]


def seat_of(rest: bytes) -> str:
    return rest.partition(b"/")[0].decode()


def seat_partition(seat: str, partitions: int) -> int:
    """Where in the state topic a seat keeps its journal."""
    return int(seat.rpartition("-")[2]) % partitions


def pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def frames(items: Iterable[Any]) -> bytes:
    return b"".join(len(data).to_bytes(4) + data for data in map(encode, items))


def unframe(data: bytes) -> Iterator[Any]:
    """A reader outside the group may stop inside a commit, so a last, cut frame is left out."""
    view, start = memoryview(data), 4
    while (end := start + int.from_bytes(view[start - 4 : start])) <= len(view):
        yield decode(view[start:end])
        start = end + 4


def entries(times: Iterable[int], contents: Iterable[Any]) -> list[bytes]:
    """Entries of the join. They sort by time, as bytes."""
    return [time.to_bytes(8) + encode(item) for time, item in zip(times, contents, strict=True)]


def entry_time(entry: bytes) -> int:
    return int.from_bytes(entry[:8])


def entry_contents(stored: Sequence[bytes]) -> list[Any]:
    return [decode(entry[8:]) for entry in stored]
