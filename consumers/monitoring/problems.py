"""What counts as trouble. Each check gives a sentence while its trouble lasts, and else None.

To add one, write a function under `@worker_check` or `@group_check`. It then shows on every
worker's page, in the log and in `streambayes_problem`. Of two at one level, the earlier leads.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from consumers.monitoring.health import STUCK_SECONDS, Failures
from consumers.monitoring.receipts import SERVED
from consumers.monitoring.report import Problem
from consumers.monitoring.text import quoted, span
from consumers.scoring.window import ROWS

if TYPE_CHECKING:
    from consumers.monitoring.figures import Figures

FEWEST_FAILURES = 5
UNMATCHED_SECONDS = 5  # a label may come a little before its event
MOSTLY_KEPT = 0.75
EXPECTED_MATCHES = 20
CATCHING_UP_SECONDS = 5
DRIFT_SECONDS = 60
NO_LABELS_SECONDS = 300
ONE_CLASS_LABELS = 20
FEWEST_ROWS_OF_A_CLASS = 30
_LABEL_LIKE = re.compile(r"(?i)(^|[._ ])(label|class|target|outcome|y|is_\w+)$")

Find = Callable[["Figures", float], str | None]


class Check(NamedTuple):
    state: str
    level: str
    of_group: bool
    find: Find


CHECKS: list[Check] = []


def _check(state: str, level: str, of_group: bool) -> Callable[[Find], Find]:
    def register(find: Find) -> Find:
        CHECKS.append(Check(state, level, of_group, find))
        return find

    return register


def worker_check(state: str, level: str) -> Callable[[Find], Find]:
    """For a worker's own trouble, which reaches the other workers in its report."""
    return _check(state, level, of_group=False)


def group_check(state: str, level: str) -> Callable[[Find], Find]:
    """For trouble that every worker works out for itself, from `figures.overview`."""
    return _check(state, level, of_group=True)


def find_problems(figures: Figures, now: float, of_group: bool) -> list[Problem]:
    return [
        Problem(check.state, check.level, detail, None if of_group else figures.worker)
        for check in CHECKS
        if check.of_group == of_group and (detail := check.find(figures, now))
    ]


@worker_check("Kafka unreachable", "bad")
def _kafka_unreachable(figures: Figures, now: float) -> str | None:
    if figures.health.broker_reachable:
        return None
    servers = figures.settings.kafka.bootstrap_servers
    return f"Kafka at {servers} does not answer. Work goes on from the last commit when it is back."


@worker_check("stalled", "bad")
def _stalled(figures: Figures, now: float) -> str | None:
    health = figures.health
    lag = sum(health.lag.values())
    if not health.broker_reachable:
        return None
    if health.is_stuck(now):
        return "The worker's loop has not turned for over a minute."
    if lag and now - max(health.last_commit, health.last_caught_up) > STUCK_SECONDS:
        return f"{lag:,} messages wait, and nothing has been committed for over a minute."
    return None


@group_check("worker lost", "bad")
def _worker_lost(figures: Figures, now: float) -> str | None:
    group = figures.overview
    if not group.lost:
        return None
    names = ", ".join(report.worker for report in group.lost)
    silence = span(now - group.lost[-1].time)
    served = {partition for report in group.workers for partition in report.partitions}
    unserved = {partition for report in group.lost for partition in report.partitions} - served
    outcome = "The others have taken over its work."
    if unserved:
        outcome = f"Nobody reads {len(unserved)} of its partitions yet."
    return f"Worker {names} has been silent for {silence}, and none has replaced it. {outcome}"


@worker_check("no usable events", "bad")
def _no_usable_events(figures: Figures, now: float) -> str | None:
    fewest = FEWEST_FAILURES if figures.process.events else 1
    return _refusals(figures, figures.health.refused_events, fewest, figures.settings.topics.events)


@worker_check("no usable labels", "bad")
def _no_usable_labels(figures: Figures, now: float) -> str | None:
    topic = figures.settings.topics.labels
    return _refusals(figures, figures.health.refused_labels, FEWEST_FAILURES, topic)


def _refusals(figures: Figures, run: Failures, fewest: int, topic: str | None) -> str | None:
    if run.count < fewest:
        return None
    examples = figures.dead_letters.examples()
    latest = next((each for each in examples if each.source.startswith(f"{topic}/")), examples[0])
    return (
        f"Most or all of the latest messages on '{topic}' became dead letters: {run.count:,} in "
        f"this run, sent to '{figures.settings.topics.dead_letters}'. "
        f"The last was {latest.reason}: {latest.detail}"
    )


@worker_check("labels match no event", "bad")
def _labels_match_no_event(figures: Figures, now: float) -> str | None:
    health = figures.health
    run = health.unmatched_labels
    settings = figures.settings
    if run.count < FEWEST_FAILURES or now - run.since < UNMATCHED_SECONDS:
        return None
    if figures.overview.lag > max(ROWS, CATCHING_UP_SECONDS * figures.overview.throughput):
        return None  # their events may be in the backlog
    totals = figures.overview.totals
    kept = 1 - totals.dropped.get("evicted", 0) / max(totals.events, 1)
    if kept < MOSTLY_KEPT and run.in_a_row * kept < EXPECTED_MATCHES:
        return None  # the join keeps a sample, and the labels of the other events find nothing
    return (
        f"{run.count:,} of the latest labels have an id that no pending event has. Check that "
        f"events and labels carry the same '{settings.messages.id_field}' (messages.id_field), "
        "and that join.expire_seconds is longer than labels take."
    )


