"""Keeps parsed tables for a second pass: the first in memory, and the rest on disk."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import pyarrow as pa

_MEMORY_BYTES = 64 << 20
_WRITE_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class _OnDisk(NamedTuple):
    offset: int
    size: int
    column_names: list[str]


class Spool:
    """A list of tables, which may differ in their columns. `file` is an empty scratch file."""

    def __init__(self, file: IO[bytes]) -> None:
        self.rows = 0
        self._file = file
        self._bytes = 0
        self._entries: list[tuple[int, pa.Table | _OnDisk]] = []

    def __len__(self) -> int:
        return len(self._entries)

    def append(self, table: pa.Table) -> None:
        self.rows += len(table)
        self._bytes += table.get_total_buffer_size()
        entry = table if self._bytes <= _MEMORY_BYTES else self._write(table)
        self._entries.append((len(table), entry))

    def drain(self) -> Iterator[pa.Table]:
        """Take out the tables that are here now. Others may be appended meanwhile."""
        entries = deque(self._entries)
        self._entries = []
        self.rows = 0
        self._bytes = 0
        while entries:
            _, entry = entries.popleft()
            yield self._read(entry, []) if isinstance(entry, _OnDisk) else entry

    def rows_of(self, index: int) -> int:
        return self._entries[index][0]

    def table(self, index: int) -> pa.Table:
        _, entry = self._entries[index]
        return self._read(entry, []) if isinstance(entry, _OnDisk) else entry

    def column(self, name: str, indexes: Iterable[int] | None = None) -> Iterator[pa.Array]:
        """One column of each table, or of those at `indexes`; nulls where a table lacks it."""
        for index in range(len(self)) if indexes is None else indexes:
            rows, entry = self._entries[index]
            if name not in entry.column_names:
                yield pa.nulls(rows)
            elif isinstance(entry, _OnDisk):
                yield array_of(self._read(entry, [entry.column_names.index(name)])[name])
            else:
                yield array_of(entry[name])

    def _write(self, table: pa.Table) -> _OnDisk:
        offset = self._file.seek(0, os.SEEK_END)
        with pa.ipc.new_stream(self._file, table.schema, options=_WRITE_OPTIONS) as writer:
            writer.write_table(table)
        return _OnDisk(offset, self._file.tell() - offset, table.column_names)

    def _read(self, entry: _OnDisk, positions: list[int]) -> pa.Table:
        """The columns at `positions`, or all of them for none."""
        self._file.seek(entry.offset)
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=positions)
        return pa.ipc.open_stream(self._file.read(entry.size), options=options).read_all()


def array_of(column: pa.ChunkedArray) -> pa.Array:
    """The column in one piece, without a copy if it is so already."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
