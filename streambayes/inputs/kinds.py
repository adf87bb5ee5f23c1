"""The kinds of attribute, and the check that a row passes before any state changes."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from streambayes.errors import BadRows
from streambayes.inputs.values import Name, as_name, as_number, is_scalar

NUMERIC, CATEGORICAL, TEXT, COUNT, IGNORE = KINDS = (
    "numeric",
    "categorical",
    "text",
    "count",
    "ignore",
)
KindsArgument = str | Mapping[Any, str] | None

MOST_ATTRIBUTES_IN_ROW = 5000
MOST_COUNTS_IN_ROW = 1_000_000
LONGEST_TEXT = 1_000_000
_PLAIN = frozenset({float, int, str, bool, type(None)})


class Kinds:
    """The kinds that the user declared: one for all attributes, or one for each name."""

    def __init__(self, kinds: KindsArgument) -> None:
        if not isinstance(kinds, str | Mapping | None):
            raise ValueError(f"kinds must be a kind or a dict from name to kind, not {kinds!r}")
        self.default = kinds if isinstance(kinds, str) else None
        given = kinds if isinstance(kinds, Mapping) else {}
        self.named = {as_name(name): kind for name, kind in given.items()}
        used = [kinds] if isinstance(kinds, str) else list(given.values())
        for kind in used:
            if kind not in KINDS:
                raise ValueError(f"{kind!r} is not a kind; kinds may be {', '.join(KINDS)}")
        self.has_counts = COUNT in used
        self.has_words = self.has_counts or TEXT in used
        self.widest = MOST_COUNTS_IN_ROW if self.default == COUNT else MOST_ATTRIBUTES_IN_ROW

    def of(self, name: Name) -> str | None:
        return self.named.get(name, self.default)

    def check_width(self, width: int) -> None:
        if width > self.widest:
            raise ValueError(
                f"the row has {width:,} attributes, and the limit is {self.widest:,}; "
                'if they are counts, pass kinds="count"'
            )

    def check_value(self, name: Name, value: Any) -> None:
        kind = self.of(name)
        if type(value) not in _PLAIN and kind != IGNORE and not is_scalar(type(value)):
            raise ValueError(
                f"attribute {name!r} holds a {type(value).__name__}, "
                "but a value must be a number, a string, a boolean or None"
            )
        if kind == COUNT and as_number(value) < 0:
            raise ValueError(f"attribute {name!r} is a count, so cannot be {value!r}")
        if kind == TEXT and isinstance(value, str) and len(value) > LONGEST_TEXT:
            raise ValueError(f"attribute {name!r} is longer than {LONGEST_TEXT:,} characters")

    def check_row(self, x: Any) -> None:
        if type(x) is not dict and not isinstance(x, Mapping):
            raise ValueError(f"a row must be a dict of attributes, not a {type(x).__name__}")
        self.check_width(len(x))
        _check_names(x)
        if self.has_words or not _PLAIN.issuperset(map(type, x.values())):
            for name, value in x.items():
                if type(value) is not int or value < 0:
                    self.check_value(name, value)

    def check_rows(self, rows: list[Any]) -> None:
        """Raise `BadRows` for every row that `check_row` refuses."""
        if not self.has_counts and self._all_plain(rows):
            return
        reasons = {}
        for number, x in enumerate(rows):
            try:
                self.check_row(x)
            except ValueError as error:
                reasons[number] = str(error)
        if reasons:
            raise BadRows(reasons)

    def _all_plain(self, rows: list[Any]) -> bool:
        try:
            self.check_width(max(map(len, rows), default=0))
            _check_names(set().union(*rows))
            values = list(chain.from_iterable(map(dict.values, rows)))
            texts = filter(str.__instancecheck__, values if self.has_words else ())
            longest = max(map(len, texts), default=0)
            return longest <= LONGEST_TEXT and _PLAIN.issuperset(map(type, values))
        except (TypeError, ValueError):
            return False


def _check_names(names: Iterable[Any]) -> None:
    for name in names:
        if not (type(name) is str and len(name) < 100 and name.isascii()):
            as_name(name)
