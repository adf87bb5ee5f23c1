"""The rules that take a parsed record apart into an id, features and a label.

What a value means is the model's business. Here it only loses any type that is particular to its
wire format, so that a row is the same whichever format brought it, and can be stored.
"""

import math
import sys
from codecs import BOM_UTF8
from collections.abc import Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

import msgspec
from pydantic_core import from_json

from consumers.messages.errors import BadMessage
from consumers.messages.settings import MessageSettings
from streambayes.limits import LONGEST_LABEL

Id = str | int
Label = str | int | float | bool
Features = dict[str, Any]

MAX_ID_LENGTH = 1_000
MAX_DOTTED_NAME_LENGTH = 1_000
INT64 = range(-(2**63), 2**63)

# What msgspec can check in one call: values that the rules below would leave as they are.
Int64 = Annotated[int, msgspec.Meta(ge=INT64[0], le=INT64[-1])]
_Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_Scalar = _Finite | Int64 | str | bool | None
PlainFields = dict[str, _Scalar | list[_Scalar]]

_ABSENT = object()
_MOST_DIGITS = 100


class _Checked(msgspec.Struct, array_like=True, gc=False):
    """msgspec analyses a struct's type once, and a bare type at every call."""

    fields: PlainFields


def parse_json(text: bytes | str) -> Any:
    try:
        return from_json(text.removeprefix(BOM_UTF8) if isinstance(text, bytes) else text)
    except ValueError as error:
        reason = "too_deep" if "recursion limit" in str(error) else "bad_json"
        raise BadMessage(reason, str(error)) from None


def find(record: Mapping[str, Any], name: str, default: Any = None) -> Any:
    """The field of that name, or else the nested one that its dots lead to."""
    holder, key = _locate(record, name)
    return holder.get(key, default)


def read_event(
    record: Any, settings: MessageSettings, outer: Mapping[str, Any] = {}
) -> tuple[Id | None, Features, Label | None]:
    """Take an event apart. It loses its id and label; where it has none, `outer` may."""
    id_, label = take_id_and_label(record, settings, outer)
    fields = find(record, settings.features_field, record)
    if not isinstance(fields, dict):
        raise BadMessage("bad_shape", f"{settings.features_field!r} must be an object")
    features: Features = {}
    _flatten(fields, "", 1, features, settings)
    if fields is record and not features:
        raise BadMessage(
            "bad_shape", f"the event has no {settings.features_field!r} and no other fields"
        )
    return id_, features, label


def read_copies(record: dict[str, Any], settings: MessageSettings) -> Features:
    """The features of an event that `copy` names, even those that `ignore` drops."""
    fields = find(record, settings.features_field, record)
    found = {name: find(fields, name, _ABSENT) for name in settings.copied}
    return {name: _plain(name, v, 1, settings) for name, v in found.items() if v is not _ABSENT}


def take_id_and_label(
    record: Any, settings: MessageSettings, outer: Mapping[str, Any] = {}
) -> tuple[Id | None, Label | None]:
    if not isinstance(record, dict):
        raise BadMessage("bad_shape", "the message must be an object")
    id_ = _take(record, settings.id_field, outer)
    label = _take(record, settings.label_field, outer)
    return read_id(id_, settings), _read_label(label, settings)


def read_id(value: Any, settings: MessageSettings) -> Id | None:
    if isinstance(value, Decimal | float) and _is_whole(value):
        value = int(value) if int(value) in INT64 else str(int(value))
    elif isinstance(value, UUID):
        value = str(value)
    if value is None or _is_text(value, MAX_ID_LENGTH) or (type(value) is int and value in INT64):
        return value
    raise BadMessage(
        "bad_id",
        f"{settings.id_field!r} must be a 64-bit integer "
        f"or a string of 1 to {MAX_ID_LENGTH} characters",
    )


