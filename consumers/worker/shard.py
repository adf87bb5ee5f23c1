"""A worker's own learning, made durable as a snapshot plus a journal of the rows since.

A commit writes the rows that it learned, so its cost does not depend on the model's size. Snapshots
are spaced by their size, and a large one is uploaded over several commits.
"""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any
from zlib import crc32

import zstandard

import streambayes as sb
from consumers.settings import Settings
from consumers.worker import stored
from consumers.worker.outbox import HEADROOM, Output
from consumers.worker.stored import Manifest

SNAPSHOT_BYTES_PER_SECOND = 4_000_000
SNAPSHOT_TIME_SHARE = 0.05
CHUNKS_PER_COMMIT = 2
# Nobody follows a lone worker. It snapshots when its journal is as large, or after this long.
LONE_SNAPSHOT_SECONDS = 10
ROW_BYTES = 100


def replay(model: sb.BayesClassifier, manifest: Manifest, journal: Mapping[int, bytes]) -> None:
    """Learn the rows that were committed after the snapshot.

    Each is predicted first, as a lone worker does with inline labels, whose answers must match the
    library's to the last bit. Without that `GaussianBayes` adds rows in groups, and rounds
    differently.
    """
    parts = takewhile(journal.__contains__, count(manifest.next_rows))
    for rows, labels in stored.unframe(b"".join(journal[part] for part in parts)):
        model.process(rows, labels)


class ShardWriter:
    """Turns what `model` has learned into records. A new writer starts with a whole snapshot."""

    def __init__(
        self,
        settings: Settings,
        model: sb.BayesClassifier,
        seat: str,
        partition: int,
        *,
        previous: Manifest | None,
        journal: Sequence[int],
        absorbs: Sequence[str],
        followed: bool,
    ) -> None:
        self._model, self._seat, self._partition = model, seat, partition
        self._topics = settings.internal_topics
        self._piece = settings.kafka.max_record_bytes - HEADROOM
        self._interval = settings.worker.share_interval_ms / 1000
        self._followed = followed
        self._absorbs = list(absorbs)
        self._number = previous.number if previous else 0
        self._next_rows = max(journal) + 1 if journal else previous.next_rows if previous else 0
        self._first_rows = min(journal, default=self._next_rows)
        self._batches: list[tuple[Any, Any]] = []
        self._unshared = self._size = 0
        self._not_before = 0.0
        self._upload: list[tuple[bytes, bytes]] = []
        self._manifest: Manifest | None = None

    def learned(self, rows: Sequence[Any], labels: Sequence[Any]) -> None:
        if rows:
            self._batches.append((rows, labels))
            self._unshared += len(rows)

    @property
    def has_work(self) -> bool:
        return bool(self._batches or self._upload) or self._snapshot_due()

    def outputs(self) -> list[Output]:
        """The records for the next commit."""
        whole = self._manifest is None
        starts = not self._upload and self._snapshot_due()
        if starts:
            self._take_snapshot()
        now = len(self._upload) if whole else CHUNKS_PER_COMMIT
        chunks, self._upload = self._upload[:now], self._upload[now:]
        outputs = [] if starts and not self._upload else self._journal()
        self._batches = []
        if starts and self._manifest:
            self._manifest.next_rows = self._next_rows
        outputs += [Output(self._topics.models, [key], [chunk], 0) for key, chunk in chunks]
        if chunks and not self._upload and self._manifest:
            outputs += self._publish(self._manifest)
        return outputs

    def _snapshot_due(self) -> bool:
        overdue = time.monotonic() - self._not_before
        if self._manifest is None:
            return True
        if not self._unshared or overdue < 0:
            return False
        outgrown = self._unshared * ROW_BYTES >= self._size
        return self._followed or outgrown or overdue > LONE_SNAPSHOT_SECONDS

    def _take_snapshot(self) -> None:
        began, began_cpu = time.monotonic(), time.thread_time()
        data = zstandard.compress(self._model.to_bytes(), 1)
        self._number += 1
        self._upload = [
            (stored.chunk_key(self._seat, self._number, index), chunk)
            for index, chunk in enumerate(stored.pieces(data, self._piece))
        ]
        self._manifest = Manifest(self._number, len(self._upload), crc32(data), 0, self._absorbs)
        self._absorbs, self._unshared, self._size = [], 0, len(data)
        self._not_before = began + max(
            self._interval,
            len(data) / SNAPSHOT_BYTES_PER_SECOND,
            (time.thread_time() - began_cpu) / SNAPSHOT_TIME_SHARE,
        )

    def _journal(self) -> list[Output]:
        parts = stored.pieces(stored.frames(self._batches), self._piece)
        first, self._next_rows = self._next_rows, self._next_rows + len(parts)
        return [self._rows(first, parts)] if parts else []

    def _publish(self, manifest: Manifest) -> list[Output]:
        first, self._first_rows = self._first_rows, manifest.next_rows
        key = stored.key(stored.SNAPSHOT, self._seat)
        return [
            Output(self._topics.models, [key], [stored.encode(manifest)], 0),
            self._rows(first, [None] * (manifest.next_rows - first)),
        ]

    def _rows(self, first: int, parts: Sequence[bytes | None]) -> Output:
        keys = [stored.key(stored.ROWS, self._seat, first + n) for n in range(len(parts))]
        return Output(self._topics.state, keys, parts, self._partition)
