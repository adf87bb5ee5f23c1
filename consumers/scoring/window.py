"""The latest scored rows, reaching back far enough to hold a rare class."""

from collections import Counter
from typing import Any

from consumers.scoring.confusion import OTHERS
from consumers.scoring.tally import FEWEST_ROWS, Tally

ROWS = 1000
RARE_ROWS = 100
MOST_ROWS = 1_000_000
RARE_SHARE = 0.3  # of an even share: under 15% of two classes, or under 3% of ten
_BLOCKS = 10


def rare_classes(support: Counter[Any]) -> list[Any]:
    """The classes that are far rarer than the average one, the rarest first."""
    classes = [label for label, rows in support.items() if rows >= FEWEST_ROWS]
    limit = RARE_SHARE * support.total() / max(len(classes), 1)
    at_most = {label: support[label] + 2 * support[label] ** 0.5 for label in classes}  # by chance
    rare = [label for label in classes if at_most[label] < limit and label is not OTHERS]
    return sorted(rare, key=support.__getitem__)


class Window:
    """At least the last 1,000 rows, and the last 100 of the rarest class, within a million rows.

    It holds a few dozen tallies at most, so it moves in steps of about a tenth of its length.
    """

    def __init__(self) -> None:
        self.blocks: list[Tally] = []  # the oldest first
        self._sum: Tally | None = None

    @property
    def tally(self) -> Tally:
        if self._sum is None:
            self._sum = sum(self.blocks, Tally())
        return self._sum

    def add(self, tally: Tally, rare_class: Any = None) -> None:
        """`rare_class` is the class of which to hold enough, if there is one."""
        if not tally.rows:
            return
        self._sum = None
        blocks = self.blocks
        if blocks and _fullness(blocks[-1], rare_class) < 1 / _BLOCKS:
            blocks[-1] += tally
        else:
            blocks.append(tally)
        rows = rare_rows = 0
        for first in reversed(range(len(blocks))):
            rows += blocks[first].rows
            rare_rows += _rare_rows(blocks[first], rare_class)
            if rows >= MOST_ROWS or (rows >= ROWS and rare_rows >= RARE_ROWS):
                del blocks[:first]
                break
        if len(blocks) > 3 * _BLOCKS:  # they were filled before this class was known to be rare
            blocks[:2] = [blocks[0] + blocks[1]]

    def keep_classes(self, kept: set[Any]) -> None:
        """Pool all other labels."""
        self.blocks = [block.pooled(kept) for block in self.blocks]
        self._sum = None


def _rare_rows(block: Tally, rare_class: Any) -> int:
    if rare_class is None:
        return RARE_ROWS
    return round(sum(count for (true, _), count in block.confusion.items() if true == rare_class))


def _fullness(block: Tally, rare_class: Any) -> float:
    """The share of a whole window that this block makes up."""
    needed = min(block.rows / ROWS, _rare_rows(block, rare_class) / RARE_ROWS)
    return max(needed, block.rows / MOST_ROWS)
