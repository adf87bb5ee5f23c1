"""The latest of the models topic: every shard's snapshot, each worker's progress, the history."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple
from zlib import crc32

import msgspec

from consumers.kafka.client import Partition, Records
from consumers.kafka.errors import Interrupted
from consumers.worker.state import keys
from consumers.worker.state.keys import ShardId
from consumers.worker.state.records import Checkpoint, Manifest, Progress

_decode_manifest = msgspec.msgpack.Decoder(Manifest).decode
_decode_progress = msgspec.msgpack.Decoder(Progress).decode


class Snapshot(NamedTuple):
    key: bytes
    manifest: Manifest
    data: bytes

    @property
    def per(self) -> str | None:
        return self.manifest.summary.per if self.manifest.summary else None


class StoredOffset(NamedTuple):
    offset: int
    topic_id: str | None
    from_version_1: bool


class GroupState:
    """A tombstone removes only what came under its very key, and not a later version of it."""

    def __init__(self) -> None:
        self.snapshots: dict[ShardId, Snapshot] = {}
        self.shard_keys: defaultdict[ShardId, set[bytes]] = defaultdict(set)
        self.progress: dict[str, Progress] = {}  # by task, the latest last
        self.progress_records: dict[bytes, bytes] = {}
        self.checkpoints: dict[int, Checkpoint] = {}
        self.forgotten: dict[int, bytes] = {}  # by version, the digest of a key
        self.version = 0  # of the latest checkpoint, which is never removed
        self.installation: Checkpoint | None = None  # the latest that installs a model; likewise
        self._chunks: dict[bytes, bytes] = {}
        self._torn: set[ShardId] = set()

    def apply(self, records: Records) -> None:
        for key, value in zip(records.keys, records.values, strict=True):
            kind, rest = keys.split(key)
            if kind == keys.PROGRESS:
                self._apply_progress(key, rest.decode(), value)
            elif kind == keys.CHUNK:
                self._apply_chunk(key, rest, value)
            elif kind == keys.SNAPSHOT:
                self._apply_manifest(key, ShardId.of(rest), value)
            elif kind == keys.CHECKPOINT:
                self._apply_checkpoint(int(rest), value)
            elif kind == keys.FORGET:
                self.forgotten[int(rest)] = value

    def totals_apart_from(self, tasks: Iterable[str]) -> list[bytes]:
        return [self.progress[task].totals for task in self.progress.keys() - set(tasks)]

    def check_whole(self) -> None:
        """Compaction can overtake a slow reader, and take chunks from before their manifest."""
        if self._torn:
            raise Interrupted(f"the snapshot of {'/'.join(min(self._torn))} is incomplete")

    def snapshots_of(self, model: str) -> dict[str, Snapshot]:
        """By task."""
        return {shard.task: each for shard, each in self.snapshots.items() if shard.model == model}

    def journal_end(self, shard: ShardId) -> int | None:
        """The part after a journal's last, where that is known."""
        progress = self.progress.get(shard.task)
        return (progress.journal_ends or {}).get(shard.model) if progress else None

    def offsets(self) -> dict[Partition, StoredOffset]:
        """Each partition's offset, as its latest owner stored it."""
        return {
            Partition(topic, number): StoredOffset(
                offset, progress.topic_ids.get(topic), progress.journal_ends is None
            )
            for progress in self.progress.values()
            for topic, number, offset in progress.offsets
        }

    def _apply_progress(self, key: bytes, task: str, value: bytes | None) -> None:
        if value is not None:
            self.progress_records[key] = value
            self.progress.pop(task, None)
            self.progress[task] = _decode_progress(value)
            return
        self.progress_records.pop(key, None)
        if keys.make(keys.PROGRESS, task) not in self.progress_records:
            self.progress.pop(task, None)

    def _apply_checkpoint(self, version: int, value: bytes | None) -> None:
        if value is None:
            self.checkpoints.pop(version, None)
            return
        checkpoint = self.checkpoints[version] = msgspec.msgpack.decode(value, type=Checkpoint)
        self.version = max(self.version, version)
        if checkpoint.installs and version >= (self.installation or checkpoint).version:
            self.installation = checkpoint

    def _apply_chunk(self, key: bytes, rest: bytes, value: bytes | None) -> None:
        self._note_key(ShardId.of(rest), key, value)
        current_key = keys.make(keys.CHUNK, rest.decode())
        if value is None:
            self._chunks.pop(current_key, None)
        else:
            self._chunks[current_key] = value

    def _apply_manifest(self, key: bytes, shard: ShardId, value: bytes | None) -> None:
        self._note_key(shard, key, value)
        if value is None:
            if shard not in self.snapshots or self.snapshots[shard].key == key:
                self.snapshots.pop(shard, None)
                self._torn.discard(shard)
            return
        manifest = _decode_manifest(value)
        chunk_keys = [keys.chunk(shard, manifest.number, n) for n in range(manifest.chunks)]
        data = b"".join([self._chunks.pop(chunk_key, b"") for chunk_key in chunk_keys])
        if crc32(data) != manifest.checksum:
            self._torn.add(shard)
            return
        self._torn.discard(shard)
        self.snapshots[shard] = Snapshot(key, manifest, data)
        for task in manifest.absorbs:
            self.snapshots.pop(ShardId(shard.model, task), None)

    def _note_key(self, shard: ShardId, key: bytes, value: bytes | None) -> None:
        if value is None:
            self.shard_keys[shard].discard(key)
        else:
            self.shard_keys[shard].add(key)
