"""The store of a worker's offsets and monitoring totals."""

from collections.abc import Sequence

import msgspec

from consumers.worker.state import keys
from consumers.worker.state.records import Progress, encode
from consumers.worker.state.store import Output, tombstones


class ProgressStore:
    """The records of all owned tasks give way to one, under the first task."""

    def __init__(self, topic: str, tasks: Sequence[str]) -> None:
        self.restored_totals: list[bytes] = []
        self._topic = topic
        self._tasks = tasks
        self._key = keys.make(keys.PROGRESS, tasks[0])
        self._superseded: set[bytes] = set()
        self._unwritten: Progress | None = None

    def apply(self, key: bytes, value: bytes | None) -> None:
        _, task = keys.split(key)
        if value is not None and task.decode() in self._tasks:
            self.restored_totals.append(msgspec.msgpack.decode(value, type=Progress).totals)
            self._superseded.add(key)

    def update(self, progress: Progress) -> None:
        self._unwritten = progress

    @property
    def changed(self) -> bool:
        return self._unwritten is not None

    def take_changes(self) -> list[Output]:
        if self._unwritten is None:
            return []
        changes = [Output(self._topic, [self._key], [encode(self._unwritten)], 0)]
        changes += tombstones(self._topic, self._superseded - {self._key}, 0)
        self._unwritten = None
        self._superseded.clear()
        return changes
