"""A worker's committed figures: what the dashboard, `/metrics` and the health checks read."""

from __future__ import annotations

import heapq
import logging
import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from consumers.monitoring.drift import DriftDetector
from consumers.monitoring.durations import Durations
from consumers.monitoring.history import History, Point
from consumers.monitoring.shift import AttributeShift, short_name
from consumers.monitoring.totals import Totals
from consumers.scoring import BASELINES, Codebook, Losses, Outcomes, Tally
from consumers.scoring.outcomes import NONE
from consumers.scoring.tally import ratio

if TYPE_CHECKING:
    import streambayes as sb

WINDOW = 1000
RECENT_DEAD_LETTERS = 20
TRACKED_WEIGHTS = 100

log = logging.getLogger(__name__)


class DeadLetter(NamedTuple):
    time: float
    reason: str
    detail: str
    source: str


class Drift(NamedTuple):
    time: float
    labels: int  # how many this process had scored
    before: float  # accuracy
    after: float

    @property
    def direction(self) -> str:
        return "worse" if self.after < self.before else "better"


class Figures:
    """The worker's thread writes. Other threads hold `lock` while they read."""

    def __init__(self, challengers: Sequence[str], clock: Callable[[], float]) -> None:
        self.lock = threading.Lock()
        self.clock = clock
        self.worker = f"{socket.gethostname()}:{os.getpid()}"
        self.challengers = list(challengers)
        self.codebook = Codebook()
        self.challenger_labels: dict[str, float] = {}
        self.model_name = "model"
        self.model_version = 0
        self.read_weights: Callable[[], dict] = dict
        self.risk: sb.MinimumRisk | None = None

        self.process = Totals()  # since this process started
        self.stored = Totals()  # of its shard, through restarts
        self.peers: list[bytes] = []  # of the other shards

        self.ready = False
        self.lag: dict[tuple[str, int], int] = {}
        self.pending = 0
        self.last_beat: float | None = None
        self.unlabelled_since: float | None = None  # the first event after the latest label
        self.last_caught_up = self.last_commit = self.last_event = self.last_label = clock()

        self.latency = Durations(0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2.5, 10, 60, 600)
        self.label_delay = Durations(0.1, 1, 10, 60, 300, 1800, 3600, 21600, 86400, 604800)
        self.shift = AttributeShift(clock)
        self.history = History()
        self.drifts: deque[Drift] = deque(maxlen=200)
        self.dead_letters: deque[DeadLetter] = deque(maxlen=RECENT_DEAD_LETTERS)

        self.window = Tally()  # of the last WINDOW answered labels, as of the latest point
        self.accuracy: list[float | None] = [None] * (1 + len(BASELINES) + len(challengers))
        self.weights: dict[str, float] = {}
        self._latest: Outcomes | None = None
        self._detector = DriftDetector()
        self._summarised: tuple[int, object] = (0, None)

    @property
    def cost(self) -> Losses | None:
        if (risk := self.risk) is None:
            return None
        return lambda y, options: np.array([[risk.cost(true, d) for d in options] for true in y])

    def record(
        self,
        totals: Totals,
        outcomes: Sequence[Outcomes],
        letters: Iterable[DeadLetter],
        latencies: np.ndarray,
        delays: np.ndarray,
    ) -> None:
        """Take in one committed transaction."""
        now = self.last_commit = self.clock()
        drifts = self._score(Outcomes.join(outcomes).answered(), now) if outcomes else []
        for drift in drifts:
            totals.drifts[drift.direction] = totals.drifts.get(drift.direction, 0) + 1
            log.log(
                logging.WARNING if drift.direction == "worse" else logging.INFO,
                "drift: ADWIN's estimate of accuracy went from %.1f%% to %.1f%%",
                100 * drift.before,
                100 * drift.after,
            )
        with self.lock:
            if totals.labels:
                self.last_label, self.unlabelled_since = now, None
            elif totals.events and self.unlabelled_since is None:
                self.unlabelled_since = now
            if totals.events:
                self.last_event = now
            self.process += totals
            self.stored += totals
            self.drifts.extend(drifts)
            self.dead_letters.extend(letters)
            self.latency.add(latencies)
            self.label_delay.add(delays)

    def beat(self) -> None:
        """Note that the loop is alive, and add a point to the history about once a second."""
        now = self.last_beat = self.clock()
        recent = self.history.recent
        if recent and 0 <= now - recent[-1].time < 1:
            return
        lag = sum(self.lag.values())
        if not lag or not self.ready:
            self.last_caught_up = now
        with self.lock:
            self.summarise()
            busy = bool(recent) and self.process.events > recent[-1].events
            latency = self.latency.quantile(0.99) if busy else None
            scores = self.accuracy, self.window.log_loss, self.window.cost, self.weights
            self.history.add(Point(now, self.process.events, lag, latency, *scores))

    def summarise(self) -> None:
        """Bring `window`, `accuracy` and `weights` up to date, if anything was learned."""
        rows = self._latest
        if self._summarised == (self.process.labels, self.read_weights):
            return
        self._summarised = (self.process.labels, self.read_weights)
        top = heapq.nlargest(TRACKED_WEIGHTS, self.read_weights().items(), key=itemgetter(1))
        self.weights = {short_name(name): float(weight) for name, weight in top}
        if rows is not None:
            self.window = Tally.of(rows, self.codebook.labels, self.cost)
            hits = (rows.guesses == rows.true[:, None]).sum(axis=0).tolist()
            tries = (rows.guesses != NONE).sum(axis=0).tolist()
            self.accuracy = [self.window.accuracy, *map(ratio, hits, tries)]

    def group(self) -> Totals:
        """The totals of every worker, past and present."""
        return self.stored + Totals.from_bytes(self.peers)

    def _score(self, rows: Outcomes, now: float) -> list[Drift]:
        parts = [self._latest, rows] if self._latest and len(rows.true) < WINDOW else [rows]
        self._latest = Outcomes.join(parts).take(slice(-WINDOW, None))
        labels = self.process.labels + len(rows.true)
        changes = self._detector.update(rows.true != rows.predicted)
        return [Drift(now, labels, 1 - before, 1 - after) for before, after in changes]
