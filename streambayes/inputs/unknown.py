"""Refuses to predict a table whose columns would all be passed over, leaving the prior alone."""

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
