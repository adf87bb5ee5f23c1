"""The latest report of every worker of the group, and what they come to together."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import cached_property
from operator import attrgetter
from typing import Any

from consumers.monitoring.dead_letters import EXAMPLES_PER_REASON, Example
from consumers.monitoring.quality import Drift
from consumers.monitoring.receipts import SERVED
from consumers.monitoring.report import Report, Scores
from consumers.monitoring.tenants import Tenant
from consumers.monitoring.totals import Totals
from consumers.scoring import Tally
from consumers.scoring.window import RARE_ROWS, ROWS

REPORT_SECONDS = 2.0
MISSED_REPORTS = 5  # after which a worker counts as lost
LOST_SECONDS = 3600  # for which a lost worker is named, unless a new one starts
SAME_PERIOD_SECONDS = 60
REMEMBERED_WORKERS = 20  # that have gone


class Peers:
    """The other workers. Silence is measured in this worker's own reports coming back.

    So it needs no agreement between clocks, and nobody seems lost while Kafka itself is away.
    """

    def __init__(self) -> None:
        self._reports: dict[str, Report] = {}
        self._missed: Counter[str] = Counter()

    def heard(self, report: Report, age: float = 0.0) -> None:
        self._reports[report.id] = report
        self._missed[report.id] = int(age / REPORT_SECONDS)

    def heard_self(self) -> None:
        self._missed.update(self._reports.keys())
        for report in self.gone[REMEMBERED_WORKERS:]:
            del self._reports[report.id], self._missed[report.id]

    @property
    def live(self) -> list[Report]:
        return [report for report in self._reports.values() if self._is_live(report)]

    @property
    def gone(self) -> list[Report]:
        """The latest to go is first."""
        reports = [report for report in self._reports.values() if not self._is_live(report)]
        return sorted(reports, key=attrgetter("time"), reverse=True)

    def _is_live(self, report: Report) -> bool:
        return not report.left and self._missed[report.id] < MISSED_REPORTS


class Overview:
    """The group as one worker sees it at one moment. It never changes."""

    def __init__(self, own: Report, peers: Peers, totals: Totals) -> None:
        self.own = own
        self.totals = totals
        self.workers = sorted([own, *peers.live], key=attrgetter("worker", "started"))
        self.gone = peers.gone
        self.lost = self._lost()
        self.throughput = sum(report.throughput for report in self.workers)
        self.lag = sum(report.lag for report in self.workers)
        self.pending_events = sum(report.pending_events for report in self.workers)
        self.pending_labels = sum(report.pending_labels for report in self.workers)
        self.last_event = max(report.last_event for report in self.workers)
        self.last_label = max(report.last_label for report in self.workers)
        self._scoring = self._reports_to_score()
        self.scores = self.scores_of(SERVED)

    @property
    def busiest(self) -> Report:
        """The worker whose model and attributes stand for the group's: this one, if it works."""
        if self.own.partitions and self.own.events:
            return self.own
        return max(self.workers, key=lambda r: (bool(r.partitions), r.events, r is self.own))

    @property
    def challenger_labels(self) -> dict[str, float]:
        """The labels that each challenger has learned, from the whole group."""
        return self.busiest.challenger_labels

    @cached_property
    def own_classes(self) -> list[dict[str, Any]]:
        """The scores of each class on this worker alone."""
        return self.own.scores[SERVED].long.per_class()

    def slowest(self, duration: str) -> float | None:
        """The largest of the active workers' `latency`, `median_latency` or `label_delay`."""
        values = [getattr(report, duration) for report in self.workers if report.partitions]
        return max((value for value in values if value is not None), default=None)

    def scores_of(self, model: str) -> Scores:
        scores = [report.scores[model] for report in self._scoring if model in report.scores]
        short = Tally()
        for report in self._scoring:
            if model in report.scores and (self._is_current(report) or short.rows < ROWS):
                short += report.scores[model].short
        return Scores(short, sum((each.long for each in scores), Tally()))

    @property
    def drifts(self) -> list[Drift]:
        drifts = [drift for report in (*self.workers, *self.gone) for drift in report.drifts]
        return sorted(drifts, key=attrgetter("time"))

    @property
    def examples(self) -> dict[str, list[Example]]:
        """The latest dead letters of each reason."""
        examples = [each for report in (*self.workers, *self.gone) for each in report.examples]
        by_reason = defaultdict(list)
        for example in sorted(examples, key=lambda example: -example.time):
            by_reason[example.reason].append(example)
        return {reason: latest[:EXAMPLES_PER_REASON] for reason, latest in by_reason.items()}

    @property
    def tenants(self) -> list[Tenant]:
        parts = defaultdict(list)
        for report in self.workers:
            for tenant in report.tenants:
                parts[tenant.name].append(tenant[1:])
        return [Tenant(name, *map(sum, zip(*each, strict=True))) for name, each in parts.items()]

    def _lost(self) -> list[Report]:
        """The workers that fell silent without a goodbye, less one for each that started since."""
        starts = sorted(report.started for report in (*self.workers, *self.gone))
        lost = []
        for report in reversed(self.gone):
            if report.left or self.own.time - report.time > LOST_SECONDS:
                continue
            if later := [start for start in starts if start > report.time]:
                starts.remove(later[0])
            else:
                lost.append(report)
        return lost

    def _reports_to_score(self) -> list[Report]:
        """Those with fresh labels, and older ones until there are enough, as after a restart."""
        reports = sorted([*self.workers, *self.gone], key=attrgetter("last_label"), reverse=True)
        rare_classes = [report.rare_class for report in reports if report.rare_class is not None]
        chosen = []
        rows = 0
        rare_rows = 0 if rare_classes else RARE_ROWS
        for report in reports:
            if self._is_current(report) or rows < ROWS or rare_rows < RARE_ROWS:
                chosen.append(report)
                long = report.scores[SERVED].long
                rows += long.rows
                rare_rows += long.support[rare_classes[0]] if rare_classes else 0
        return chosen

    def _is_current(self, report: Report) -> bool:
        is_live = any(report is worker for worker in self.workers)
        return is_live and report.last_label > self.last_label - SAME_PERIOD_SECONDS
