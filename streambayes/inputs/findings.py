"""What a model makes of each value of a row, for a person who asks why it had no effect."""

import math
from typing import Any, Literal, NamedTuple

from streambayes.inputs.attribute import Attribute
from streambayes.inputs.encoder import Encoder
from streambayes.inputs.kinds import CATEGORICAL, IGNORE, NUMERIC, TEXT
from streambayes.inputs.numbers import as_number
from streambayes.inputs.schema import COUNTS
from streambayes.inputs.text import words_of
from streambayes.inputs.values import Name, is_filler, tidy_category

Status = Literal["known", "missing", "unreadable", "unknown value", "unknown attribute", "ignored"]


class Finding(NamedTuple):
    value: Any
    """The number that was read, or else the value as it was given."""
    status: Status
    """A text or a bag is known if any of its words or items is."""


def findings(encoder: Encoder, x: Any) -> dict[Name, Finding]:
    return {name: _finding(encoder, name, value) for name, value in encoder.flat(x).items()}


def _finding(encoder: Encoder, name: Name, value: Any) -> Finding:
    if encoder.kind_of(name) == IGNORE:
        return Finding(value, "ignored")
    if encoder.is_count(name, value):
        found = _number(value, as_number(value))
        is_known = name in encoder.schema.attributes[COUNTS].cells
        return found if is_known else Finding(value, "unknown attribute")
    attribute = encoder.schema.by_name.get(name)
    if attribute is None:
        return Finding(value, "unknown attribute")
    if attribute.kind != NUMERIC:
        return Finding(value, _status(attribute, value))
    if attribute.reading.is_missing(value):
        return Finding(value, "missing")
    return _number(value, attribute.reading.number(value))


def _number(value: Any, number: float) -> Finding:
    if not math.isnan(number):
        return Finding(number, "known")
    return Finding(value, "missing" if is_filler(tidy_category(value) or "") else "unreadable")


def _status(attribute: Attribute, value: Any) -> Status:
    items = value if isinstance(value, list) else [value]
    if attribute.kind == CATEGORICAL and len(items) > 1:
        return "unreadable"
    if attribute.kind == TEXT:
        keys = words_of(value, attribute.reading)
    else:
        keys = list(filter(None, map(attribute.reading.category, items)))
    if not keys:
        return "missing"
    return "known" if any(key in attribute.cells for key in keys) else "unknown value"
