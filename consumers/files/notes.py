"""What a command tells the user about the choices it made."""

import sys
from collections.abc import Iterable


class Notes(list[str]):
    """The notes so far, in order. Each is shown once, on standard error."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def add(self, text: str) -> None:
        if text not in self._shown:
            self._shown.add(text)
            self.append(text)
            print(text, file=sys.stderr)


def listing(names: Iterable[object], most: int = 10) -> str:
    quoted = list(map(repr, names))
    return ", ".join(quoted[:most]) + ", ..." * (len(quoted) > most)
