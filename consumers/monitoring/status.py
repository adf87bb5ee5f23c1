"""The worker's state in words."""

from typing import NamedTuple

from consumers.monitoring.figures import WINDOW, Figures

STUCK_SECONDS = 60
CATCHING_UP_SECONDS = 5
NO_LABELS_SECONDS = 300
DRIFT_SECONDS = 60


class Status(NamedTuple):
    state: str
    level: str  # "good", "neutral", "warning" or "bad"
    detail: str


def is_stuck(figures: Figures) -> bool:
    """Whether the loop has stopped turning. Before its first turn it is compiling kernels."""
    return figures.last_beat is not None and figures.clock() - figures.last_beat > STUCK_SECONDS


def status(figures: Figures) -> Status:
    """The most pressing thing to know. Hold the figures' lock."""
    now, lag, totals = figures.clock(), sum(figures.lag.values()), figures.process
    if is_stuck(figures):
        return Status("stalled", "bad", "The worker's loop has not turned for over a minute.")
    if not figures.ready:
        return Status("starting", "neutral", "Joining the group and restoring the model.")
    if lag and now - max(figures.last_commit, figures.last_caught_up) > STUCK_SECONDS:
        detail = f"{lag:,} messages wait, and nothing has been committed for over a minute."
        return Status("stalled", "bad", detail)
    throughput = figures.history.throughput()
    if lag > max(WINDOW, CATCHING_UP_SECONDS * throughput):
        detail = f"{lag:,} messages behind, at {throughput:,.0f} events a second."
        return Status("catching up", "warning", detail)
    if not totals.events and not totals.labels:
        rejected = sum(totals.dead_letters.values())
        if rejected:
            detail = f"All {rejected:,} messages so far became dead letters."
            return Status("no usable events", "bad", detail)
        return Status("waiting for events", "neutral", "No event has reached this worker yet.")
    if figures.last_event - (figures.unlabelled_since or now) > NO_LABELS_SECONDS:
        detail = f"Events came, but no label for {_span(now - figures.last_label)}."
        return Status("no labels lately", "warning", detail)
    accuracy = figures.window.accuracy
    if accuracy is None:
        return Status("waiting for labels", "neutral", "Accuracy shows once labels arrive.")
    score = f"{accuracy:.1%} of the last {figures.window.rows:,} labels were predicted right."
    drift = next((d for d in reversed(figures.drifts) if d.direction == "worse"), None)
    if drift and (now - drift.time < DRIFT_SECONDS or totals.labels - drift.labels < WINDOW):
        fall = f"Accuracy fell {_span(now - drift.time)} ago, from {drift.before:.0%}."
        return Status("drift", "warning", f"{fall} {score}")
    if now - figures.last_event > NO_LABELS_SECONDS:
        detail = f"No event for {_span(now - figures.last_event)}. {score}"
        return Status("idle", "neutral", detail)
    return Status("healthy", "good", score)


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} minutes"
