"""Chooses the columns that serve as attributes, and has the library say how each is read."""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.errors import UserError
from consumers.files.column_types import as_identifiers
from consumers.files.identifiers import why_identifier
from consumers.files.names import ColumnNames
from consumers.files.notes import listing
from consumers.files.numbers import read_number_cells
from consumers.files.sample import sample_values
from consumers.files.source import Source
from consumers.files.spool import array_of
from streambayes.inputs.profile import quantity
from streambayes.inputs.reading import Reading
from streambayes.inputs.survey import AmbiguousNumber, survey
from streambayes.inputs.values import MISSING

_MOST_NOTES = 10  # of one sort


class Attributes:
    """The attributes of a source. The columns in `reserved` are none, unless a kind names them."""

    def __init__(self, source: Source, label: str | None, reserved: Collection[str | None]) -> None:
        self.columns: dict[str, str] = {}
        """The column of each attribute. Their names may differ in letter case."""
        self.readings: dict[str, Reading] = {}
        """For a new model. Timestamps and counters that were left out have the kind "ignore"."""
        self.declared: dict[str, str] = {}
        """The kinds that were asked for, or that the file's format gives."""
        self.kinds: dict[str, str] = {}
        """The kinds that were asked for, and those that single values would not show."""
        self._source = source
        self._request = source.scan.request
        self._notes = source.scan.notes
        self._unreadable: Counter[str] = Counter()
        asked = self._asked()
        self.key = self._find_key(asked, label)
        """The attribute that has a model for each of its values."""
        other_kind = self._request.other_kind
        wanted = {
            column: asked.get(column, (column, other_kind))
            for column in source.types
            if column != label and (column not in reserved or column in asked)
        }
        self._choose({column: each for column, each in wanted.items() if each[1] != "ignore"})
        if not self.columns:
            model_kinds = self._request.model_kinds
            known = f". The model's are {listing(model_kinds)}" if model_kinds else ""
            raise UserError(
                f"none of the columns can serve as an attribute: {listing(source.types)}{known}"
            )

    def read(self, table: pa.Table) -> pa.Table:
        """Numbers as floats, with NaN where they are missing, and all else as it is written."""
        columns = [
            self._read(name, array_of(table[column])) for name, column in self.columns.items()
        ]
        return pa.table(columns, list(self.columns))

    def lacking(self) -> list[str]:
        """The model's attributes that no column can give."""
        known = self._request.model_kinds.keys()
        lists = tuple(f"{name}." for name in self.columns.keys() - known)
        return sorted(name for name in known - self.columns.keys() if not name.startswith(lists))

    def note_unreadable(self) -> None:
        """Call when all tables have been read."""
        for name, count in (+self._unreadable).most_common(_MOST_NOTES):
            self._notes.add(
                f"Cells of {name!r} that are not numbers, and count as missing: {count:,}."
            )
        self._unreadable.clear()

    def _asked(self) -> dict[str, tuple[str, str | None]]:
        """By column, the attribute's name and the kind that the model or the user gives it."""
        request = self._request
        names = ColumnNames(self._source.types)
        asked: dict[str, tuple[str, str | None]] = {}
        for name in _containers(request.model_kinds):
            column = names.find(name)
            if column is not None and pa.types.is_list(self._source.types[column]):
                asked[column] = (name, None)
        for name, kind in request.model_kinds.items():
            if (column := names.find(name)) is not None:
                asked[column] = (name, kind)
        for name, kind in request.kinds.items():
            column = names.require(name, "--kind")
            asked[column] = (column, kind)
        return asked

    def _find_key(self, asked: dict[str, tuple[str, str | None]], label: str | None) -> str | None:
        """The key is always an attribute, and its values are names even if they are digits."""
        request = self._request
        if request.key is None:
            return None
        option = "the model's key" if request.key in request.model_kinds else "--per"
        column = ColumnNames(self._source.types).require(request.key, option)
        if column == label:
            raise UserError(f"{option}: {column!r} is the label column")
        name = request.key if request.key in request.model_kinds else column
        asked[column] = (name, "categorical")
        return name

    def _choose(self, wanted: dict[str, tuple[str, str | None]]) -> None:
        scan = self._source.scan
        for column in list(wanted):
            if reason := _why_unusable(self._source.types[column]):
                self._notes.add(f"Left out {column!r}, which {reason}.")
                del wanted[column]
        if not wanted or not self._source.rows:
            self.columns = {name: column for column, (name, _) in wanted.items()}
            return
        sample = sample_values(self._source, list(wanted))
        given = {column: kind for column, (_, kind) in wanted.items() if kind}
        known = self._request.model_readings
        earlier = {column: known[name] for column, (name, _) in wanted.items() if name in known}
        readings = self._survey(sample, scan.kinds | given, earlier)
        for column, (name, kind) in wanted.items():
            reading = readings.get(column)
            if not kind and (reason := self._why_left_out(column, reading, sample[column])):
                self._notes.add(f"Left out {name!r}, which {reason}; --kind keeps it.")
                if reading is not None and reading.kind != "categorical":  # an id may yet repeat
                    self.readings[name] = Reading("ignore")
                continue
            self.columns[name] = column
            if name != self.key and (declared := kind or scan.kinds.get(column)):
                self.declared[name] = declared
            if reading is None:
                continue
            self.readings[name] = reading
            if kind or _is_surprising(reading, sample[column]):
                self.kinds[name] = reading.kind
            if name in self.kinds and not kind and column not in scan.kinds:
                self._notes.add(f"Reading {name!r} as {reading.kind}; --kind changes that.")

    def _survey(
        self, sample: dict[str, list[Any]], kinds: dict[str, str], known: dict[str, Reading]
    ) -> dict[str, Reading]:
        read = self._request.read
        doubtful = ",." if self._source.scan.has_semicolons else ","
        try:
            return survey(sample, kinds, read.decimal, read.markers, doubtful, known)
        except AmbiguousNumber as error:
            raise UserError(
                f"{error}. Pass --read decimal=, if the file's decimal mark is the comma, "
                "or else --read decimal=."
            ) from None

    def _why_left_out(self, column: str, reading: Reading | None, sample: list[Any]) -> str | None:
        if column in self._source.scan.left_out:
            return self._source.scan.left_out[column]
        if reading is None:
            return None
        if reading.kind == "ignore":
            return "holds dates or timestamps"
        return why_identifier(column, reading, sample, self._source)

    def _read(self, name: str, cells: pa.Array) -> pa.Array | np.ndarray:
        reading = self.readings.get(name)
        markers = self._request.read.markers
        if name == self.key:
            return as_identifiers(cells)
        if reading is not None and reading.kind in ("numeric", "count"):
            numbers, unreadable = read_number_cells(cells, reading)
            self._unreadable[name] += unreadable
            return numbers
        if not pa.types.is_string(cells.type):
            return cells
        known = self._request.model_readings.get(name)
        if known and known.verbatim:
            return _tidied(_without(cells, markers or MISSING))
        return _without(cells, markers) if markers else cells


