"""Reads records as the service reads events, so that a dump of a topic is a data file."""

from itertools import chain

import pyarrow as pa

from consumers.errors import UserError
from consumers.files.column_types import as_text
from consumers.files.formats.records import Record, column_of
from consumers.files.formats.scan import Scan
from consumers.files.names import folded
from consumers.messages.envelopes import MARKS, unwrap
from consumers.messages.errors import BadMessage
from consumers.messages.records import find


class Events:
    """Takes records out of their envelopes, and gives dotted names to what is nested."""

    def __init__(self, scan: Scan) -> None:
        request = scan.request
        self._scan = scan
        names = {"id_field": request.id_name, "label_field": request.label_name}
        self._settings = request.messages.model_copy(update=names)
        roles = (request.id_name, request.label_name, request.time, request.key)
        self._roles = [name for name in roles if name]
        self._folded_roles = set(map(folded, self._roles))
        self._asked = set(map(folded, chain(request.kinds, request.model_kinds)))

    def rows(self, records: list[Record]) -> list[Record]:
        values = chain.from_iterable(map(dict.values, records))
        if dict not in set(map(type, values)) and all(map(MARKS.isdisjoint, records)):
            return records
        return [self._row(row) for row in map(self._unwrap, records) if row is not None]

    def _unwrap(self, record: Record) -> Record | None:
        """None for a change record that makes no new row."""
        settings = self._settings
        try:
            row, role, outer, _ = unwrap(record, settings)
        except BadMessage as error:
            raise UserError(f"an envelope cannot be opened: {error.rejection.detail}") from None
        if role == "skip":
            self._scan.skipped["delete or change an earlier row"] += 1
            return None
        if not isinstance(row, dict):
            raise UserError(f"an envelope holds {str(row)[:40]!r} where an object should be")
        for name in self._roles if outer else ():
            if find(row, name) is None and (value := find(outer, name)) is not None:
                row[name] = value
        if role == "event":
            return row
        id_ = as_text(find(row, settings.id_field))
        if id_ is None:
            raise UserError(f"an update has no {settings.id_field!r}. Name its key with --id")
        self._scan.late_labels.setdefault(id_, find(row, settings.label_field))
        return None

    def _row(self, record: Record) -> Record:
        """A record with features takes its attributes from there alone."""
        envelope = self._settings.features_field
        if not isinstance(record.get(envelope), dict):
            return _flat(record)
        row = _flat(record.pop(envelope))
        for name, value in _flat(record).items():
            if name in self._roles or folded(name) in self._folded_roles:
                row[name] = value
            elif folded(name) in self._asked:
                row.setdefault(name, value)
            elif name not in row:
                self._scan.notes.add(
                    f"Left out {name!r}, which lies outside {envelope!r}; --kind keeps it."
                )
        return row


def with_late_labels(table: pa.Table, scan: Scan) -> pa.Table:
    """Give the rows without a label the one that an update to their id brought."""
    id_name = scan.request.id_name
    label_name = scan.request.label_name
    columns = dict(zip(table.column_names, table.columns, strict=True))
    nothing = pa.nulls(len(table))
    ids = columns.get(id_name, nothing).to_pylist()
    labels = columns.get(label_name, nothing).to_pylist()
    late = (scan.late_labels.get(as_text(id_) or "") for id_ in ids)
    merged = [later if own is None else own for own, later in zip(labels, late, strict=True)]
    return pa.table(columns | {label_name: column_of(merged)})


def _flat(record: Record) -> Record:
    if dict not in map(type, record.values()):
        return record
    flat: Record = {}
    for name, value in record.items():
        if type(value) is dict:
            flat |= {f"{name}.{key}": leaf for key, leaf in _flat(value).items()}
        else:
            flat[name] = value
    return flat
