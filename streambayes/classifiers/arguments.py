"""Checks of a classifier's arguments."""

import difflib
import functools
import inspect
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any


@functools.cache
def argument_names(classifier: Any) -> tuple[str, ...]:
    return tuple(inspect.signature(classifier).parameters)


def check_names(names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            advice = f"did you mean {close[0]}?" if close else f"it takes {', '.join(known)}"
            raise ValueError(f"unknown argument {name}: {advice}")


def one_of(name: str, value: Any, options: tuple[str, ...]) -> int:
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return options.index(value)


def number_in(name: str, value: Any, low: float, high: float, otherwise: str = "") -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be {otherwise}from {low:g} to {high:g}, not {value!r}")
    return float(value)


def whole_number_in(name: str, value: Any, low: float, high: float) -> int:
    if not number_in(name, value, low, high).is_integer():
        raise ValueError(f"{name} must be a whole number, not {value!r}")
    return int(value)