def _read_label(value: Any, settings: MessageSettings) -> Label | None:
    if isinstance(value, Decimal):
        value = int(value) if _is_whole(value) else float(value)
    if value is None or _is_label(value):
        return value
    raise BadMessage(
        "bad_label",
        f"{settings.label_field!r} must be a boolean, a finite 64-bit number "
        f"or a string of 1 to {LONGEST_LABEL} characters",
    )


def _is_whole(value: Decimal | float) -> bool:
    """A float must be small enough that no other whole number was rounded to it."""
    if isinstance(value, float):
        return value.is_integer() and abs(value) < 2**53
    return value.adjusted() < _MOST_DIGITS and value == value.to_integral_value()


def _is_text(value: Any, longest: int) -> bool:
    return isinstance(value, str) and 0 < len(value) <= longest


def _is_label(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return value in INT64
    return _is_text(value, LONGEST_LABEL)


def _locate(record: Any, name: str) -> tuple[Any, str]:
    """The object that would hold a field of that name, and the field's key in it."""
    while name not in record and "." in name:
        head, _, rest = name.partition(".")
        if not isinstance(record.get(head), dict):
            break
        record = record[head]
        name = rest
    return record, name


def _take(record: dict[str, Any], name: str, outer: Mapping[str, Any]) -> Any:
    holder, key = _locate(record, name)
    value = holder.pop(key, None)
    return find(outer, name) if value is None and outer else value


def _check_depth(depth: int, settings: MessageSettings) -> None:
    if depth > settings.max_depth:
        raise BadMessage(
            "too_deep", f"fields nest more than {settings.max_depth} deep (messages.max_depth)"
        )


def _flatten(
    fields: dict[str, Any], prefix: str, depth: int, flat: Features, settings: MessageSettings
) -> None:
    _check_depth(depth, settings)
    if len(prefix) > MAX_DOTTED_NAME_LENGTH:
        raise BadMessage(
            "too_deep", f"a nested field's path is over {MAX_DOTTED_NAME_LENGTH} characters"
        )
    ignored = settings.ignore
    plain = _if_plain(fields)
    if plain is not None and not (flat or ignored):
        flat.update({prefix + key: value for key, value in plain.items()} if prefix else plain)
    else:
        for key, value in fields.items():
            name = prefix + key
            if name in ignored:
                continue
            if isinstance(value, dict):
                _flatten(value, name + ".", depth + 1, flat, settings)
            elif name in flat:
                raise BadMessage("bad_shape", f"two fields have the dotted name {name!r}")
            else:
                flat[name] = plain[key] if plain else _plain(name, value, depth, settings)
    if len(flat) > settings.max_attributes:
        raise BadMessage(
            "too_many_attributes",
            f"the event has over {settings.max_attributes} attributes (messages.max_attributes)",
        )


def _if_plain(fields: dict[str, Any]) -> Features | None:
    if dict in map(type, fields.values()):
        return None  # cheaper than msgspec's exception
    try:
        return msgspec.convert([fields], _Checked).fields
    except msgspec.ValidationError:
        return None


def _plain(name: str, value: Any, depth: int, settings: MessageSettings) -> Any:
    """The value as JSON could hold it, with numbers of 64 bits. Times become seconds."""
    match value:
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case None | str():
            return value
        case int():
            return value if value in INT64 else str(value)
        case list():
            _check_depth(depth, settings)
            return [_plain(name, item, depth + 1, settings) for item in value]
        case dict():
            _check_depth(depth, settings)
            return {key: _plain(name, item, depth + 1, settings) for key, item in value.items()}
        case UUID():
            return str(value)
        case datetime():
            return value.replace(tzinfo=value.tzinfo or UTC).timestamp()
        case date():
            return datetime.combine(value, time(), UTC).timestamp()
        case time():
            return datetime.combine(date(1970, 1, 1), value, value.tzinfo or UTC).timestamp()
        case timedelta():
            return value.total_seconds()
    raise BadMessage(
        "bad_value",
        f"{name[:100]!r} is of type {type(value).__name__}: "
        "send a number, a string, a boolean, a list or null, or name it in messages.ignore",
    )
