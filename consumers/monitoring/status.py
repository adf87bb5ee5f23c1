"""The group's state in words, and when each problem began and ended."""

from __future__ import annotations

import logging
from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from consumers.monitoring.problems import CHECKS, NO_LABELS_SECONDS
from consumers.monitoring.report import Problem
from consumers.monitoring.text import quoted, span

if TYPE_CHECKING:
    from consumers.monitoring.figures import Figures

ENDED_SECONDS = 900  # for which the page says that a problem is over
_LEVELS = ("bad", "warning", "notice")
_LOGGED_ELSEWHERE = ("drift",)

log = logging.getLogger(__name__)


class Status(NamedTuple):
    state: str
    level: str  # "good", "neutral", "warning" or "bad"
    detail: str
    worker: str | None = None


class Incident(NamedTuple):
    problem: Problem
    began: float
    ended: float | None = None


class Incidents:
    """Logs the beginning and the end of this worker's problems, and of the whole group's."""

    def __init__(self, worker: str) -> None:
        self.open: list[Incident] = []  # the most pressing first
        self.ended: deque[Incident] = deque(maxlen=5)  # the latest first
        self._worker = worker

    def update(self, problems: list[Problem], now: float) -> None:
        earlier = {_identity(incident.problem): incident for incident in self.open}
        self.open = []
        for problem in sorted(problems, key=_urgency):
            incident = earlier.pop(_identity(problem), None)
            self.open.append(Incident(problem, incident.began if incident else now))
            if incident is None and self._logs(problem):
                log.warning("%s: %s", problem.state, problem.detail)
        for incident in earlier.values():
            self.ended.appendleft(incident._replace(ended=now))
            if self._logs(incident.problem):
                log.info("over after %s: %s", span(now - incident.began), incident.problem.state)
        while self.ended and now - (self.ended[-1].ended or now) > ENDED_SECONDS:
            self.ended.pop()

    def _logs(self, problem: Problem) -> bool:
        return problem.worker in (None, self._worker) and problem.state not in _LOGGED_ELSEWHERE


def _identity(problem: Problem) -> tuple[str, str | None]:
    return problem.state, problem.worker


def _urgency(problem: Problem) -> tuple[int, int]:
    order = next((n for n, check in enumerate(CHECKS) if check.state == problem.state), len(CHECKS))
    return _LEVELS.index(problem.level), order


def status(figures: Figures) -> Status:
    """The most pressing thing to know, as of the last refresh. Hold the figures' lock."""
    for incident in figures.incidents.open:
        if incident.problem.level != "notice":
            return Status(*incident.problem)
    group = figures.overview
    if not figures.health.ready:
        state = "rejoining" if figures.health.was_ready else "starting"
        return Status(state, "neutral", "Joining the group and restoring the model.")
    totals = figures.overview.totals
    if not totals.events and not totals.labels:
        return Status("waiting for events", "neutral", "No event has reached the group yet.")
    tally = group.scores.short
    if not tally.rows:
        join = figures.settings.join
        detail = "Accuracy shows once labels arrive."
        if join.default_label is not None:
            detail = f"An event is scored and learned {span(join.expire_seconds)} after its time."
        return Status("waiting for labels", "neutral", detail)
    score = f"{tally.accuracy:.1%} of the last {tally.rows:,} labels were predicted right."
    rare_class = group.busiest.rare_class
    caught, rows = group.scores.long.caught().get(rare_class, (0, 0))
    if rare_class is not None and rows:
        score += f" {quoted(rare_class)} was caught in {caught / rows:.0%} of its last {rows:,.0f}."
    idle = group.own.time - group.last_event
    if idle > NO_LABELS_SECONDS:
        return Status("idle", "neutral", f"No event for {span(idle)}. {score}")
    return Status("healthy", "good", score)
