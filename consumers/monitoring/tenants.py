"""The busiest and the worst-served keys of a model for each key."""

import heapq
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

from consumers.monitoring.text import short_name
from consumers.scoring import Outcomes
from consumers.scoring.confusion import ratio
from consumers.scoring.outcomes import NONE

SHOWN = 10
FEWEST_LABELS = 20  # for a tenant to count among the worst
MOST_TENANTS = 20_000
HALF_LIFE_SECONDS = 600


class Tenant(NamedTuple):
    name: str
    events: float
    scored: float
    correct: float

    @property
    def accuracy(self) -> float | None:
        return ratio(self.correct, self.scored)


def busiest(tenants: Sequence[Tenant]) -> list[Tenant]:
    return heapq.nlargest(SHOWN, tenants, key=lambda tenant: tenant.events)


def worst(tenants: Sequence[Tenant]) -> list[Tenant]:
    scored = [tenant for tenant in tenants if tenant.scored >= FEWEST_LABELS]
    return heapq.nsmallest(SHOWN, scored, key=lambda tenant: tenant.correct / tenant.scored)


class Tenants:
    """Counts by key. They halve every ten minutes, and the quietest keys are dropped."""

    def __init__(self, now: float) -> None:
        self._events: Counter[Any] = Counter()
        self._scored: Counter[Any] = Counter()
        self._correct: Counter[Any] = Counter()
        self._halved_at = now

    def add(self, keys: list[Any], labelled_keys: list[Any], rows: Outcomes | None) -> None:
        self._events.update(keys)
        if rows is not None:
            self._scored.update(compress(labelled_keys, (rows.predicted != NONE).tolist()))
            self._correct.update(compress(labelled_keys, (rows.predicted == rows.true).tolist()))

    def notable(self, now: float) -> list[Tenant]:
        """The busiest and the worst. This also ages the counts."""
        crowded = max(len(self._events), len(self._scored)) > MOST_TENANTS
        if crowded or now - self._halved_at > HALF_LIFE_SECONDS:
            self._halved_at = now
            self._events = _halved(self._events)
            self._scored = _halved(self._scored)
            self._correct = _halved(self._correct)
        keys = {key for key, _ in self._events.most_common(SHOWN)}
        scored = [key for key, labels in self._scored.items() if labels >= FEWEST_LABELS]
        keys.update(
            heapq.nsmallest(SHOWN, scored, key=lambda k: self._correct[k] / self._scored[k])
        )
        return [
            Tenant(short_name(key), self._events[key], self._scored[key], self._correct[key])
            for key in keys - {None}
        ]


def _halved(counts: Counter[Any]) -> Any:
    return Counter({key: count / 2 for key, count in counts.items() if count > 1})
