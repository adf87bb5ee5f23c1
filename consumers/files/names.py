"""Column names, which match in any letter case."""

from collections import Counter, defaultdict
from collections.abc import Collection
from unicodedata import normalize

from consumers.errors import UserError
from consumers.files.notes import listing

MAX_COLUMNS = 5_003  # the library's attributes, an id, a time and a label


def folded(name: str) -> str:
    return normalize("NFC", name).strip().casefold()


def check_names(names: Collection[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise UserError(
            f"it has {len(names):,} columns or more, and a model takes at most 5,000 attributes"
        )
    for name, count in Counter(iter(names)).items():
        if count > 1:
            raise UserError(f"{count} columns are named {name!r}; rename them")


class ColumnNames:
    """Finds the column that a user or a model means."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names
        self._by_folded: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._by_folded[folded(name)].append(name)

    def find(self, name: str) -> str | None:
        alike = self._by_folded.get(folded(name), [])
        if name in alike:
            return name
        return alike[0] if len(alike) == 1 else None

    def require(self, name: str, option: str) -> str:
        """The column that `option` names."""
        found = self.find(name)
        if found is None:
            names = listing(self._names, 100)
            raise UserError(f"{option}: there is no column {name!r}. The columns are {names}")
        return found
