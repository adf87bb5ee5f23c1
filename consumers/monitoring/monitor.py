"""The calls through which a worker reports its work."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

import streambayes as sb
from consumers.monitoring.evaluator import Evaluator
from consumers.monitoring.figures import Figures
from consumers.monitoring.model_summary import ModelSummary
from consumers.monitoring.receipts import SERVED
from consumers.monitoring.totals import Totals
from consumers.monitoring.transaction import Rows, Transaction
from consumers.scoring import Label, Outcomes

if TYPE_CHECKING:
    from consumers.settings import Settings

Numbers = Sequence[float] | np.ndarray


class Monitor:
    """Collects a worker's figures. One thread reports; any thread may read `figures`.

    What `predicted`, `labelled`, `joined`, `dead_letter` and `dropped` report is held back until
    `committed`, and forgotten on `aborted`. The other calls take effect at once.
    """

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.time) -> None:
        self.figures = Figures(settings, clock)
        self._settings = settings
        self._evaluator = Evaluator()
        self._transaction = Transaction()
        self._model: Any = None
        self._risk: sb.MinimumRisk | None = None
        self._version: int | None = None
        self._described_at = 0.0

    def serving(
        self, model: Any, risk: sb.MinimumRisk | None = None, version: int | None = None
    ) -> None:
        """The model that now answers, and its decision rule. Call it after every swap."""
        is_new = self._model is None or version != self._version
        self._model = model
        self._risk = risk
        self._version = version
        decisions = [name for row in ((risk and risk.loss) or {}).values() for name in row]
        self._evaluator.expect(self._classes() or (), decisions)
        if is_new:
            self._describe_model()

    def challenger_labels(self, labels: Mapping[str, float]) -> None:
        """The group's challengers, and how many labels each has learned."""
        with self.figures.lock:
            self.figures.challenger_labels = dict(labels)
            for name in self.figures.quality.models.keys() - {SERVED, *labels}:
                del self.figures.quality.models[name]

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
        `labelled`, on any worker. It is 16 bytes, and for each model 12 and 8 a class (up to 12).
        """
        self._transaction.totals.events += len(rows)
        self._transaction.tenants += self._tenants(rows)
        self.figures.shift.sample(rows)
        if not rows or (not receipts and labels[0] is None and labels.count(None) == len(rows)):
            return []
        by_model = {SERVED: answers, **(challengers or {})}
        outcomes = self._evaluator.compare(labels, by_model, decisions)
        self._add(rows, outcomes)
        return self._evaluator.receipts(outcomes[SERVED], by_model) if receipts else []

    def labelled(
        self,
        rows: Rows,
        labels: Sequence[Label],
        receipts: Sequence[bytes],
        delays: Numbers = (),
        weights: Numbers | None = None,
    ) -> None:
        """Pending events got their labels. `delays` are the seconds that those sent took."""
        if not rows:
            return
        models = [SERVED, *self.figures.challenger_labels]
        self._add(rows, self._evaluator.compare_late(labels, receipts, weights, models))
        self._transaction.delays.append(np.asarray(delays, float))

    def joined(self, read: int, met: int, waiting: int) -> None:
        """How many usable labels were read, how many met their event, and how many more wait."""
        self._transaction.labels_read += read
        self._transaction.labels_met += met
        self._transaction.labels_waiting += waiting

    def dead_letter(
        self, reason: str, detail: str, source: str = "", value: bytes | None = None
    ) -> None:
        """`reason` is a fixed code such as "bad_json"; `source` reads like "events/0@17"."""
        transaction = self._transaction
        counts = transaction.totals.dead_letters
        counts[reason] = counts.get(reason, 0) + 1
        transaction.refused[source.partition("/")[0]] += 1
        transaction.dead_letters.add(self.figures.clock(), reason, detail, source, value or b"")

    def dropped(self, reason: str, count: int = 1) -> None:
        """Pending events or labels were given up. `reason` is a fixed code such as "expired"."""
        counts = self._transaction.totals.dropped
        counts[reason] = counts.get(reason, 0) + count

    def dump_totals(self) -> bytes:
        """The totals to store in the open transaction: those restored, plus everything since."""
        return self._totals_to_store().to_bytes(self._settings.kafka.max_record_bytes // 4)

    def committed(self, timestamps: Numbers = ()) -> None:
        """The transaction committed.

        `timestamps` are the Kafka timestamps (in ms) of its events, or of an even sample of them.
        """
        figures = self.figures
        stored = self._totals_to_store()
        kept = stored.kept_classes
        with figures.lock:
            now = figures.clock()
            drifts = Totals(drifts=self._record_scores(kept, now))
            self._record_input(np.asarray(timestamps, float), now)
            process = figures.process + self._transaction.totals + drifts
            figures.process = replace(process, classes={}, tally=process.tally.pooled(kept))
            figures.stored = stored + drifts if drifts.drifts else stored
        self._evaluator.commit(kept)
        self._transaction = Transaction()

    def aborted(self) -> None:
        """The transaction aborted, and its messages will be read again."""
        self._evaluator.abort()
        self._transaction = Transaction()

    def restore_totals(self, stored: Iterable[bytes], peers: Iterable[bytes] = ()) -> None:
        """Go on from the sum of these totals: the ones that the next `dump_totals` supersedes.

        `peers` change with them, so that a task that was taken over is never counted twice.
        Prometheus counters are left alone. They count what this process committed.
        """
        with self.figures.lock:
            self.peer_totals(peers)
            self.figures.stored = Totals.from_bytes(stored)
            self.figures.quality.resume(self.figures.stored.tally)

    def peer_totals(self, stored: Iterable[bytes]) -> None:
        """The latest totals of every other shard, so that the dashboard can show the group's."""
        self.figures.other_shards = list(stored)

    def heartbeat(self) -> None:
        """Call it on every turn of the loop, also when idle or restoring. It is cheap."""
        now = self.figures.health.last_turn = self.figures.clock()
        if self._model is not None and not 0 <= now - self._described_at < 1:
            self._describe_model()
        if self.figures.is_tick_due():
            self.figures.tick()

    def ready(self, ready: bool = True) -> None:
        """Whether state is restored and the worker is serving."""
        self.figures.health.ready = ready
        self.figures.health.was_ready |= ready

    def broker(self, reachable: bool) -> None:
        """Whether Kafka answers. Another thread calls this, as the worker's may be blocked."""
        self.figures.health.broker_reachable = reachable
        self.figures.tick()

    def lag(self, messages: Mapping[tuple[str, int], int]) -> None:
        """Unread messages by (topic, partition), for exactly the partitions that are owned."""
        self.figures.health.set_lag(dict(messages))

    def pending(self, events: int, labels: int = 0) -> None:
        """How many events wait for their label, and labels for their event, after a commit."""
        self.figures.health.pending_events = events
        self.figures.health.pending_labels = labels

    def _add(self, rows: Rows, outcomes: Mapping[str, Outcomes]) -> None:
        labelled_rows = self._transaction.add(rows, outcomes)
        self._transaction.labelled_tenants += self._tenants(labelled_rows)

    def _tenants(self, rows: Rows) -> list[Any]:
        return list(map(self._model.key_of, rows)) if isinstance(self._model, sb.PerKey) else []

    def _classes(self) -> set[Any] | None:
        """A model for each key has no list of classes."""
        if self._model is None or isinstance(self._model, sb.PerKey):
            return None
        return set(self._model.classes)

    def _describe_model(self) -> None:
        self._described_at = self.figures.clock()
        self.figures.model = ModelSummary.of(self._model, self._version)

    def _totals_to_store(self) -> Totals:
        self._transaction.sum_up(self._evaluator.codebook.labels, self._risk)
        classes = self._classes()
        known = classes and classes | self._evaluator.spellings(classes)
        return (self.figures.stored + self._transaction.totals).bounded(known or None)

    def _record_scores(self, kept: set[Any], now: float) -> Counter[str]:
        """Returns the number of drifts in each direction."""
        figures = self.figures
        transaction = self._transaction
        rows = Outcomes.join(transaction.served) if transaction.served else None
        figures.quality.add(transaction.tallies, kept)
        if transaction.tenants or transaction.labelled_tenants:
            figures.tenants.add(transaction.tenants, transaction.labelled_tenants, rows)
        drifts = (
            figures.quality.watch(rows.answered(), self._evaluator.codebook, now) if rows else []
        )
        return Counter(drift.direction for drift in drifts)

    def _record_input(self, timestamps: np.ndarray, now: float) -> None:
        health = self.figures.health
        transaction = self._transaction
        totals = transaction.totals
        topics = self._settings.topics
        delays = np.concatenate([np.zeros(0), *transaction.delays])
        health.committed(now, totals.events, totals.labels)
        health.latency.add(now - timestamps[timestamps > 0] / 1000)
        health.label_delay.add(delays)
        health.refused_events.add(now, transaction.refused[topics.events], totals.events)
        if topics.labels:
            refused = transaction.refused[topics.labels]
            health.refused_labels.add(now, refused, transaction.labels_read)
        unmatched = max(transaction.labels_waiting, 0) + totals.dropped.get("late_label", 0)
        health.unmatched_labels.add(now, unmatched, transaction.labels_met)
        self.figures.dead_letters.extend(transaction.dead_letters)
