"""Take a row out of the standard envelopes: CloudEvents, Kafka Connect's and Debezium's.

They may lie inside one another, in that order. An envelope stays closed if a setting names the
field that wraps the row, since the user has then said where the parts are.
"""

from base64 import b64decode
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from consumers.messages import connect, mongodb
from consumers.messages.errors import BadMessage
from consumers.messages.records import find, parse_json
from consumers.messages.settings import MessageSettings

Role = Literal["event", "label", "skip"]

# A record with no nested object is in no envelope, unless it has one of these fields.
MARKS = frozenset({"specversion", "payload", "__op", "__deleted"})

_CREATIONS = ("c", "r")  # an insert, and a row of a snapshot
_OPERATIONS = (*_CREATIONS, "u", "d", "t", "m")


class Unwrapped(NamedTuple):
    row: Any
    role: Role = "event"  # "label": an update, which matters only for the label that it brings
    outer: Mapping[str, Any] = {}  # the envelope's own fields, for an id or label the row lacks
    is_change: bool = False  # the row is a table's, so a later change may label it


def unwrap(record: Any, settings: MessageSettings) -> Unwrapped:
    """A record in no envelope comes back as it is. The record is used up. Raises `BadMessage`."""
    outer: dict[str, Any] = {}
    if _is_cloud_event(record) and _may_open(record, settings, "data", "data_base64"):
        outer = record
        record = _cloud_event_data(record)
    if connect.is_envelope(record) and _may_open(record, settings, "schema", "payload"):
        record = _as_object(connect.payload(record))
        if record is None:
            return Unwrapped(None, "skip")
    elif _is_bare_payload(record) and _may_open(record, settings, "payload"):
        record = record["payload"]
    if not isinstance(record, dict):
        return Unwrapped(record)
    operation: Any = outer.get("iodebeziumop") or record.get("op")
    if _is_change(record, operation) and _may_open(record, settings, "before", "after"):
        before = _as_row(record.get("before"))
        after = _as_row(record.get("after"))
        return _change(operation, before, after, record, settings)
    if _is_flattened_change(record) and _may_open(record, settings):
        deleted = record.get("__deleted") in ("true", True)
        # With no operation stated, any record may be the row's first.
        operation = "d" if deleted else record.get("__op") or "c"
        row = {name: value for name, value in record.items() if not name.startswith("__")}
        return _change(operation, None, row, record, settings)
    return Unwrapped(record, "event", outer)


def _may_open(record: Any, settings: MessageSettings, *wrappers: str) -> bool:
    return (
        settings.unwrap
        and settings.features_field not in record
        and settings.named_fields.isdisjoint(wrappers)
    )


def _is_cloud_event(record: Any) -> bool:
    has_version = isinstance(record, dict) and "specversion" in record
    return has_version and ("data" in record or "data_base64" in record)


def _cloud_event_data(record: dict[str, Any]) -> Any:
    if "data" in record:
        return _as_object(record["data"])
    try:
        return _as_object(b64decode(record["data_base64"], validate=True))
    except (TypeError, ValueError):
        raise BadMessage("bad_payload", "data_base64 is not base64") from None


def _is_bare_payload(record: Any) -> bool:
    """A change record in Connect's envelope, from which the schema has been stripped."""
    payload = record.get("payload") if isinstance(record, dict) and len(record) == 1 else None
    return isinstance(payload, dict) and _is_change(payload, payload.get("op"))


def _is_change(record: dict[str, Any], operation: Any) -> bool:
    """The operation alone is not enough: "op" is also an ordinary name for a feature."""
    if operation not in _OPERATIONS:
        return False
    if isinstance(record.get("after"), dict) or isinstance(record.get("before"), dict):
        return True
    source = record.get("source")
    return isinstance(source, dict) and ("after" in record or "connector" in source)


def _is_flattened_change(record: dict[str, Any]) -> bool:
    """As Debezium's ExtractNewRecordState leaves it, with its own fields prefixed."""
    return record.get("__op") in _OPERATIONS or "__deleted" in record


def _change(
    operation: str, before: Any, after: Any, outer: dict[str, Any], settings: MessageSettings
) -> Unwrapped:
    role: Role = "skip"
    if operation in _CREATIONS:
        role = "event"
    elif operation == "u" and _has_label(after, settings) and not _has_label(before, settings):
        role = "label"
    return Unwrapped(after, role, outer, is_change=True)


def _has_label(row: Any, settings: MessageSettings) -> bool:
    return isinstance(row, dict) and find(row, settings.label_field) is not None


def _as_row(value: Any) -> Any:
    """MongoDB's change records hold their row as text, in its extended JSON."""
    return mongodb.plain(parse_json(value)) if isinstance(value, str | bytes) else value


def _as_object(value: Any) -> Any:
    """Envelopes often hold their row as JSON text."""
    return parse_json(value) if isinstance(value, str | bytes) else value
