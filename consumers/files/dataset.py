"""A data file as batches of ids, attributes, labels and times."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from consumers.errors import UserError
from consumers.files.attributes import Attributes
from consumers.files.column_types import as_identifiers
from consumers.files.labels import Labels
from consumers.files.names import ColumnNames
from consumers.files.notes import Notes
from consumers.files.parts import display_name
from consumers.files.request import Request
from consumers.files.source import Source, explained, open_source
from consumers.files.spool import array_of
from consumers.files.times import Times

_BATCH_ROWS = 32_768
_BATCH_ANSWERS = 2_000_000  # probabilities, one for each row and class


class Batch(NamedTuple):
    """Consecutive rows. What the file lacks is null."""

    ids: pa.Array
    features: pa.Table
    labels: pa.DictionaryArray
    times: pa.Array
    """In seconds since 1970."""

    @property
    def rows(self) -> int:
        return len(self.ids)

    def slice(self, start: int, rows: int | None = None) -> "Batch":
        if start == 0 and rows is not None and rows >= self.rows:
            return self
        return Batch(*(column.slice(start, rows) for column in self))

    @staticmethod
    def join(batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        ids, features, labels, times = zip(*batches, strict=True)
        return Batch(
            pa.concat_arrays(ids),
            pa.concat_tables(features),
            pa.concat_arrays(labels),
            pa.concat_arrays(times),
        )


class Dataset:
    """Checks the labels and times of the whole file first, so that nothing surprises a batch."""

    def __init__(self, source: Source, request: Request, notes: Notes) -> None:
        self._source = source
        self._request = request
        self._notes = notes
        self._names = ColumnNames(source.types)
        self.rows = source.rows
        if request.labels == "required" and not self.rows:
            raise UserError("the file has a header but no rows")
        self.id_name = self._find(request.id, "--id", request.messages.id_field)
        self._ids_are_whole = self.id_name is not None and _are_whole(source, self.id_name)
        self.times = self._read_times()
        self.labels = self._read_labels()
        self.classes = list(self.labels.counts) if self.labels else []
        self.labelled = self.labels.counts.total() if self.labels else 0
        if request.labels == "required":
            self._require_labels()
        label_name = self.labels.name if self.labels else None
        time_name = self.times.name if self.times else None
        self.attributes = Attributes(source, label_name, (self.id_name, time_name))
        roles = (self.id_name, label_name, time_name, *self.attributes.columns.values())
        self._columns = [name for name in dict.fromkeys(roles) if name is not None]

    def batches(self, most_rows: int | None = None) -> Iterator[Batch]:
        size = min(most_rows or self.batch_rows, self.batch_rows)
        for table in self._source.tables(self._columns):
            batch = self._batch(table)
            for start in range(0, batch.rows, size):
                yield batch.slice(start, size)
        self.attributes.note_unreadable()

    @property
    def batch_rows(self) -> int:
        """The most rows in a batch."""
        return rows_for_classes(len(self.classes))

    def _batch(self, table: pa.Table) -> Batch:
        ids = labels = times = pa.nulls(len(table))
        if self.id_name is not None:
            ids = array_of(table[self.id_name])
            ids = ids if self._ids_are_whole else as_identifiers(ids)
        if self.labels is not None:
            labels = self.labels.read(array_of(table[self.labels.name]))
        else:
            labels = labels.cast(pa.string()).dictionary_encode()
        if self.times is not None:
            times = pa.array(self.times.read(array_of(table[self.times.name])), pa.float64())
        return Batch(ids, self.attributes.read(table), labels, times)

    def _find(self, asked: str | None, option: str, usual: str) -> str | None:
        return self._names.find(usual) if asked is None else self._names.require(asked, option)

    def _read_times(self) -> Times | None:
        if self._request.time is None:
            return None
        name = self._names.require(self._request.time, "--time")
        return Times(name, self._source.column(name), self._request.read.decimal)

    def _read_labels(self) -> Labels | None:
        request = self._request
        if request.labels == "unused":
            return None
        name = self._find(request.label, "--label", request.messages.label_field)
        if name is None and request.labels == "required":
            name = list(self._source.types)[-1]
            self._notes.add(f"The label is the last column, {name!r}; --label names another.")
        return None if name is None else Labels(name, self._source.column(name), self._source.scan)

    def _require_labels(self) -> None:
        labels = self.labels
        assert labels is not None
        if labels.unlabelled == self.rows:
            raise UserError(f"column {labels.name!r} is empty. Name the label column with --label")
        if labels.unlabelled and labels.default is not None:
            self._notes.add(
                f"Rows with no label, which count as {labels.default!r}: {labels.unlabelled:,}."
            )
        elif labels.unlabelled:
            self._notes.add(
                f"Rows with no label, not learned or scored: {labels.unlabelled:,}. "
                "If a class is spelt like a missing cell, such as NA, pass --read missing=''."
            )
        if len(labels.counts) == 1:
            advice = "--label names another column"
            if labels.unlabelled and labels.default is None:
                advice = "If the rows with no label are the other class, pass --default-label"
            self._notes.add(
                f"The file has only one class, {next(iter(labels.counts))!r}, so a model answers "
                f"that for every row and its scores mean nothing. {advice}."
            )


def rows_for_classes(classes: int) -> int:
    """How many rows a batch may have if each gets a probability for this many classes."""
    return min(_BATCH_ROWS, _BATCH_ANSWERS // max(classes, 1))


def _are_whole(source: Source, name: str) -> bool:
    """Whether every row has an integer in this column."""
    if pa.types.is_nested(source.types[name]):
        raise UserError(f"column {name!r} holds lists, and not ids; --id names another")
    is_integer = pa.types.is_integer(source.types[name])
    return is_integer and not any(piece.null_count for piece in source.column(name))


@contextmanager
def open_dataset(paths: Sequence[Path], request: Request, notes: Notes) -> Iterator[Dataset]:
    """Open files, folders or patterns, or standard input for `-`.

    `notes` is told of every choice that is made for the user.
    """
    with open_source(paths, request, notes) as source:
        with explained(display_name(paths)):
            dataset = Dataset(source, request, notes)
        yield dataset