def _without(cells: pa.Array, markers: Iterable[str]) -> pa.Array:
    is_marker = pc.is_in(pc.utf8_trim_whitespace(cells), pa.array(list(markers)))
    return pc.if_else(is_marker, None, cells)


def _tidied(cells: pa.Array) -> pa.Array:
    """Release 0.1.0 did this to a file's categories, and its models take them as they come."""
    trimmed = pc.utf8_normalize(pc.utf8_trim_whitespace(cells), "NFC")
    return pc.replace_substring_regex(trimmed, r"^(-?[0-9]+)\.0$", r"\1")


def _containers(names: Iterable[str]) -> set[str]:
    """The names of the lists that dotted names may have come from."""
    return {name[:dot] for name in names for dot, letter in enumerate(name) if letter == "."}


def _why_unusable(type_: pa.DataType) -> str | None:
    is_list = pa.types.is_list(type_)
    item = type_.value_type if is_list else type_
    is_bytes = pa.types.is_binary(item) or pa.types.is_large_binary(item)
    return "holds bytes" if is_bytes or pa.types.is_fixed_size_binary(item) else None


def _is_surprising(reading: Reading, sample: list[Any]) -> bool:
    """Whether the column is read as text, or as categories in spite of its numbers."""
    if reading.kind != "categorical":
        return reading.kind == "text"
    return any(not math.isnan(quantity(value)) for value in set(sample))
