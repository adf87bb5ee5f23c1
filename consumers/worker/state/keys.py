"""The keys of the internal topics. Every key starts with the format's version.

A task is an input partition by its role, such as "events-3". Only the partition's owner can commit
a record under it, and a worker keeps its shards under the first task that it owns.

    models topic       2/snapshot/MODEL/TASK        a `Manifest`, written after its chunks
                       2/chunk/MODEL/TASK/SIDE.N    part N of the packed model; sides alternate
                       2/progress/TASK              a `Progress`
                       2/checkpoint/VERSION         a `Checkpoint`
                       2/forget/VERSION             the SHA-256 of a key that is forgotten
                       2/format/                    empty; it stops a worker of an older version
    state topic        2/journal/MODEL/TASK/N       part N of the `Examples` since the snapshot
    waiting topic      2/event/ID, 2/label/ID       an entry that waits for its other half
                       2/clock/                     the `Reading`s of the slot's owner's clock
    join topic         2/parcel/                    a `Parcel`
                       2/forward/                   a `Forward`, with a model per key
    checkpoints topic  2/chunk/VERSION/N            part N of a checkpoint's model
"""

from typing import NamedTuple

from consumers.errors import UserError

VERSION = b"2"

SNAPSHOT = b"snapshot"
CHUNK = b"chunk"
PROGRESS = b"progress"
JOURNAL = b"journal"
EVENT = b"event"
LABEL = b"label"
CLOCK = b"clock"
PARCEL = b"parcel"
FORMAT = b"format"
CHECKPOINT = b"checkpoint"
FORGET = b"forget"
FORWARD = b"forward"

FIRST_TASK = "events-0"
INITIAL_MODEL = "initial"  # the one that `[model]` describes


class ShardId(NamedTuple):
    model: str
    task: str

    @classmethod
    def of(cls, rest: bytes) -> "ShardId":
        """The shard that the rest of a key names."""
        model, task, *_ = rest.decode().split("/")
        return cls(model, task)

    def journal_partition(self, partitions: int) -> int:
        return int(self.task.rpartition("-")[2]) % partitions


def make(kind: bytes, *parts: object) -> bytes:
    return b"/".join([VERSION, kind, "/".join(map(str, parts)).encode()])


def chunk(shard: ShardId, snapshot: int, index: int) -> bytes:
    return make(CHUNK, *shard, f"{snapshot % 2}.{index}")


def split(key: bytes | None) -> tuple[bytes, bytes]:
    """A key's kind and the rest of it, as the present version names them."""
    parts = (key or b"").split(b"/", 2)
    if len(parts) == 3 and parts[0] == VERSION:
        return parts[1], parts[2]
    if len(parts) == 3 and parts[0] in MIGRATIONS:
        return MIGRATIONS[parts[0]](parts[1], parts[2])
    raise UserError(
        f"an internal topic holds the key {(key or b'')[:40]!r}, which is not of state version "
        f"{VERSION.decode()} or earlier; run the release that wrote it, or use a new kafka.group"
    )


def _from_version_1(kind: bytes, rest: bytes) -> tuple[bytes, bytes]:
    """Version 1 stored one model, and did not name it. Its values are read as they are."""
    kind = JOURNAL if kind == b"rows" else kind
    if kind in (SNAPSHOT, CHUNK, JOURNAL):
        rest = INITIAL_MODEL.encode() + b"/" + rest
    return kind, rest


MIGRATIONS = {b"1": _from_version_1}