@group_check("one class only", "bad")
def _one_class_only(figures: Figures, now: float) -> str | None:
    totals = figures.overview.totals
    if len(totals.classes) != 1 or totals.labels < ONE_CLASS_LABELS:
        return None
    ((label, rows),) = totals.classes.items()
    if rows < totals.labels:  # the model has dropped the other labels
        return None
    fact = f"All {totals.labels:,} labels so far are {quoted(label)}, so the scores mean nothing."
    default = figures.settings.join.default_label
    if default is None:
        return (
            f"{fact} If only one outcome is ever reported, such as a chargeback or a click, set "
            "join.default_label to the class of the events that get no label."
        )
    return f"{fact} Check that the labels which are sent arrive within join.expire_seconds."


@worker_check("rare class missed", "bad")
def _rare_class_missed(figures: Figures, now: float) -> str | None:
    sentences = [
        f"{quoted(label)} is caught in {level.recent:.0%} of its last {level.rows} labels, "
        f"against {level.usual:.0%} usually."
        for label, recall in figures.quality.recalls.items()
        if (level := recall.level).low_since is not None
    ]
    return None if figures.health.is_standby else " ".join(sentences)


@worker_check("accuracy low", "bad")
def _accuracy_low(figures: Figures, now: float) -> str | None:
    level = figures.quality.accuracy.level
    if level.low_since is None or figures.health.is_standby:
        return None
    return (
        f"{level.recent:.1%} of the last {level.rows} labels were predicted right, "
        f"against {level.usual:.1%} usually."
    )


@group_check("no better than guessing", "warning")
def _no_better_than_guessing(figures: Figures, now: float) -> str | None:
    tally = figures.overview.scores.long
    classes = [rows for rows in tally.support.values() if rows >= FEWEST_ROWS_OF_A_CLASS]
    if tally.rows < ROWS or len(classes) < 2 or (tally.kappa or 0) > 0.07:
        return None
    if (tally.ranking_scores()["auc"] or 0) > 0.6:
        return None
    return (
        f"The last {tally.rows:,} answers say next to nothing about their labels: "
        f"{tally.accuracy:.1%} were right, with a kappa of {tally.kappa:.2f}."
    )


@worker_check("drift", "warning")
def _drift(figures: Figures, now: float) -> str | None:
    falls = [drift for drift in figures.quality.drifts if drift.direction == "worse"]
    if not falls or now - falls[-1].time > DRIFT_SECONDS:
        return None
    recent = figures.overview.own.scores[SERVED].short
    return (
        f"{span(now - falls[-1].time)} ago, {falls[-1]}. "
        f"{recent.accuracy:.1%} of the last {recent.rows:,} labels were predicted right."
    )


@worker_check("catching up", "warning")
def _catching_up(figures: Figures, now: float) -> str | None:
    health = figures.health
    lag = sum(health.lag.values())
    if not health.ready or lag <= max(ROWS, CATCHING_UP_SECONDS * health.throughput):
        return None
    return f"{lag:,} messages behind, at {health.throughput:,.0f} events a second."


@group_check("no labels", "warning")
def _no_labels(figures: Figures, now: float) -> str | None:
    totals = figures.overview.totals
    if totals.labels or totals.events < ROWS or figures.overview.busiest.model.classes:
        return None
    settings = figures.settings
    if settings.join.default_label is not None:
        return None  # every event gets a label when its wait is over
    fact = f"{totals.events:,} events have come and no label, so every prediction is null."
    if settings.topics.labels:
        return (
            f"{fact} Unless labels take longer than this, check that they are sent to "
            f"'{settings.topics.labels}' (topics.labels)."
        )
    likely = [name for name in figures.shift.example or () if _LABEL_LIKE.search(str(name))]
    guess = f" (perhaps to {quoted(likely[0])})" if likely else ""
    return (
        f"{fact} No event has the field '{settings.messages.label_field}'. Set "
        f"messages.label_field{guess}, or topics.labels if labels come on a topic of their own."
    )


@group_check("no labels lately", "warning")
def _no_labels_lately(figures: Figures, now: float) -> str | None:
    group = figures.overview
    since = [report.unlabelled_since for report in group.workers if report.unlabelled_since]
    if not since or not figures.overview.totals.labels:
        return None
    if group.last_event - max(min(since), group.last_label) <= NO_LABELS_SECONDS:
        return None
    return f"Events came, but no label for {span(now - group.last_label)}."


@group_check("values never repeat", "notice")
def _values_never_repeat(figures: Figures, now: float) -> str | None:
    names = figures.overview.busiest.model.never_repeating
    if not names:
        return None
    return (
        f"No value of {', '.join(map(quoted, names))} has come twice, so nothing is learned from "
        "it. If it is the event's id, set messages.id_field; else list it in messages.ignore."
    )
