"""A table of losses, in which an attribute of the row may stand for a number."""

import math
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs.values import as_category

_DIGITS = re.compile(r"\d+")


class Prices(NamedTuple):
    """The losses for given true classes and options."""

    constant: Vector
    """(classes, options); 0 where an attribute holds the loss."""
    variable: list[tuple[int, int, str]]
    """For each of those: the class, the option, and the attribute's name."""


class Losses:
    """`loss[true][decided]`, checked. Classes are matched by their spelling."""

    def __init__(self, loss: Any) -> None:
        if not (isinstance(loss, Mapping) and all(isinstance(r, Mapping) for r in loss.values())):
            raise ValueError('loss must be like {"fraud": {"ok": 50}}: loss[true][decided]')
        self.classes = {spelt(true): true for true in loss}
        self.decisions = {spelt(decided): decided for row in loss.values() for decided in row}
        self._entries: dict[tuple[Any, Any], float | str] = {}
        for true, row in loss.items():
            for decided, entry in row.items():
                self._entries[spelt(true), spelt(decided)] = _checked(entry, true, decided)
        self.attributes = sorted({e for e in self._entries.values() if isinstance(e, str)})
        constants = (e for e in self._entries.values() if not isinstance(e, str))
        self.largest = max([1.0, *constants])

    def entry(self, true: Any, decided: Any) -> float | str:
        """The loss, or the name of the attribute that holds it."""
        pair = (spelt(true), spelt(decided))
        return self._entries.get(pair, float(pair[0] != pair[1]))

    def options(self, classes: Sequence[Any]) -> list[Any]:
        """The classes, and then the other decisions that have a price."""
        spellings = set(map(spelt, classes))
        return [*classes, *(d for key, d in self.decisions.items() if key not in spellings)]

    def prices(self, classes: Sequence[Any], options: Sequence[Any]) -> Prices:
        rows = {true: i for i, true in enumerate(classes)}
        constant = np.ones((len(classes), len(options)))
        variable = []
        for j, decided in enumerate(options):
            if decided in rows:
                constant[rows[decided], j] = 0
            for i, true in enumerate(classes if spelt(decided) in self.decisions else ()):
                entry = self.entry(true, decided)
                if isinstance(entry, str):
                    variable.append((i, j, entry))
                constant[i, j] = 0 if isinstance(entry, str) else entry
        return Prices(constant, variable)

    def strangers(self, classes: Sequence[Any]) -> list[Any]:
        """The names that are no class, other than decisions that have a price for every class."""
        spellings = set(map(spelt, classes))
        partly_priced = {
            key: decided
            for key, decided in self.decisions.items()
            if any((true, key) not in self._entries for true in spellings)
        }
        return [n for key, n in (partly_priced | self.classes).items() if key not in spellings]


def slip_for(name: Any, classes: Sequence[Any]) -> Any:
    """The class of which `name` looks like a misspelling, else None. "tier 1" is not "tier 2"."""
    labels = {label.casefold(): label for label in classes if isinstance(label, str)}
    text = str(name).casefold()
    for close in get_close_matches(text, labels, cutoff=0.75):
        if _DIGITS.findall(close) == _DIGITS.findall(text):
            return labels[close]
    return None


def spelt(label: Any) -> Any:
    return as_category(label) or label


def _checked(entry: Any, true: Any, decided: Any) -> float | str:
    if isinstance(entry, Real) and math.isfinite(entry):
        return float(entry)
    if isinstance(entry, str) and entry:
        return entry
    raise ValueError(
        f"loss[{true!r}][{decided!r}] must be a number or the name of an attribute, not {entry!r}"
    )
