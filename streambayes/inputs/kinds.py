"""The kinds of attribute, and those that the user declared."""

from collections.abc import Mapping
from typing import Any

from streambayes.inputs.values import Name, as_name

NUMERIC = "numeric"
CATEGORICAL = "categorical"
TEXT = "text"
BAG = "bag"
COUNT = "count"
IGNORE = "ignore"
KINDS = (NUMERIC, CATEGORICAL, TEXT, BAG, COUNT, IGNORE)
KindsArgument = str | Mapping[Any, str] | None

MOST_ATTRIBUTES_IN_ROW = 5000
MOST_COUNTS_IN_ROW = 1_000_000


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
        self.has_text = TEXT in used
        self.widest = MOST_COUNTS_IN_ROW if self.default == COUNT else MOST_ATTRIBUTES_IN_ROW

    def of(self, name: Name) -> str | None:
        """The kind of `name`, or else of the nearest object or list that it is part of."""
        while self.named and name not in self.named and isinstance(name, str) and "." in name:
            name = name.rpartition(".")[0]
        return self.named.get(name, self.default)

    def check_width(self, width: int) -> None:
        if width > self.widest:
            raise ValueError(
                f"the row has {width:,} attributes, and the limit is {self.widest:,}; "
                'if they are counts, pass kinds="count"'
            )
