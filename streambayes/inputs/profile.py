"""What an attribute's values look like, and so how they are best read.

The same counts and the same verdict serve a model that meets the values one at a time, and a survey
of a sample.
"""

import math
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import islice
from typing import Any

import numpy as np

from streambayes.inputs.kinds import CATEGORICAL, IGNORE, NUMERIC, TEXT
from streambayes.inputs.numbers import as_number, plain_characters, possible_marks
from streambayes.inputs.reading import Reading
from streambayes.inputs.text import is_sentence
from streambayes.inputs.values import MISSING, Name, is_filler, tidy_category

TRIAL = 64  # values, after which a model's reading of an attribute is final
_FEW = 32  # distinct values, up to which numbers mixed with words are categories
_ENOUGH = 16  # values, to tell that they come in order or are all of one sort
_UNIX_TIMES = [(1e9 * unit, 3e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # the years 2001 to 2065
_MONTH = r"[^\W\d]{3,9}\.?"
_DATE = re.compile(
    rf"(?:{_MONTH},? )?"  # the day of the week
    r"(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?([-/])\d\d?\3\d\d"
    r"|\d\d\.\d\d\.\d\d"  # 1.2.10 is more often a version
    rf"|(?:\d\d?[-/ ]{_MONTH}|{_MONTH} \d\d?,)[-/ ](?:\d\d){{1,2}}"
    rf"|\d{{8}}(?=T)|{_MONTH}  ?\d\d?(?= \d\d:))"
    r"(?:,?[T :]\d\d?:?\d\d.{0,30})?"
)
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)s?)|.*[a-z]I[dD]s?")
_TIME_NAME = re.compile(r"(?i:(.*[\W_])?(ts|time|timestamp|epoch)([\W_].*)?)|.*[a-z]Time(stamp)?")
_PADDED = re.compile(r"0[0-9]{2,}")
_ABBREVIATION = re.compile(r"(?!TRUE$|FALSE$|YES$|NO$)[A-Z]{2,5}")
_STORED = (  # in this order in a model file
    *("values", "fillers", "strings", "numbers", "whole", "padded", "lengths", "points", "commas"),
    *("unix_times", "rises", "falls", "last", "dates", "sentences", "abbreviations", "letters"),
    "checksums",
)
_BESIDE_ABBREVIATIONS = MISSING - {"NA"}  # North America, or Namibia


def is_id_name(name: Name) -> bool:
    """Whether `name` is like "id", "card_id" or "cardId"."""
    return isinstance(name, str) and _ID_NAME.fullmatch(name) is not None


def is_unix_time(number: float) -> bool:
    return any(low < number < high for low, high in _UNIX_TIMES)


def quantity(value: Any) -> float:
    """The number that `value` would be in a numeric attribute, if it suggests one; else NaN."""
    if isinstance(value, bool | np.bool_ | Enum):
        return math.nan
    if isinstance(value, int) and abs(value) >= 2**63:
        return math.nan
    if isinstance(value, str) and ("_" in value or (value.isdigit() and len(value) > 19)):
        return math.nan
    return as_number(value)


def is_quantity(value: Any) -> bool:
    return not math.isnan(quantity(value))


def is_plain_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


