"""Decides from a sample of each column what it holds, and so how it is read."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import compress, pairwise
from typing import NamedTuple

from consumers.errors import UserError
from consumers.files import sql
from consumers.files.settings import ReadSettings
from consumers.files.source import Field

_PLAIN = re.compile(r"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf(inity)?)", re.I)
_GROUPED = {mark: re.compile(pattern) for mark, pattern in sql.GROUPED.items()}
_GROUPING = {",": _GROUPED["."], ".": _GROUPED[","]}  # by the mark between thousands
_POINT = re.compile(f"(?i:{_PLAIN.pattern})|{sql.GROUPED['.']}")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?")
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}|\d\d?([-/])\d\d?\4\d\d"
    r"|\d\d\.\d\d\.\d\d"  # 1.2.10 is more often a version
    r"|(\d\d?[- ][^\W\d]{3,9}|[^\W\d]{3,9} \d\d?,)[- ](\d\d){1,2})(,?[T ]\d\d?:\d\d.*)?"
)
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|(row.?)?index|__index_level_\d+__)|.*[a-z]I[dD]")
_PADDED = re.compile(r"0[0-9]+")
_NEEDLESS_ZERO = r"^(-?[0-9]+)\.0$"
_ENOUGH = 20  # values, before a column may be called an id
_LONG = 200  # rising whole numbers, among which an attribute would have a tie
_FEW = 32  # distinct values, up to which numbers mixed with words are categories
_EPOCH = 1e9
_UNITS = (1, 1e3, 1e6, 1e9)  # of Unix times, in a second
FIRST_ROWS = 20  # are all in the sample


class Attribute(NamedTuple):
    name: str
    cell: str
    reader: str  # SQL that makes the value out of `sql.CELL`
    kind: str | None = None  # set where the model should not go by the values alone
    parsed: bool = False  # from text, so that NaN marks a cell that is no number


class Column:
    """A field and its sampled values, in file order, without the missing ones."""

    def __init__(self, field: Field, values: list[str]) -> None:
        self.field, self.values, self.counts = field, values, Counter(values)

    def share(self, test: Callable[[str], object]) -> float:
        passed = compress(self.counts.values(), map(test, self.counts))
        return sum(passed) / max(len(self.values), 1)

    @cached_property
    def numeric_share(self) -> dict[str, float]:
        """The share of values that are numbers, under each decimal mark."""
        return {
            ".": self.share(_POINT.fullmatch),
            ",": self.share(_GROUPED[","].fullmatch),
        }

    @property
    def shown_mark(self) -> str | None:
        """The decimal mark, if the values are numbers and show it."""
        point, comma = self.numeric_share.values()
        if point == comma or max(point, comma) <= 0.5:
            return None
        return "." if point > comma else ","

    @property
    def is_numeric(self) -> bool:
        return max(self.numeric_share.values()) > (0.5 if len(self.counts) > _FEW else 0.95)

    @property
    def is_code(self) -> bool:
        """Whether the values are digits of one length, some with a leading 0, as postcodes are."""
        lengths = set(map(len, filter(str.isdigit, self.counts)))
        padded = any(map(_PADDED.fullmatch, self.counts))
        return padded and len(lengths) == 1 and self.share(str.isdigit) > 0.95 and max(lengths) > 4

    @property
    def is_prose(self) -> bool:
        varied = len(self.counts) > len(self.values) / 2 and len(self.values) >= _ENOUGH
        return varied and self.share(lambda value: value.count(" ") >= 3 or _is_cjk(value)) > 0.5

    def why_useless(self) -> str | None:
        """Why the column only tells rows apart, if it does."""
        if self.share(_DATE.fullmatch) > 0.9:
            return "holds dates"
        if len(self.values) < _ENOUGH:
            return None
        unique = len(self.counts) > 0.98 * len(self.values)
        if unique and _ID_NAME.fullmatch(self.field.name):
            return "looks like an id (--id names rows by it)"
        if self.is_code or not self.is_numeric:
            if unique and not self.is_prose:
                return f"has text that never repeats, such as {self.values[0][:30]!r}"
            return None
        numbers = list(map(float, filter(_PLAIN.fullmatch, self.values)))
        rising, distinct = sorted(numbers), len(set(numbers))
        if distinct >= _ENOUGH and numbers in (rising, rising[::-1]):
            if distinct == len(numbers) and _is_counter(numbers):
                return "counts the rows"
            if any(rising[0] / unit > _EPOCH and rising[-1] / unit < 3 * _EPOCH for unit in _UNITS):
                return "looks like a timestamp"
        return None


def _is_counter(numbers: list[float]) -> bool:
    """Whether distinct numbers in order are serial, and not an attribute that sorts the file."""
    steps = Counter(right - left for left, right in pairwise(numbers[:FIRST_ROWS]))
    steady = max(steps.values()) > FIRST_ROWS / 2
    long_rise = len(numbers) >= _LONG and numbers[0] < numbers[-1]
    return (steady or long_rise) and all(number.is_integer() for number in numbers)


def _is_cjk(value: str) -> bool:
    """Whether the value is a sentence in a script that is written without spaces."""
    return len(value) > 8 and sum("\u2e80" <= letter <= "\u9fff" for letter in value) > 6


def file_mark(columns: Iterable[Column]) -> str | None:
    """The decimal mark of the whole file, if its columns agree on one."""
    marks = {column.shown_mark for column in columns} - {None}
    return marks.pop() if len(marks) == 1 else None


def plan(
    column: Column, kind: str | None, mark: str | None, doubtful: str, read: ReadSettings
) -> Attribute:
    """How to read a column as `kind`, or as its values suggest.

    `mark` is the file's decimal mark. Without one, `doubtful` marks may also group thousands.
    """
    name, cell, type_, _ = column.field
    spelt = f"{cell}::VARCHAR"
    if kind in ("numeric", "count") or (kind is None and column.is_numeric and not column.is_code):
        if column.share(_ISO_DATE.fullmatch) > 0.5:
            return Attribute(name, spelt, sql.seconds(sql.CELL, read), kind, parsed=True)
        if type_ not in (None, "varchar", "enum"):
            return Attribute(name, f"TRY_CAST({cell} AS DOUBLE)", sql.CELL, kind)
        decimal = read.decimal or column.shown_mark or mark or _unshown_mark(column, doubtful)
        return Attribute(name, spelt, sql.number(sql.CELL, decimal, read), kind, parsed=True)
    text = sql.text(sql.CELL, read)
    if kind is None and column.is_prose:
        kind = "text"
    elif kind is None and column.numeric_share["."]:
        kind = "categorical"
    if column.share(lambda value: value.lower() in ("true", "false")) > 0.5:
        text = f"lower({text})"
    if column.share(re.compile(_NEEDLESS_ZERO).match):  # 5.0 is the category 5, as in the library
        text = rf"regexp_replace({text}, '{_NEEDLESS_ZERO}', '\1')"
    return Attribute(name, spelt, text, kind)


def _unshown_mark(column: Column, doubtful: str) -> str:
    for value in column.counts:
        if any(mark in value and _GROUPING[mark].fullmatch(value) for mark in doubtful):
            raise UserError(
                f"{value!r} in column {column.field.name!r} can be read in two ways. Pass "
                "--read decimal=, if the file's decimal mark is the comma, or else --read decimal=."
            )
    return "."
