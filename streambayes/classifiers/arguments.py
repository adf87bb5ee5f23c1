"""Checks of a classifier's arguments."""

from numbers import Real
from typing import Any


def one_of(name: str, value: Any, options: tuple[str, ...]) -> int:
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return options.index(value)


def number_in(name: str, value: Any, low: float, high: float, otherwise: str = "") -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be {otherwise}from {low:g} to {high:g}, not {value!r}")
    return float(value)
