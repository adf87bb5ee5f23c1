"""A worker's committed figures: what the dashboard, `/metrics` and the health checks read."""

from __future__ import annotations

import os
import secrets
import socket
import threading
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING

from consumers.monitoring.dead_letters import DeadLetters
from consumers.monitoring.health import Health
from consumers.monitoring.history import History, point_of
from consumers.monitoring.model_summary import ModelSummary
from consumers.monitoring.overview import Overview, Peers
from consumers.monitoring.problems import find_problems
from consumers.monitoring.quality import Quality
from consumers.monitoring.report import Report, Scores
from consumers.monitoring.shift import AttributeShift
from consumers.monitoring.status import Incidents
from consumers.monitoring.tenants import Tenants
from consumers.monitoring.totals import Totals

if TYPE_CHECKING:
    from consumers.settings import Settings

REPORTED_SHIFTS = 50


class Figures:
    """One part for each job. The `Monitor` writes them; other threads hold `lock` to read."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self.lock = threading.RLock()
        self.settings = settings
        self.clock = clock
        self.worker = f"{socket.gethostname()}:{os.getpid()}"
        self._id = secrets.token_hex(8)
        self._started = clock()
        self._ticked = self._started

        self.process = Totals()  # since this process started
        self.stored = Totals()  # of its shard, through restarts
        self.other_shards: list[bytes] = []  # their stored totals
        self.health = Health(self._started)
        self.quality = Quality()
        self.dead_letters = DeadLetters()
        self.shift = AttributeShift(clock)
        self.tenants = Tenants(self._started)
        self.model = ModelSummary()
        self.challenger_labels: dict[str, float] = {}
        self.peers = Peers()

        # These follow from the rest, as of the last refresh.
        self.overview = Overview(self._report(self._started), self.peers, Totals())
        self.incidents = Incidents(self.worker)
        self.history = History()

    @property
    def ready(self) -> bool:
        return self.health.ready

    @property
    def pending(self) -> int:
        return self.health.pending_events

    def group(self) -> Totals:
        """The totals of every worker, past and present."""
        return self.stored + Totals.from_bytes(self.other_shards)

    def refresh(self) -> None:
        """Work out the group's figures and its problems anew."""
        with self.lock:
            now = self.clock()
            own = self._report(now)
            self.overview = Overview(own, self.peers, self.group())
            own.problems = find_problems(self, now, of_group=False)
            problems = [problem for report in self.overview.workers for problem in report.problems]
            self.incidents.update([*problems, *find_problems(self, now, of_group=True)], now)

    def is_tick_due(self) -> bool:
        return not 0 <= self.clock() - self._ticked < 1

    def tick(self) -> None:
        """Refresh, and add a point to the history, at most once a second. Any thread may."""
        with self.lock:
            if self.is_tick_due():
                self._ticked = self.clock()
                self.health.tick(self._ticked, self.process.events)
                self.refresh()
                self.history.add(point_of(self.overview))

    def _report(self, now: float) -> Report:
        health = self.health
        shifts = self.shift.report()
        return Report(
            id=self._id,
            worker=self.worker,
            started=self._started,
            time=now,
            ready=health.ready,
            partitions=sorted((topic, number) for topic, number in health.lag),
            events=self.process.events,
            dead_letters=sum(self.process.dead_letters.values()),
            throughput=health.throughput,
            lag=sum(health.lag.values()),
            pending_events=health.pending_events,
            pending_labels=health.pending_labels,
            median_latency=health.latency.quantile(0.5),
            latency=health.latency.quantile(0.99),
            label_delay=health.label_delay.quantile(0.5),
            last_event=health.last_event,
            last_label=health.last_label,
            unlabelled_since=health.unlabelled_since,
            model=self.model,
            scores={
                name: Scores(windows.short.tally, windows.long.tally)
                for name, windows in self.quality.models.items()
            },
            challenger_labels=self.challenger_labels,
            rare_class=self.quality.rare[0] if self.quality.rare else None,
            drifts=list(self.quality.drifts),
            examples=self.dead_letters.examples(),
            shifts=shifts[:REPORTED_SHIFTS],
            attributes=Counter(shift.state for shift in shifts),
            tenants=self.tenants.notable(now),
        )
