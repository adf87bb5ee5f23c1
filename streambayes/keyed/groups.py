"""Sorts the rows of a batch by their keys."""

from collections.abc import Collection
from itertools import repeat
from numbers import Integral, Real
from typing import Any

import numpy as np

from streambayes.answers import is_dicts
from streambayes.engine.fields import Vector
from streambayes.errors import BadRows
from streambayes.inputs.lookup import value_named
from streambayes.inputs.values import as_name, is_scalar

_LONG_GROUP = 128  # rows, from which a slice of a frame costs less than its dicts


def as_key(value: Any, name: Any) -> str:
    """One spelling for each key, so that 7, 7.0 and "7" agree."""
    if isinstance(value, Integral | np.bool_):
        return str(int(value))
    if isinstance(value, Real) and float(value).is_integer():
        return str(int(float(value)))
    is_missing = value is None or type(value).__name__ == "NAType" or not is_scalar(type(value))
    if is_missing or value != value or value == "":
        raise ValueError(f"the row needs a string or a number in {name!r}, to choose its model")
    return str(as_name(value if isinstance(value, str) else str(value)))


class Groups:
    """Group `g` is the rows `order[bounds[g] : bounds[g + 1]]`, and has the key `keys[g]`."""

    def __init__(self, X: Any, name: Any) -> None:
        self.dicts: list[Any] | None = None  # the rows, in `order`
        if is_dicts(X):
            self._sort(_values_of_dicts(X, name), name)
        else:
            import narwhals as nw

            self._frame = nw.from_native(X, eager_only=True, pass_through=True)
            if not isinstance(self._frame, nw.DataFrame) or name not in self._frame.columns:
                raise ValueError(f"X must be a list of dicts, or a frame with the column {name!r}")
            self._sort(self._frame.get_column(name).to_list(), name)
            if len(self.order) >= _LONG_GROUP * len(self.keys):
                return
            categories = nw.selectors.by_dtype(nw.Categorical, nw.Enum).cast(nw.String)
            X = self._frame.with_columns(categories).rows(named=True)
        self.dicts = list(map(X.__getitem__, self.order.tolist()))

    def _sort(self, values: list[Any], name: Any) -> None:
        try:
            distinct = dict.fromkeys(values)
            is_plain = _are_plain(distinct)
            keys = list(distinct) if is_plain else [as_key(each, name) for each in distinct]
        except (TypeError, ValueError):
            raise BadRows(_faults(values, name)) from None
        self.keys = list(dict.fromkeys(keys))
        numbers = dict(zip(self.keys, range(len(self.keys)), strict=True))
        group_of = dict(zip(distinct, map(numbers.get, keys), strict=True))
        smallest = np.min_scalar_type(len(self.keys))  # which sorts by radix
        groups = np.fromiter(map(group_of.get, values), smallest, len(values))
        self.order: Vector = np.argsort(groups, kind="stable")
        self.bounds: list[int] = [0, *np.cumsum(np.bincount(groups)).tolist()]

    def span(self, group: int) -> slice:
        return slice(self.bounds[group], self.bounds[group + 1])

    def rows(self, group: int) -> Any:
        if self.dicts is None:
            return self._frame[self.order[self.span(group)]].to_native()
        return self.dicts[self.span(group)]


def _are_plain(values: Collection[Any]) -> bool:
    """Whether each value is its own key."""
    if set(map(type, values)) != {str} or "" in values:
        return False
    return max(map(len, values)) < 100 and "".join(values).isascii()


def _values_of_dicts(X: Any, name: Any) -> list[Any]:
    try:
        values = list(map(dict.get, X, repeat(name)))
    except TypeError:  # another kind of mapping, or no row at all
        values = [None]
    return values if None not in values else [value_named(x, name) for x in X]


def _faults(values: list[Any], name: Any) -> dict[int, str]:
    faults = {}
    for row, value in enumerate(values):
        try:
            as_key(value, name)
        except ValueError as error:
            faults[row] = str(error)
    return faults
