"""Refuses to predict a table whose columns cannot be the ones that were learned."""

from collections.abc import Collection, Iterable
from typing import Any

from streambayes.inputs.encoder import Encoder
from streambayes.inputs.kinds import IGNORE
from streambayes.inputs.values import Name


def check_columns(
    encoder: Encoder, given: Iterable[Any], names: Collection[Name], containers: Iterable[Name]
) -> None:
    """`names` are the attributes in the `given` columns. Those in `containers` may have parts."""
    schema = encoder.schema
    known = [name for name, each in schema.by_name.items() if each.kind != IGNORE]
    if not (schema.classes and known and names) or encoder.has_counts:
        return
    prefixes = tuple(f"{name}." for name in containers)
    if any(each in names or str(each).startswith(prefixes) for each in known):
        return
    raise ValueError(
        f"the model knows none of the columns {_listing(given)}; "
        f"its attributes are {_listing(known)}"
    )


def check_array_width(encoder: Encoder, width: int) -> None:
    """An array's columns have only their places, so one that is left out shifts all after it."""
    known = encoder.schema.by_name
    places = [name for name, each in known.items() if type(name) is int and each.kind != IGNORE]
    if encoder.has_counts or not encoder.schema.classes or max(places, default=-1) < width:
        return
    raise ValueError(
        f"the model learned from {max(places) + 1:,} columns, but X has {width:,}; "
        "keep each column in its place, with NaN for missing values"
    )


def check_dicts(encoder: Encoder, rows: list[Any]) -> None:
    """Several checked rows with the same keys are a table. Sparse rows may well be all new."""
    if len(rows) < 2 or not encoder.schema.by_name.keys().isdisjoint(rows[0]):
        return
    keys = rows[0].keys()
    if all(row.keys() == keys for row in rows):
        names = {name for name in keys if encoder.kind_of(name) != IGNORE}
        check_columns(encoder, keys, names, names)


def _listing(names: Iterable[Any], most: int = 8) -> str:
    quoted = list(map(repr, names))
    return ", ".join(quoted[:most]) + (", ..." if len(quoted) > most else "")
