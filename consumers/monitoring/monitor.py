"""The calls through which a worker reports its work."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from consumers.monitoring.figures import RECENT_DEAD_LETTERS, DeadLetter, Figures
from consumers.monitoring.receipts import Receipts
from consumers.monitoring.rivals import Rivals
from consumers.monitoring.totals import Totals
from consumers.scoring import Label, Outcomes, Tally
from consumers.scoring.outcomes import NONE

if TYPE_CHECKING:
    import streambayes as sb

Rows = Sequence[Mapping[str, Any]]


class Monitor:
    """Collects a worker's figures. One thread reports; any thread may read `figures`.

    What `predicted`, `labelled`, `dead_letter` and `dropped` report is held back until
    `committed`, and forgotten on `aborted`. The other calls take effect at once.
    """

    def __init__(
        self,
        challengers: Sequence[str] = (),
        clock: Callable[[], float] = time.time,
    ) -> None:
        names = list(challengers)
        self.figures = Figures(names, clock)
        self._codebook = self.figures.codebook
        self._rivals = Rivals(self._codebook, names)
        self._receipts = Receipts(self._codebook, names)
        self._begin()

    def serving(
        self, model: sb.BayesClassifier, risk: sb.MinimumRisk | None = None, version: int = 1
    ) -> None:
        """The model that now answers, and its decision rule. Call it after every swap."""
        # A receipt from another worker may name any class or decision.
        loss = (risk and risk.loss) or {}
        self._codebook.encode([*model.classes, *(name for row in loss.values() for name in row)])
        self.figures.model_name = type(model).__name__
        self.figures.model_version = version
        self.figures.read_weights = lambda: model.weights
        self.figures.risk = risk

    def challenger_labels(self, labels: Mapping[str, float]) -> None:
        """How many of the group's labels each challenger has learned."""
        self.figures.challenger_labels = dict(labels)

    def predicted(
        self,
        rows: Rows,
        labels: Sequence[Label | None],
        answers: sb.Answers,
        decisions: sb.Decisions | None = None,
        *,
        challengers: Mapping[str, sb.Answers] | None = None,
        receipts: bool = False,
    ) -> list[bytes]:
        """A batch of events was answered. Rows that came with their label are scored now.

        With `receipts`, returns one for every row. Store it with the pending event and hand it to
        `labelled`, on any worker. It is 28 bytes, plus 8 a class (at most 96) and 4 a challenger.
        """
        self._staged.events += len(rows)
        self.figures.shift.sample(rows)
        if not rows or (not receipts and labels[0] is None and labels.count(None) == len(rows)):
            return []
        true = self._codebook.encode(labels)
        guesses = self._rivals.process(true, challengers or {})
        outcomes = Outcomes.of(self._codebook, true, answers, decisions, guesses)
        has_label = true != NONE
        if has_label.all():
            self._outcomes.append(outcomes)
        elif has_label.any():
            self._outcomes.append(outcomes.take(has_label))
        return self._receipts.write(outcomes, answers) if receipts else []

    def labelled(
        self,
        rows: Rows,
        labels: Sequence[Label],
        receipts: Sequence[bytes],
        delays: Sequence[float] | np.ndarray = (),
    ) -> None:
        """Late labels were joined to their events. `delays` are seconds from event to label."""
        if not rows:
            return
        true = self._codebook.encode(labels)
        self._rivals.learn(true)
        self._outcomes.append(self._receipts.read(receipts, true))
        self._delays.append(np.asarray(delays, float))

    def dead_letter(self, reason: str, detail: str, source: str = "", value: bytes = b"") -> None:
        """`reason` is a fixed code such as "bad_json"; `source` reads like "events/0@17"."""
        counts = self._staged.dead_letters
        counts[reason] = counts.get(reason, 0) + 1
        self._letters.append(DeadLetter(self.figures.clock(), reason, detail[:300], source))

    def dropped(self, reason: str, count: int = 1) -> None:
        """Pending events or labels were given up. `reason` is a fixed code such as "expired"."""
        self._staged.dropped[reason] = self._staged.dropped.get(reason, 0) + count

    def committed(self, timestamps: Sequence[float] | np.ndarray = ()) -> None:
        """The transaction committed.

        `timestamps` are the Kafka timestamps (in ms) of its events, or of an even sample of them.
        """
        self._tally()
        stamps = np.asarray(timestamps, float)
        self.figures.record(
            self._staged,
            self._outcomes,
            self._letters,
            latencies=self.figures.clock() - stamps[stamps > 0] / 1000,
            delays=np.concatenate([np.zeros(0), *self._delays]),
        )
        self._rivals.commit()
        self._begin()

    def aborted(self) -> None:
        """The transaction aborted, and its messages will be read again."""
        self._rivals.abort()
        self._begin()

    def heartbeat(self) -> None:
        """Call it on every turn of the loop, also when idle or restoring. It is cheap."""
        self.figures.beat()

    def ready(self, ready: bool = True) -> None:
        """Whether state is restored and the worker is serving."""
        self.figures.ready = ready

    def lag(self, messages: Mapping[tuple[str, int], int]) -> None:
        """Unread messages by (topic, partition), for exactly the partitions that are owned."""
        self.figures.lag = dict(messages)

    def pending(self, events: int, labels: int = 0) -> None:
        """How many events wait for their label."""
        self.figures.pending = events

    def dump_totals(self) -> bytes:
        """The totals to store in the open transaction: those restored, plus everything since."""
        self._tally()
        return (self.figures.stored + self._staged).to_bytes()

    def restore_totals(self, stored: Iterable[bytes]) -> None:
        """Go on from the sum of these totals: the ones that the next `dump_totals` supersedes.

        Prometheus counters are left alone. They count what this process committed.
        """
        self.figures.stored = Totals.from_bytes(stored)

    def peer_totals(self, stored: Iterable[bytes]) -> None:
        """The latest totals of every other shard, so that the dashboard can show the group's."""
        self.figures.peers = list(stored)

    def _tally(self) -> None:
        if len(self._outcomes) > self._tallied:
            new = Outcomes.join(self._outcomes[self._tallied :])
            self._staged.tally += Tally.of(new, self._codebook.labels, self.figures.cost)
            self._outcomes[self._tallied :] = [new]
            self._tallied += 1

    def _begin(self) -> None:
        self._staged = Totals()
        self._outcomes: list[Outcomes] = []
        self._tallied = 0
        self._delays: list[np.ndarray] = []
        self._letters: deque[DeadLetter] = deque(maxlen=RECENT_DEAD_LETTERS)


def merge_totals(stored: Iterable[bytes]) -> bytes:
    """Several results of `dump_totals` as one."""
    return Totals.from_bytes(stored).to_bytes()
