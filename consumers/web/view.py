"""Everything that the dashboard shows, as one JSON document."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from consumers import charts
from consumers.monitoring.figures import Drift, Figures
from consumers.monitoring.history import Point
from consumers.monitoring.shift import short_name
from consumers.monitoring.status import status
from consumers.scoring import BASELINES, Tally

if TYPE_CHECKING:
    from consumers.settings import Settings

SHOWN_ROWS = 50
_TABLES: Any = charts.templates("consumers.web", "page").get_template("tables.html").module
BASELINE_NAMES = {"majority": "majority class", "previous": "previous label"}


def view(figures: Figures, settings: Settings, span: str, utc_offset: int) -> dict[str, Any]:
    with figures.lock:
        figures.summarise()
        history = figures.history
        points = list(history.recent)
        if span == "day":
            points = [*(p for p in history.day if p.time < points[-1].time), *points[-1:]]
        drifts, window, totals = list(figures.drifts), figures.window, figures.stored
        document = {
            "status": status(figures)._asdict(),
            "numbers": _numbers(figures),
            "letters": [letter._asdict() for letter in reversed(figures.dead_letters)],
        }
    model = figures.model_name
    group, shifts = figures.group(), figures.shift.report()
    example = figures.shift.example
    return document | {
        "model": model,
        "group": settings.kafka.group,
        "worker": figures.worker,
        "partitions": sorted(p for topic, p in figures.lag if topic == settings.topics.events),
        "totals": {"events": group.events, "labels": group.labels, **group.tally.summary()},
        "reasons": Counter(totals.dead_letters).most_common(),
        "dropped": Counter(totals.dropped).most_common(),
        "classes": [
            row | {"label": short_name(row["label"])} for row in window.per_class()[:SHOWN_ROWS]
        ],
        "confusion": str(_TABLES.confusion(window)) if window.rows else "",
        "shifts": [shift._asdict() for shift in shifts[:SHOWN_ROWS]],
        "attributes": Counter(shift.state for shift in shifts),
        "example": example and {settings.messages.features_field: example},
        "charts": _charts(points, drifts, window, [model, *figures.challengers], utc_offset),
    }


def _numbers(figures: Figures) -> dict[str, Any]:
    return {
        **figures.window.summary(),
        **figures.window.baselines,
        "throughput": figures.history.throughput(),
        "latency": [figures.latency.quantile(share) for share in (0.5, 0.99)],
        "label_delay": figures.label_delay.quantile(0.5),
        "lag": sum(figures.lag.values()),
        "pending": figures.pending,
    }


def _charts(
    points: list[Point], drifts: list[Drift], window: Tally, models: list[str], utc_offset: int
) -> dict[str, charts.Figure]:
    """The charts that have anything to show. Plotly has no time zones, so times are shifted."""
    if len(points) < 2:
        return {}
    x = [round((point.time + utc_offset) * 1000) for point in points]
    rates = [(b.events - a.events) / (b.time - a.time or 1) for a, b in pairwise(points)]
    latencies = [point.latency and 1000 * point.latency for point in points]
    drawn = {
        "throughput": charts.lines(x[1:], {"events a second": rates}),
        "lag": charts.lines(x, {"messages": [point.lag for point in points]}),
    }
    if any(latencies):
        drawn["latency"] = charts.lines(x, {"ms": latencies})
    if points[-1].weights:
        drawn["weights"] = charts.weights(x, [point.weights for point in points])
    if not window.answered:
        return drawn
    served, *rivals = zip(*(point.accuracy for point in points), strict=True)
    challengers = zip(models[1:], rivals[len(BASELINES) :], strict=True)
    marks = [
        ((drift.time + utc_offset) * 1000, drift.direction == "worse")
        for drift in drifts
        if points[0].time <= drift.time <= points[-1].time
    ]
    if window.cost is not None:
        drawn["cost"] = charts.lines(x, {"cost": [point.cost for point in points]})
    return drawn | {
        "accuracy": charts.accuracy(
            x,
            {f"{models[0]} (served)": served, **dict(challengers)},
            {BASELINE_NAMES[name]: line for name, line in zip(BASELINES, rivals, strict=False)},
            marks,
        ),
        "log_loss": charts.lines(x, {"log loss": [point.log_loss for point in points]}),
        "calibration": charts.calibration({models[0]: window}),
    }
