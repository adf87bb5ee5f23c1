"""Kafka Connect's JSON envelope, `{"schema": ..., "payload": ...}`."""

from functools import lru_cache
from typing import Any

import msgspec

from consumers.messages.errors import BadMessage
from consumers.messages.logical_types import Converter, for_connect_schema
from consumers.messages.records import parse_json

_START = b'{"schema":{'  # as Connect writes it
_MISFIT = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class _Halves(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    schema: msgspec.Raw
    payload: msgspec.Raw


_split = msgspec.json.Decoder(_Halves).decode


def is_envelope(record: Any) -> bool:
    has_halves = isinstance(record, dict) and len(record) == 2 and "payload" in record
    return has_halves and isinstance(record.get("schema", ""), dict | None)


def payload(envelope: dict[str, Any]) -> Any:
    """With its logical types converted."""
    return _converted(envelope["payload"], _converter(envelope["schema"] or {}))


def parse_applying_schema(data: bytes) -> Any:
    """As `parse_json`, but an envelope's payload is converted, and its schema becomes null.

    The schema is most of each message, and nearly always the same, so it is parsed only once.
    """
    if not data.startswith(_START):
        return parse_json(data)
    try:
        halves = _split(data)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return parse_json(data)
    converter = _converter_for_text(bytes(halves.schema))
    return {"schema": None, "payload": _converted(parse_json(bytes(halves.payload)), converter)}


@lru_cache(maxsize=32)
def _converter_for_text(schema: bytes) -> Converter | None:
    return _converter(parse_json(schema))


def _converter(schema: dict[str, Any]) -> Converter | None:
    try:
        return for_connect_schema(schema)
    except _MISFIT as error:
        raise BadMessage("bad_payload", f"the schema is not one of Connect's: {error!r}") from None


def _converted(value: Any, converter: Converter | None) -> Any:
    try:
        return converter(value) if converter and value is not None else value
    except _MISFIT as error:
        raise BadMessage("bad_payload", f"the payload does not fit its schema: {error!r}") from None
