"""The latest examples of each reason for a dead letter."""

from collections import defaultdict, deque
from typing import NamedTuple

from consumers.monitoring.text import EXCERPT_BYTES, excerpt, masked

EXAMPLES_PER_REASON = 3
_DETAIL_LETTERS = 300


class Example(NamedTuple):
    time: float
    reason: str
    detail: str
    source: str  # such as "events/0@17"
    excerpt: str


class DeadLetters:
    """A flood of one reason does not push out the examples of another."""

    def __init__(self) -> None:
        self._by_reason: defaultdict[str, deque[tuple[float, str, str, bytes]]] = defaultdict(
            lambda: deque(maxlen=EXAMPLES_PER_REASON)
        )

    def add(self, time: float, reason: str, detail: str, source: str, message: bytes) -> None:
        kept = (time, detail[:_DETAIL_LETTERS], source, message[: EXCERPT_BYTES + 1])
        self._by_reason[reason].append(kept)

    def extend(self, newer: "DeadLetters") -> None:
        for reason, letters in newer._by_reason.items():
            self._by_reason[reason] += letters

    def examples(self) -> list[Example]:
        """The latest first."""
        examples = [
            Example(time, reason, masked(detail), source, excerpt(message))
            for reason, letters in self._by_reason.items()
            for time, detail, source, message in reversed(letters)
        ]
        return sorted(examples, key=lambda example: -example.time)
