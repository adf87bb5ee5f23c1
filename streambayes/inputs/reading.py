"""How the values of one attribute are read. A model stores this, and every interface obeys it."""

import functools
import math
from dataclasses import dataclass, field, replace
from typing import Any

from streambayes.inputs.kinds import KINDS
from streambayes.inputs.numbers import as_number, plain_number
from streambayes.inputs.values import MISSING, as_category, tidy_category


@dataclass(frozen=True, slots=True)
class Reading:
    """The kind of an attribute, and the way in which its values are written.

    >>> price = Reading("numeric", decimal=",", missing=frozenset({"-999"}))
    >>> price.number("1.250 €"), price.is_missing(-999)
    (1250.0, True)
    """

    kind: str
    decimal: str | None = None
    """The decimal mark, for text such as "1,234" that does not show it. None is the point."""
    missing: frozenset[str] = MISSING
    """What is written where there is no value. Empty text is always missing."""
    cased: bool = False
    """Whether categories that differ only in case are different."""
    verbatim: bool = False
    """For an attribute that release 0.1.0 learned: text is not trimmed, folded or unformatted."""
    never_repeats: bool = field(default=False, compare=False)
    """Whether nearly all the values of a survey differed."""
    missing_numbers: frozenset[float] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}')
        if self.kind not in KINDS:
            raise ValueError(f"{self.kind!r} is not a kind; kinds may be {', '.join(KINDS)}")
        markers, numbers = _parsed(frozenset(self.missing), self.decimal)
        object.__setattr__(self, "missing", markers)
        object.__setattr__(self, "missing_numbers", numbers)

    @property
    def has_own_markers(self) -> bool:
        return self.missing != MISSING

    def as_kind(self, kind: str) -> "Reading":
        return replace(self, kind=kind)

    def is_missing(self, value: Any) -> bool:
        return self.category(value) is None

    def number(self, value: Any) -> float:
        """NaN if `value` is missing or no number."""
        if self.verbatim:
            return plain_number(value)
        number = as_number(value, self.decimal)
        return math.nan if number in self.missing_numbers else number

    def category(self, value: Any) -> str | None:
        """The one spelling of `value` as a category. None if it is missing."""
        if self.verbatim:
            return as_category(value)
        return tidy_category(value, self.missing, self.cased)

    def to_data(self) -> dict[str, Any]:
        """What a model file holds beside the kind."""
        return {
            "decimal": self.decimal,
            "missing": sorted(self.missing) if self.has_own_markers else None,
            "cased": self.cased,
            "verbatim": self.verbatim,
        }

    @classmethod
    def from_data(cls, kind: str, data: dict[str, Any]) -> "Reading":
        return cls(
            kind,
            data.get("decimal"),
            frozenset(data.get("missing", MISSING)),
            bool(data.get("cased")),
            bool(data.get("verbatim")),
        )


@functools.lru_cache(maxsize=64)
def _parsed(
    markers: frozenset[str], decimal: str | None
) -> tuple[frozenset[str], frozenset[float]]:
    """The markers trimmed, and the numbers that any of them spell."""
    numbers = (as_number(marker, decimal) for marker in markers)
    return frozenset(map(str.strip, markers)), frozenset(n for n in numbers if not math.isnan(n))
