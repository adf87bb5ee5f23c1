"""Checks a row before any state changes, and gives the parts of nested values dotted names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Set
from enum import Enum
from functools import lru_cache
from itertools import chain
from typing import Any
from uuid import UUID

import numpy as np

from streambayes.errors import BadRows
from streambayes.inputs.kinds import BAG, CATEGORICAL, COUNT, IGNORE, NUMERIC, TEXT, Kinds
from streambayes.inputs.numbers import as_number
from streambayes.inputs.profile import is_id_name
from streambayes.inputs.text import LONGEST_TEXT
from streambayes.inputs.values import LONGEST_NAME, Name, as_name, is_scalar

Flat = dict[Name, Any]
"""A checked row. Each value is a single one, or a list of single ones."""

DEEPEST = 100
MOST_ITEMS = 1_000_000  # in a list
_PLAIN = frozenset({float, int, str, bool, type(None)})


def checked_row(kinds: Kinds, x: Any) -> Flat:
    """`x` itself if it is a dict of plain values, else a flat copy. Raises `ValueError`.

    >>> checked_row(Kinds(None), {"card": {"country": "DE"}, "items": [{"sku": "a"}, {"sku": "b"}]})
    {'card.country': 'DE', 'items.sku': ['a', 'b']}
    """
    if type(x) is not dict and not isinstance(x, Mapping):
        raise ValueError(f"a row must be a dict of attributes, not a {type(x).__name__}")
    kinds.check_width(len(x))
    is_plain = _check_names(x) and type(x) is dict and _PLAIN.issuperset(map(type, x.values()))
    flat: Any = x if is_plain else _Flattening(kinds).of(x)
    if kinds.has_counts or kinds.has_text:
        for name, value in flat.items():
            if type(value) is not int or value < 0:
                _check_declared(name, kinds.of(name), value)
    return flat


def checked_rows(kinds: Kinds, rows: list[Any], first: int = 0) -> list[Flat]:
    """`checked_row` of each. `BadRows` lists every refusal, with the rows counted from `first`."""
    if not kinds.has_counts and _are_plain(kinds, rows):
        return rows
    flat = []
    reasons = {}
    for number, x in enumerate(rows, first):
        try:
            flat.append(checked_row(kinds, x))
        except ValueError as error:
            reasons[number] = str(error)
    if reasons:
        raise BadRows(reasons)
    return flat


def is_vector(name: Name, kind: str | None, types: Collection[type]) -> bool:
    """Whether a list with items of these types is a vector, and not a bag. `kind` is its name's."""
    if kind == NUMERIC:
        return True
    if kind in (BAG, CATEGORICAL, TEXT) or str in types or is_id_name(name):
        return False
    return not any(issubclass(each, str | UUID | Enum) for each in types)


@lru_cache(maxsize=64)
def positions(name: Name, length: int) -> list[str]:
    """The names of a vector's numbers."""
    return [f"{name}.{position}" for position in range(length)]


class _Flattening:
    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds
        self.flat: Flat = {}
        self.positions = 0  # of vectors, beyond the first of each

    def of(self, x: Mapping[Any, Any]) -> Flat:
        for name, value in x.items():
            self._add(name if type(name) is str else as_name(name), value, 0)
        self.kinds.check_width(len(self.flat) + self.positions)
        _check_names(self.flat)
        return self.flat

    def _add(self, name: Name, value: Any, depth: int) -> None:
        if type(value) in _PLAIN:
            self._store(name, value)
        elif self.kinds.of(name) == IGNORE:
            return
        elif type(value) is dict or isinstance(value, Mapping):
            self._add_parts(name, value.items(), depth)
        elif isinstance(value, list | tuple):
            self._add_list(name, list(value), depth)
        elif isinstance(value, np.ndarray):
            self._add(name, value.tolist(), depth)
        elif isinstance(value, Set):
            self._add_list(name, sorted(value, key=str), depth)
        elif is_scalar(type(value)):
            self._store(name, value)
        else:
            raise ValueError(
                f"attribute {name!r} holds a {type(value).__name__}, but a value must be "
                "a number, a string, a boolean, a time, None, or a list or dict of those"
            )

    def _add_parts(self, name: Name, parts: Iterable[tuple[Any, Any]], depth: int) -> None:
        flat = self.flat
        prefix = f"{name}."
        if depth == DEEPEST or len(prefix) > LONGEST_NAME:
            raise ValueError(
                f"attribute {prefix[:40]!r} is nested more than {DEEPEST} deep, "
                f"or to a name of more than {LONGEST_NAME:,} characters"
            )
        for key, value in parts:
            dotted = prefix + (key if type(key) is str else str(as_name(key)))
            if type(value) in _PLAIN and dotted not in flat:
                flat[dotted] = value
            else:
                self._add(dotted, value, depth + 1)
        self.kinds.check_width(len(flat) + self.positions)

    def _add_list(self, name: Name, items: list[Any], depth: int) -> None:
        if len(items) > MOST_ITEMS:
            raise ValueError(f"attribute {name!r} has more than {MOST_ITEMS:,} items")
        types = set(map(type, items))
        if types <= _PLAIN or all(map(is_scalar, types)):
            self._store(name, items)
            if items and is_vector(name, self.kinds.of(name), types):
                _check_names((f"{name}.{len(items)}",))
                self.positions += len(items) - 1
        elif all(issubclass(each, Mapping | None) for each in types):
            self._add_parts(name, _by_key(items).items(), depth)
        else:
            self._add_parts(name, enumerate(items), depth)

    def _store(self, name: Name, value: Any) -> None:
        if name in self.flat:
            raise ValueError(f"two attributes have the dotted name {name!r}")
        self.flat[name] = value


def _by_key(objects: list[Any]) -> dict[Any, list[Any]]:
    """A list of objects as a list for each of their keys."""
    lists = defaultdict(list)
    for each in filter(None, objects):
        for key, value in each.items():
            lists[key].append(value)
    return lists


def _check_declared(name: Name, kind: str | None, value: Any) -> None:
    if kind == COUNT and not isinstance(value, list) and as_number(value) < 0:
        raise ValueError(f"attribute {name!r} is a count, so cannot be {value!r}")
    if kind == TEXT and isinstance(value, str) and len(value) > LONGEST_TEXT:
        raise ValueError(f"attribute {name!r} is longer than {LONGEST_TEXT:,} characters")


def _are_plain(kinds: Kinds, rows: list[Any]) -> bool:
    try:
        kinds.check_width(max(map(len, rows), default=0))
        if not _check_names(set().union(*rows)):
            return False
        values = list(chain.from_iterable(map(dict.values, rows)))
    except (TypeError, ValueError):
        return False
    texts = filter(str.__instancecheck__, values if kinds.has_text else ())
    return max(map(len, texts), default=0) <= LONGEST_TEXT and _PLAIN.issuperset(map(type, values))


def _check_names(names: Iterable[Any]) -> bool:
    """Returns whether each equals its plain value, as the member of an enum may not."""
    are_plain = True
    for name in names:
        if not (type(name) is str and len(name) < 100 and name.isascii()):
            are_plain &= as_name(name) == name
    return are_plain
