"""A table of entries that wait, oldest first, with the changes since the last commit."""

from consumers.worker.join.records import entry_time


class Waiting:
    def __init__(self) -> None:
        self.entries: dict[bytes, bytes] = {}
        self.size = 0
        self._added: dict[bytes, bytes] = {}
        self._removed: set[bytes] = set()

    def __len__(self) -> int:
        return len(self.entries)

    def restore(self, id_: bytes, entry: bytes | None) -> None:
        if entry is None:
            self.entries.pop(id_, None)
        else:
            self.entries[id_] = entry

    def finish_restore(self) -> None:
        entries = self.entries
        self.entries = {id_: entries[id_] for id_ in sorted(entries, key=entries.__getitem__)}
        self.size = sum(map(len, entries)) + sum(map(len, entries.values()))

    def add(self, id_: bytes, entry: bytes) -> None:
        self.entries[id_] = self._added[id_] = entry
        self.size += len(id_) + len(entry)

    def pop(self, id_: bytes) -> bytes:
        entry = self.entries.pop(id_)
        self.size -= len(id_) + len(entry)
        if self._added.pop(id_, None) is None:
            self._removed.add(id_)
        return entry

    def expire(self, before: int) -> list[bytes]:
        """Remove and return the entries at the front that are older than `before`."""
        old = []
        for id_, entry in self.entries.items():
            if entry_time(entry) >= before:
                break
            old.append(id_)
        return [self.pop(id_) for id_ in old]

    def trim(self, count: int, size: float) -> list[bytes]:
        """Remove and return the oldest entries, until both limits hold."""
        extra_count = len(self.entries) - count
        extra_size = self.size - size
        if extra_count <= 0 and extra_size <= 0:
            return []
        old: list[bytes] = []
        for id_, entry in self.entries.items():
            if len(old) >= extra_count and extra_size <= 0:
                break
            old.append(id_)
            extra_size -= len(id_) + len(entry)
        return [self.pop(id_) for id_ in old]

    @property
    def changed(self) -> bool:
        return bool(self._added or self._removed)

    def take_changes(self) -> list[tuple[bytes, bytes | None]]:
        """Removals, then additions. An entry that came and went between commits is in neither."""
        changes = [*dict.fromkeys(self._removed).items(), *self._added.items()]
        self._added = {}
        self._removed = set()
        return changes
