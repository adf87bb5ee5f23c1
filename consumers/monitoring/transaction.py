"""What a worker has reported since its last commit."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from consumers.monitoring.dead_letters import DeadLetters
from consumers.monitoring.receipts import SERVED
from consumers.monitoring.totals import Totals
from consumers.scoring import Label, Outcomes, Tally
from consumers.scoring.outcomes import NONE
from consumers.scoring.window import ROWS

if TYPE_CHECKING:
    import streambayes as sb

Rows = Sequence[Mapping[str, Any]]


class Transaction:
    """Outcomes are gathered and then summed up together, since a tally has a fixed cost."""

    def __init__(self) -> None:
        self.totals = Totals()
        self.tallies: defaultdict[str, list[Tally]] = defaultdict(list)  # by model, in order
        self.served: list[Outcomes] = []  # the served model's labelled rows
        self.delays: list[np.ndarray] = []
        self.labels_read = 0
        self.labels_met = 0
        self.labels_waiting = 0
        self.dead_letters = DeadLetters()
        self.refused: Counter[str] = Counter()  # dead letters by the topic that they came from
        self.tenants: list[Any] = []  # of each event
        self.labelled_tenants: list[Any] = []  # of each row of `served`
        self._outcomes: defaultdict[str, list[Outcomes]] = defaultdict(list)
        self._rows: list[Mapping[str, Any]] = []

    def add(self, rows: Rows, outcomes: Mapping[str, Outcomes]) -> Rows:
        """Keep the outcomes that have a label. Returns their rows."""
        has_label = outcomes[SERVED].true != NONE
        if not has_label.all():
            rows = [rows[position] for position in np.flatnonzero(has_label).tolist()]
        if rows:
            self._rows += rows
            for name, each in outcomes.items():
                self._outcomes[name].append(each.where(has_label))
        return rows

    def sum_up(self, labels: Sequence[Label], risk: sb.MinimumRisk | None) -> None:
        """Bring `totals`, `tallies` and `served` up to date. Codes index `labels`."""
        for name, parts in self._outcomes.items():
            outcomes = Outcomes.join(parts)
            tallies = []
            # The latest rows are tallied apart, so that a long backlog does not blur the window.
            for rows in (slice(-ROWS), slice(-ROWS, None)):
                part = outcomes.take(rows)
                losses = partial(risk.losses, self._rows[rows]) if risk and name == SERVED else None
                if len(part.true):
                    tallies.append(Tally.of(part, labels, losses))
            self.tallies[name] += tallies
            if name == SERVED:
                self._count(outcomes, labels, sum(tallies[1:], tallies[0]))
        self._outcomes.clear()
        self._rows = []

    def _count(self, outcomes: Outcomes, labels: Sequence[Label], tally: Tally) -> None:
        self.served.append(outcomes)
        weights = np.bincount(outcomes.true, outcomes.weight)
        self.totals += Totals(
            labels=len(outcomes.true),
            classes={labels[code]: weights.item(code) for code in np.flatnonzero(weights).tolist()},
            tally=replace(tally, rankings={}),  # too large to store with every commit
        )
