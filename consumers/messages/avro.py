"""Avro by fastavro, which is taught the logical types that it lacks."""

import json
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS

from consumers.messages import logical_types
from consumers.messages.logical_types import Converter


def reader(schema: str, referenced: Mapping[str, str]) -> Callable[[bytes], Any]:
    """Each referenced schema comes after those that it refers to."""
    named: dict[str, Any] = {}
    for text in (*referenced.values(), schema):
        parsed = fastavro.parse_schema(json.loads(text, object_hook=_with_logical_type), named)
    return lambda data: fastavro.schemaless_reader(BytesIO(data), parsed, None)


def _with_logical_type(node: dict[str, Any]) -> dict[str, Any]:
    """Connect's Avro converter keeps a logical type's name in a property of its own."""
    name = node.get("connect.name")
    if node.get("type") == "record" and node["name"].endswith("VariableScaleDecimal"):
        name = logical_types.VARIABLE_SCALE_DECIMAL
    return {"logicalType": name} | node if name in logical_types.BY_NAME else node


def _teach(logical_type: str, convert: Converter) -> None:
    for kind in ("int", "long", "double", "string", "record"):
        LOGICAL_READERS[f"{kind}-{logical_type}"] = lambda value, *_: convert(value)


for _name, _convert in logical_types.BY_NAME.items():
    _teach(_name, _convert)
for _name in ("timestamp-nanos", "local-timestamp-nanos"):
    _teach(_name, logical_types.per_second(10**9))
