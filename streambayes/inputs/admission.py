"""Adds attributes to a schema, and changes their readings as their first values require."""

import math
from collections.abc import Mapping
from typing import Any

from streambayes.inputs.attribute import Attribute
from streambayes.inputs.kinds import BAG, CATEGORICAL, COUNT, IGNORE, NUMERIC, TEXT, Kinds
from streambayes.inputs.nested import Flat
from streambayes.inputs.profile import Profile, is_plain_number
from streambayes.inputs.reading import Reading
from streambayes.inputs.schema import NOT_COUNTS, Schema
from streambayes.inputs.values import Name, as_name, tidy_category

_FEW_WORDS = 2  # in a row that shows nothing either way
_COUNT_ROWS = 4  # that look like counts of words and bring new ones, before they are believed


def admit(schema: Schema, kinds: Kinds, row: Flat, implied: Mapping[Name, str]) -> None:
    """Add the new attributes of a row to be learned. `implied` has kinds that their types imply."""
    new = []
    for name in row.keys() - schema.by_name.keys():
        value = row[name]
        if value is None or (type(value) is float and math.isnan(value)):
            continue  # as are most cells of a sparse table
        kind = kinds.of(name) or implied.get(name)
        if isinstance(value, list):
            if value and kind != IGNORE:
                is_listed = kind in (None, CATEGORICAL, COUNT)
                new.append(Attribute(0, as_name(name), Reading(BAG if is_listed else kind or BAG)))
        elif kind not in (IGNORE, COUNT) and not is_count(schema, kind, value):
            new += _first_judged(as_name(name), kind, value)
    add_in_order(schema, new)
    if new and schema.count_rows != NOT_COUNTS and not schema.guesses_counts:
        _judge_counts(schema, kinds, row)


def given_attributes(
    schema: Schema, kinds: Kinds, readings: Mapping[Any, Reading]
) -> list[Attribute]:
    """The attributes among `readings` that are new. Counts need none."""
    new = []
    for given, reading in readings.items():
        name = as_name(given)
        declared = kinds.of(name)
        kind = BAG if (declared, reading.kind) == (CATEGORICAL, BAG) else declared or reading.kind
        if name not in schema.by_name and declared != IGNORE and kind != COUNT:
            new.append(Attribute(0, name, reading.as_kind(kind)))
    return new


def is_count(schema: Schema, kind: str | None, value: Any) -> bool:
    """Whether `value`, under a name that is no attribute, counts a word."""
    return schema.guesses_counts and not kind and is_plain_number(value) and value >= 0


def _first_judged(name: Name, kind: str | None, value: Any) -> list[Attribute]:
    """An attribute that has been judged by its first value; none if that is missing."""
    if tidy_category(value) is None:
        return []
    if kind == TEXT:
        return [Attribute(0, name, Reading(TEXT))]
    attribute = Attribute(0, name, Reading(kind or CATEGORICAL), not kind, Profile())
    attribute.reading = attribute.judge(value) or attribute.reading
    attribute.trial = attribute.trial and Profile()  # the value counts once its row is encoded
    return [attribute]


def add_in_order(schema: Schema, attributes: list[Attribute]) -> None:
    """In an order that the keys' order cannot change, which keeps numbers and vectors together."""

    def place(attribute: Attribute) -> tuple[bool, bool, str, int, str]:
        name = attribute.name
        vector, _, position = name.rpartition(".") if isinstance(name, str) else ("", "", "")
        in_vector = vector and position.isdecimal()
        return (
            attribute.kind == IGNORE,
            attribute.kind != NUMERIC,
            repr(f"{vector}." if in_vector else name),
            int(position) if in_vector else -1,
            repr(name),
        )

    for attribute in sorted(attributes, key=place):
        schema.add_attribute(attribute)


def _judge_counts(schema: Schema, kinds: Kinds, row: Flat) -> None:
    """Notice rows such as river's `BagOfWords` gives, in which an absent name means 0."""
    is_declared = kinds.default or not all(each.is_guessed for each in schema.by_name.values())
    if is_declared or not _looks_like_counts(list(row.values())):
        schema.count_rows = NOT_COUNTS
        return
    schema.count_rows += len(row) > _FEW_WORDS
    widest = max(schema.widest, len(row))
    if _are_enough(schema.count_rows, len(schema.by_name), widest):
        schema.guesses_counts = True
        for attribute in schema.by_name.values():
            attribute.trial = None
            schema.set_reading(attribute, Reading(COUNT))


def are_counts(rows: list[Flat]) -> bool:
    """Whether a new model would take rows that start with these for counts of words."""
    if not all(_looks_like_counts(list(row.values())) for row in rows if row):
        return False
    telling = sum(len(row) > _FEW_WORDS for row in rows)
    return _are_enough(telling, len(set().union(*rows)), max(map(len, rows), default=0))


def _are_enough(rows: int, names: int, widest: int) -> bool:
    return rows >= _COUNT_ROWS and names >= max(8, 1.5 * widest)


def _looks_like_counts(values: list[Any]) -> bool:
    """Whether all are positive, and either whole and often 1, or of length 1 as TF-IDF's are."""
    if not all(is_plain_number(value) and 0 < value < 1e9 for value in values):
        return False
    if all(value == int(value) for value in values):
        return len(values) <= _FEW_WORDS or values.count(1) >= len(values) / 3
    return len(values) > 1 and math.isclose(math.hypot(*values), 1)
