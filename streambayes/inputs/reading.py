"""How the values of one attribute are read. A model stores this, and every interface obeys it."""

import math
from dataclasses import dataclass, field
from typing import Any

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
    verbatim: bool = False
    """For an attribute that release 0.1.0 learned: text is not trimmed, folded or unformatted."""
    never_repeats: bool = field(default=False, compare=False)
    """Whether nearly all the values of a survey differed."""
    missing_numbers: frozenset[float] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}')
        numbers: frozenset[float] = frozenset()
        if self.missing is not MISSING:
            object.__setattr__(self, "missing", frozenset(map(str.strip, self.missing)))
            spelt = (as_number(marker, self.decimal) for marker in self.missing)
            numbers = frozenset(number for number in spelt if not math.isnan(number))
        object.__setattr__(self, "missing_numbers", numbers)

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
        return as_category(value) if self.verbatim else tidy_category(value, self.missing)
