"""The logical types of Kafka Connect and Debezium: decimals become numbers, and times seconds."""

from base64 import b64decode
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

# Takes a value that is not None, and gives what it stands for. It may change an object in place.
Converter = Callable[[Any], Any]

DECIMAL = "org.apache.kafka.connect.data.Decimal"
VARIABLE_SCALE_DECIMAL = "io.debezium.data.VariableScaleDecimal"


def decimal(unscaled: bytes | str | float, scale: int) -> Decimal | float:
    """From big-endian bytes, which JSON holds in base64, unless the converter wrote a number."""
    if isinstance(unscaled, str):
        unscaled = b64decode(unscaled, validate=True)
    if not isinstance(unscaled, bytes):
        return unscaled
    return Decimal(f"{int.from_bytes(unscaled, signed=True)}e{-scale}")


def per_second(units: int) -> Converter:
    return lambda count: count / units


def _iso(parse: Callable[[str], Any]) -> Converter:
    def convert(text: str) -> Any:
        return None if text.endswith("infinity") else parse(text)

    return convert


def _days(count: int) -> float:
    return count * 86_400.0


_MILLIS = per_second(10**3)
_MICROS = per_second(10**6)
_NANOS = per_second(10**9)

BY_NAME: dict[str, Converter] = {
    "org.apache.kafka.connect.data.Date": _days,
    "org.apache.kafka.connect.data.Time": _MILLIS,
    "org.apache.kafka.connect.data.Timestamp": _MILLIS,
    "io.debezium.time.Date": _days,
    "io.debezium.time.Time": _MILLIS,
    "io.debezium.time.Timestamp": _MILLIS,
    "io.debezium.time.MicroTime": _MICROS,
    "io.debezium.time.MicroTimestamp": _MICROS,
    "io.debezium.time.MicroDuration": _MICROS,
    "io.debezium.time.NanoTime": _NANOS,
    "io.debezium.time.NanoTimestamp": _NANOS,
    "io.debezium.time.NanoDuration": _NANOS,
    "io.debezium.time.ZonedTime": _iso(time.fromisoformat),
    "io.debezium.time.ZonedTimestamp": _iso(datetime.fromisoformat),
    VARIABLE_SCALE_DECIMAL: lambda parts: decimal(parts["value"], parts["scale"]),
}


def for_connect_schema(schema: dict[str, Any]) -> Converter | None:
    """For the schema that Connect's JSON converter sends. None where nothing needs converting."""
    if named := _named(schema.get("name"), schema.get("parameters")):
        return named
    if schema.get("type") == "struct":
        return _for_fields({each["field"]: for_connect_schema(each) for each in schema["fields"]})
    if schema.get("type") == "array":
        return _for_items(for_connect_schema(schema["items"]))
    return None


def for_json_schema(schema: Any) -> Converter | None:
    """Connect's JSON Schema converter names the type in `title`, and allows null by `oneOf`."""
    if not isinstance(schema, dict):
        return None
    if named := _named(schema.get("title"), schema.get("connect.parameters")):
        return named
    if properties := schema.get("properties"):
        return _for_fields({name: for_json_schema(each) for name, each in properties.items()})
    choices = [each for each in schema.get("oneOf", ()) if each != {"type": "null"}]
    if len(choices) == 1:
        return for_json_schema(choices[0])
    return _for_items(for_json_schema(schema.get("items")))


def _named(name: str | None, parameters: Any) -> Converter | None:
    if name == DECIMAL:
        return partial(decimal, scale=int(parameters["scale"]))
    return BY_NAME.get(name or "")


def _for_fields(converters: dict[str, Converter | None]) -> Converter | None:
    needed = {name: converter for name, converter in converters.items() if converter}

    def convert(fields: dict[str, Any]) -> dict[str, Any]:
        for name, converter in needed.items():
            if (value := fields.get(name)) is not None:
                fields[name] = converter(value)
        return fields

    return convert if needed else None


def _for_items(converter: Converter | None) -> Converter | None:
    if converter is None:
        return None
    return lambda items: [None if item is None else converter(item) for item in items]
