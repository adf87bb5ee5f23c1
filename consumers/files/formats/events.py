"""Reads records as the service reads events, so that a dump of a topic is a data file."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from consumers.files.formats.records import Record
from consumers.files.formats.scan import Scan
from consumers.files.names import folded


def flat_rows(records: list[Record], scan: Scan) -> list[Record]:
    """Each record's columns, with dotted names for what is nested."""
    values = chain.from_iterable(map(dict.values, records))
    if dict not in set(map(type, values)):
        return records
    request = scan.request
    envelope = request.messages.features_field
    roles = (request.id_name, request.label_name, request.time, request.key)
    beside = {folded(name) for name in roles if name}
    asked = {folded(name) for name in chain(request.kinds, request.model_kinds)}
    rows = []
    for record in records:
        features = record.get(envelope)
        if not isinstance(features, dict):
            rows.append(dict(_leaves(record)))
            continue
        row = dict(_leaves(features))
        for name, value in _leaves({k: v for k, v in record.items() if k != envelope}):
            if folded(name) in beside:
                row[name] = value
            elif folded(name) in asked:
                row.setdefault(name, value)
            elif name not in row:
                scan.notes.add(
                    f"Left out {name!r}, which lies outside {envelope!r}; --kind keeps it."
                )
        rows.append(row)
    return rows


def _leaves(record: Record, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if type(value) is dict:
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
