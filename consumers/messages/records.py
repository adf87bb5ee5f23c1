"""The rules that take a parsed record apart into an id, flat features and a label."""

import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from consumers.messages.errors import BadMessage
from consumers.messages.settings import MessageSettings

Id = str | int
Label = str | int | float | bool
Features = dict[str, Any]

MAX_ID_LENGTH = 1_000
MAX_LABEL_LENGTH = 200
MAX_DOTTED_NAME_LENGTH = 1_000
INT64 = range(-(2**63), 2**63)

_ABSENT = object()


def read_event(record: Any, settings: MessageSettings) -> tuple[Id | None, Features, Label | None]:
    """Take an enveloped or a flat event apart. The record is used up."""
    id_, label = _take_id_and_label(record, settings)
    fields = _take(record, settings.features_field, _ABSENT)
    features: Features = {}
    if fields is _ABSENT:
        _flatten(record, "", 1, features, settings)
        if not features:
            raise BadMessage(
                "bad_shape", f"the event has no {settings.features_field!r} and no other fields"
            )
    elif isinstance(fields, dict):
        _flatten(fields, "", 1, features, settings)
    else:
        raise BadMessage("bad_shape", f"{settings.features_field!r} must be an object")
    return id_, features, label


def read_label(record: Any, settings: MessageSettings) -> tuple[Id, Label]:
    """Take a label message apart. Both parts are required."""
    id_, label = _take_id_and_label(record, settings)
    if id_ is None:
        raise BadMessage("bad_id", f"the message has no {settings.id_field!r}")
    if label is None:
        raise BadMessage("bad_label", f"the message has no {settings.label_field!r}")
    return id_, label


def _take_id_and_label(record: Any, settings: MessageSettings) -> tuple[Id | None, Label | None]:
    if not isinstance(record, dict):
        raise BadMessage("bad_shape", "the message must be an object")
    id_ = _take(record, settings.id_field)
    label = _take(record, settings.label_field)
    if isinstance(id_, UUID):
        id_ = str(id_)
    if not (id_ is None or _is_text(id_, MAX_ID_LENGTH) or (type(id_) is int and id_ in INT64)):
        raise BadMessage(
            "bad_id",
            f"{settings.id_field!r} must be a 64-bit integer "
            f"or a string of 1 to {MAX_ID_LENGTH} characters",
        )
    if not (label is None or _is_label(label)):
        raise BadMessage(
            "bad_label",
            f"{settings.label_field!r} must be a boolean, a finite 64-bit number "
            f"or a string of 1 to {MAX_LABEL_LENGTH} characters",
        )
    return id_, label


def _is_text(value: Any, longest: int) -> bool:
    return isinstance(value, str) and 0 < len(value) <= longest


def _is_label(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return value in INT64
    return _is_text(value, MAX_LABEL_LENGTH)


def _take(record: dict[str, Any], name: str, default: Any = None) -> Any:
    """Remove and return the field of that name, or else the nested one that its dots lead to."""
    if name in record:
        return record.pop(name)
    head, _, rest = name.partition(".")
    inner = record.get(head)
    return _take(inner, rest, default) if isinstance(inner, dict) else default


def _flatten(
    fields: dict[str, Any], prefix: str, depth: int, flat: Features, settings: MessageSettings
) -> None:
    if depth > settings.max_depth:
        raise BadMessage(
            "too_deep", f"fields nest more than {settings.max_depth} deep (messages.max_depth)"
        )
    if len(prefix) > MAX_DOTTED_NAME_LENGTH:
        raise BadMessage(
            "too_deep", f"a nested field's path is over {MAX_DOTTED_NAME_LENGTH} characters"
        )
    for key, value in fields.items():
        name = prefix + key
        if name in settings.ignore:
            continue
        if isinstance(value, dict):
            _flatten(value, name + ".", depth + 1, flat, settings)
        elif name in flat:
            raise BadMessage("bad_shape", f"two fields have the dotted name {name!r}")
        elif len(flat) == settings.max_attributes:
            raise BadMessage(
                "too_many_attributes",
                f"the event has over {len(flat)} attributes (messages.max_attributes)",
            )
        else:
            flat[name] = _scalar(name, value)


def _scalar(name: str, value: Any) -> Any:
    """The value as a string, a finite number, a boolean or None. Times become seconds."""
    match value:
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case None | str():
            return value
        case int():
            return value if value in INT64 else str(value)
        case UUID():
            return str(value)
        case datetime():
            return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
        case date():
            return datetime.combine(value, time(), UTC).timestamp()
        case time():
            return datetime.combine(date(1970, 1, 1), value, UTC).timestamp()
    raise BadMessage(
        "bad_value",
        f"{name[:100]!r} is of type {type(value).__name__}: "
        "send a number, a string, a boolean or null, or list it in messages.ignore",
    )