@dataclass(slots=True)
class Profile:
    """Counts of the values that an attribute has had, other than missing ones."""

    values: int = 0
    fillers: int = 0
    """Words such as "none", which suit numbers as well as categories. They are not in `values`."""
    strings: int = 0
    numbers: int = 0
    whole: int = 0
    padded: int = 0
    """Digits with a leading zero, such as "007"."""
    lengths: set[int] = field(default_factory=set)
    """The lengths of the strings that are numbers."""
    points: int = 0
    commas: int = 0
    """Numbers that show the comma to be their decimal mark."""
    unix_times: int = 0
    rises: int = 0
    falls: int = 0
    last: float = math.nan
    dates: int = 0
    sentences: int = 0
    abbreviations: int = 0
    letters: set[str] = field(default_factory=set)
    """The values that are one letter."""
    checksums: set[int] = field(default_factory=set)
    """One for each distinct value."""

    @classmethod
    def of(cls, values: Iterable[Any]) -> "Profile":
        """The profile of the first of `values`."""
        profile = cls()
        for value in islice(values, TRIAL):
            profile.add(value)
        return profile

    def to_data(self) -> list[Any]:
        counts = (getattr(self, name) for name in _STORED)
        return [sorted(each) if isinstance(each, set) else each for each in counts]

    @classmethod
    def from_data(cls, data: list[Any]) -> "Profile":
        profile = cls()
        for name, stored in zip(_STORED, data, strict=True):
            setattr(profile, name, type(getattr(profile, name))(stored))
        return profile

    def add(self, value: Any) -> None:
        category = tidy_category(value)
        if category is None:
            return
        if is_filler(category):
            self.fillers += 1
            return
        self.values += 1
        self.checksums.add(zlib.crc32(category.encode()))
        if isinstance(value, str):
            self._add_string(plain_characters(value).strip())
        else:
            self._add_number(quantity(value))

    def _add_string(self, text: str) -> None:
        self.strings += 1
        if _DATE.fullmatch(text):
            self.dates += 1
        elif math.isnan(number := quantity(text)):
            self.sentences += is_sentence(text)
            self.abbreviations += _ABBREVIATION.fullmatch(text) is not None
            if len(text) == 1 and text.isalpha():
                self.letters.add(text)
        else:
            self._add_number(number)
            self.lengths.add(len(text))
            self.padded += _PADDED.fullmatch(text) is not None
            marks = possible_marks(text)
            self.points += marks == "."
            self.commas += marks == ","

    def _add_number(self, number: float) -> None:
        if math.isnan(number):
            return
        self.numbers += 1
        self.whole += number.is_integer()
        self.unix_times += is_unix_time(number)
        self.rises += number > self.last
        self.falls += number < self.last
        self.last = number

    @property
    def distinct(self) -> int:
        return len(self.checksums)

    @property
    def is_due(self) -> bool:
        """Whether it is time for a verdict. They come ever more seldom, so as not to waver."""
        return (self.values + self.fillers).bit_count() == 1

    @property
    def is_conclusive(self) -> bool:
        """Whether a trial can end: it is long enough, or its values leave no doubt."""
        if self.values + self.fillers >= TRIAL:
            return True
        if self.fillers or 0 < self.numbers == self.unix_times:
            return False
        if not self.strings:
            return self.values >= (4 if self.whole else 1)
        is_prose = self.sentences > 0.75 * self.values and self.distinct == self.values
        is_plain = not (self.numbers or self.sentences or self.letters)
        return self.values >= _ENOUGH and (is_prose or is_plain)

    @property
    def decimal(self) -> str | None:
        """The decimal mark, if the values are numbers and show it."""
        if self.points == self.commas or self.numbers <= self.values / 2:
            return None
        return "." if self.points > self.commas else ","

    def reading(self, kind: str, given: Reading) -> Reading:
        """`given` as a `kind`, with the format that the values show where it names none."""
        missing = given.missing
        if missing == MISSING and self.abbreviations > self.values / 2:
            missing = _BESIDE_ABBREVIATIONS
        has_both_cases = any(c.islower() and c.upper() in self.letters for c in self.letters)
        return replace(
            given,
            kind=kind,
            decimal=given.decimal or self.decimal,
            missing=missing,
            cased=given.cased or has_both_cases,
        )

    def kind(self, name: Name, so_far: str | None = None) -> str:
        """The kind that suits the values. While more are to come, `so_far` stays if in doubt."""
        if self.dates > 0.9 * self.values:
            return IGNORE
        if self._are_numbers(lenient=so_far == NUMERIC):
            if self._are_codes(name):
                return CATEGORICAL
            return IGNORE if self._are_timestamps(name) else NUMERIC
        enough_sentences = self.values / (4 if so_far == TEXT else 2)
        is_prose = self.sentences > enough_sentences and self.distinct > self.values / 2
        return TEXT if is_prose else CATEGORICAL

    def _are_numbers(self, lenient: bool) -> bool:
        if lenient and self.values - self.numbers < max(2, self.values / 4):
            return True
        varied = self.distinct > min(_FEW, max(7, self.values / 2))
        return self.numbers > self.values * (0.5 if varied else 0.95)

    def _are_codes(self, name: Name) -> bool:
        """Whether the numbers name things, as ids and postcodes do, and measure nothing."""
        if self.whole < self.numbers:
            return False
        enough_padded = 0 if len(self.lengths) == 1 else self.numbers / 4
        return is_id_name(name) or self.padded > enough_padded

    def _are_timestamps(self, name: Name) -> bool:
        """Whether they are Unix times that keep, or nearly keep, to the order of the rows."""
        if self.unix_times < self.numbers:
            return False
        if isinstance(name, str) and _TIME_NAME.fullmatch(name):
            return True
        steps = self.rises + self.falls
        return self.distinct >= _ENOUGH and max(self.rises, self.falls) > 0.9 * steps
