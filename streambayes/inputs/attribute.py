"""One attribute: its categories, and the signs that its first value gave it the wrong kind."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from streambayes.engine.fields import Vector
from streambayes.inputs.kinds import CATEGORICAL, NUMERIC
from streambayes.inputs.values import as_category, is_filler, is_numeric

_TRIAL = 40  # values


@dataclass(slots=True)
class Attribute:
    number: int
    name: Any
    kind: str
    cells: dict[Any, int] = field(default_factory=dict)
    """The cell, which is a row of the table of counts, of each category or word."""
    spellings: dict[Any, int] = field(default_factory=dict)
    """The same cells, under the values as they arrive, to save respelling them."""

    trial: list[int] | None = None
    """While it is numeric only because a string spelt a number: the values and the words since."""

    def cell(self, value: Any) -> int:
        cell = self.spellings.get(value)
        return self.cells.get(as_category(value), -1) if cell is None else cell

    def turns_numeric(self, value: Any) -> bool:
        """Whether the number `value` shows that the first values were only stray text."""
        return is_numeric(value) and _is_stray(self.cells)

    def verdict(self, value: Any) -> str | None:
        """Count a value during the trial. Returns the kind, once that is decided."""
        category, trial = as_category(value), self.trial
        if not trial or category is None or is_filler(category):
            return None
        trial[0] += 1
        trial[1] += isinstance(value, str) and not is_numeric(value)
        if trial[1] >= max(2, trial[0] / 4):
            return CATEGORICAL
        return NUMERIC if trial[0] >= _TRIAL else None

    def is_mostly_words(self, uses: Vector, cell_uses: Vector) -> bool:
        """Whether it was learned more as real categories than as numbers, in merged models."""
        numbers = uses[self.number] - cell_uses[list(self.cells.values())].sum()
        words = [cell for key, cell in self.cells.items() if not is_filler(key)]
        return cell_uses[words].sum() > numbers and not _is_stray(self.cells)


def _is_stray(categories: Collection[str]) -> bool:
    """Whether these are only markers, or many numbers and at most two words."""
    if len(categories) > 32:
        return False
    others = [text for text in categories if not is_filler(text)]
    words = [text for text in others if text not in ("true", "false") and not is_numeric(text)]
    return not others or (len(words) <= 2 and len(others) - len(words) >= 8)
