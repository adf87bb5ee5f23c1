"""Reads DATA once, whatever its format and however many files it has, into a spool."""

import lzma
import math
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import zstandard

from consumers.errors import UserError
from consumers.files.column_types import as_type, common_type
from consumers.files.formats import read_tables
from consumers.files.formats.events import with_late_labels
from consumers.files.formats.footer import CONTEXT_ROWS, count_footer_rows, without_subtotals
from consumers.files.formats.grid import FOOTER
from consumers.files.formats.list_cells import with_lists
from consumers.files.formats.scan import Scan
from consumers.files.names import ColumnNames, check_names
from consumers.files.notes import Notes, listing
from consumers.files.parts import Location, Part, display_name, locate, open_parts
from consumers.files.request import Request
from consumers.files.spool import Spool, array_of

_SAMPLED_TABLES = 16
_READ_ERRORS = (
    OSError,
    EOFError,
    NotImplementedError,
    zlib.error,
    lzma.LZMAError,
    zstandard.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
    pa.ArrowException,
)


class Source:
    """All the rows, as tables in which each column has one type."""

    def __init__(self, spool: Spool, scan: Scan) -> None:
        self.scan = scan
        self.types: dict[str, pa.DataType] = {}
        self._spool = spool
        self._filled: set[str] = set()
        self._schema: pa.Schema | None = None
        self._schemas = 0
        self._is_uniform = False
        """Whether all the stored tables have every column, in its final type."""

    @property
    def rows(self) -> int:
        return self._spool.rows

    def tables(self, names: Sequence[str]) -> Iterator[pa.Table]:
        for index in range(len(self._spool)):
            yield self._table(self._spool.table(index), names)

    def column(self, name: str) -> Iterator[pa.Array]:
        """One column of each of the `tables`."""
        return (self._typed(name, piece) for piece in self._spool.column(name))

    def sample(self, names: Sequence[str], size: int) -> pa.Table:
        """About `size` rows from all over the data, in their own order. The same each time."""
        count = len(self._spool)
        indexes = np.unique(np.linspace(0, count - 1, _SAMPLED_TABLES).round().astype(int))
        rows = sum(map(self._spool.rows_of, indexes))
        random = np.random.default_rng(0)
        samples = []
        for index in indexes:
            table = self._spool.table(index)
            share = min(len(table), math.ceil(size * len(table) / rows))
            chosen = np.sort(random.choice(len(table), share, replace=False))
            samples.append(self._table(table.take(chosen), names))
        return pa.concat_tables(samples)

    def add_part(self, part: Part, partition: dict[str, str | None]) -> None:
        """Read one file. Each table is held back until it is known whether it is the last."""
        if not part.head:
            return
        first = len(self._spool)
        last = None
        for table in read_tables(part, self.scan):
            if last is not None and min(len(last), len(table)) < CONTEXT_ROWS and self._is_grid:
                table = pa.concat_tables([last, table])
            elif last is not None:
                self._append(self._tidied(last), partition)
            last = table
        if last is None:
            return
        if self._is_grid:
            earlier = range(first, len(self._spool))
            decimal = self.scan.request.read.decimal
            footer = count_footer_rows(last, lambda n: self._spool.column(n, earlier), decimal)
            self.scan.skipped[FOOTER] += footer
            last = last.slice(0, len(last) - footer)
        self._append(self._tidied(last), partition)

    def finish(self) -> None:
        """Call after the last part."""
        if self.scan.late_labels:
            for table in self._spool.drain():
                self._append(with_late_labels(table, self.scan), {})
        if self._schemas == 1 and self._schema is not None:
            self._is_uniform = self._schema.types == list(self.types.values())
        for name in (self.scan.unnamed | {""}) - self._filled:
            self.types.pop(name, None)
        if self.scan.sparse:  # indexes in their order, then the label
            self.types = dict(sorted(self.types.items(), key=lambda item: item[0].zfill(20)))
        if not self.types:
            raise UserError("it has no rows")
        for reason, count in (+self.scan.skipped).items():
            self.scan.notes.add(f"Rows that {reason}, and are skipped: {count:,}.")

    @property
    def _is_grid(self) -> bool:
        return self.scan.header is not None and not self.scan.typed

    def _tidied(self, table: pa.Table) -> pa.Table:
        """A table of text without its subtotals, and with the lists that its cells spell."""
        request = self.scan.request
        if not self._is_grid:
            return table
        if request.labels == "unused":
            return with_lists(table, request, None)
        label = ColumnNames(table.column_names).find(request.label_name) or table.column_names[-1]
        kept = without_subtotals(table, label)
        self.scan.skipped[FOOTER] += len(table) - len(kept)
        return with_lists(kept, request, label)

    def _append(self, table: pa.Table, partition: dict[str, str | None]) -> None:
        for name in sorted(partition.keys() - set(table.column_names)):
            table = table.append_column(name, pa.repeat(pa.scalar(partition[name]), len(table)))
            self.scan.untyped.add(name)
        if table.schema != self._schema:
            self._schemas += 1
            self._schema = table.schema
            for field in table.schema:
                known = self.types.get(field.name, pa.null())
                self.types[field.name] = common_type(known, field.type)
            check_names(self.types)
        for name in self.scan.unnamed.intersection(table.column_names):
            if table[name].null_count < len(table):
                self._filled.add(name)
        if len(table):
            self._spool.append(table)

    def _table(self, stored: pa.Table, names: Sequence[str]) -> pa.Table:
        if self._is_uniform:
            return stored.select(names)
        columns = dict(zip(stored.column_names, stored.columns, strict=True))
        absent = pa.nulls(len(stored))
        arrays = [array_of(columns[name]) if name in columns else absent for name in names]
        return pa.table(list(map(self._typed, names, arrays)), list(names))

    def _typed(self, name: str, piece: pa.Array) -> pa.Array:
        if self.scan.sparse and pa.types.is_null(piece.type):
            piece = pa.array(np.zeros(len(piece)))
        return as_type(piece, self.types[name])


@contextmanager
def open_source(paths: Sequence[Path], request: Request, notes: Notes) -> Iterator[Source]:
    with tempfile.TemporaryFile(prefix="streambayes-") as scratch:
        source = Source(Spool(scratch), Scan(request, notes))
        names = []
        for location in _locations(paths, notes):
            with explained(str(location.path)), closing(open_parts(location.path, notes)) as parts:
                for part in parts:
                    names.append(part.name)
                    with explained(part.name):
                        source.add_part(part, location.partition)
        if len(names) > 1:
            notes.add(f"Read {len(names):,} files, in this order: {listing(names, 3)}.")
        with explained(display_name(paths)):
            source.finish()
        yield source


def _locations(paths: Iterable[Path], notes: Notes) -> Iterator[Location]:
    for path in paths:
        with explained(str(path)):
            found = locate(path, notes)
        yield from found


class _Explained(UserError):
    """An error that already names its file."""


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a failure to read into one line that names the file and the cause."""
    try:
        yield
    except _Explained:
        raise
    except UserError as error:
        raise _Explained(f"{name}: {error}") from None
    except UnicodeError as error:
        raise _Explained(
            f"cannot read {name} as text ({error}). Save it as UTF-8, or name its encoding, "
            "as in --read encoding=cp1252"
        ) from None
    except RecursionError:
        raise _Explained(f"cannot read {name}: its values are nested too deeply") from None
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise _Explained(f"cannot read {name}: {' '.join(cause.split())[:300]}") from None
