"""A table of entries that wait, oldest first, with the changes since the last commit."""

from collections.abc import Iterator

from consumers.worker.stored import entry_time


class Waiting:
    def __init__(self, entries: dict[bytes, bytes]) -> None:
        """Takes over restored entries."""
        self.entries = {id_: entries[id_] for id_ in sorted(entries, key=entries.__getitem__)}
        self.size = sum(map(len, entries)) + sum(map(len, entries.values()))
        entries.clear()
        self._added: dict[bytes, bytes] = {}
        self._removed: set[bytes] = set()

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def changed(self) -> bool:
        return bool(self._added or self._removed)

    def add(self, id_: bytes, entry: bytes) -> None:
        self.entries[id_] = self._added[id_] = entry
        self.size += len(id_) + len(entry)

    def pop(self, id_: bytes) -> bytes:
        entry = self.entries.pop(id_)
        self.size -= len(id_) + len(entry)
        if self._added.pop(id_, None) is None:
            self._removed.add(id_)
        return entry

    def expire(self, before: int) -> int:
        """Drop the entries at the front that are older than `before`, and count them."""
        old = []
        for id_, entry in self.entries.items():
            if entry_time(entry) >= before:
                break
            old.append(id_)
        return len([self.pop(id_) for id_ in old])

    def trim(self, count: int, size: float) -> int:
        """Drop the oldest entries until both limits hold, and count them."""
        extra_count, extra_size = len(self.entries) - count, self.size - size
        if extra_count <= 0 and extra_size <= 0:
            return 0
        old: list[bytes] = []
        for id_, entry in self.entries.items():
            if len(old) >= extra_count and extra_size <= 0:
                break
            old.append(id_)
            extra_size -= len(id_) + len(entry)
        return len([self.pop(id_) for id_ in old])

    def take_changes(self) -> Iterator[tuple[bytes, bytes | None]]:
        """Removals, then additions. An entry that came and went between commits is in neither."""
        added, removed = self._added, self._removed
        self._added, self._removed = {}, set()
        yield from dict.fromkeys(removed).items()
        yield from added.items()
