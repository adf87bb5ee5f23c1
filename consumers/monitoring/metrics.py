"""The figures as Prometheus metrics.

To add one, put a line in `METRICS` and a row in the table of docs/monitoring.md. Its function gets
the `Figures`, and gives a number, or numbers by label value or by tuple of them. None is left out.

Counters hold what this process committed and start from zero, so they sum across workers however
partitions move.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import Any, NamedTuple

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from consumers.monitoring.figures import Figures
from consumers.monitoring.problems import CHECKS
from consumers.monitoring.receipts import SERVED
from consumers.monitoring.text import short_name
from consumers.scoring import BASELINES, Tally
from consumers.scoring.confusion import OTHERS

MAX_SHIFTS = 20
_SHORT = "over this worker's last 1,000 labels."
_LONG = "over this worker's last 1,000 labels and last 100 of a rare class."

Read = Callable[[Figures], Any]


class Definition(NamedTuple):
    family: Any
    name: str
    description: str
    read: Read
    labels: tuple[str, ...]


def counter(name: str, description: str, read: Read, *labels: str) -> Definition:
    return Definition(CounterMetricFamily, name, description, read, labels)


def gauge(name: str, description: str, read: Read, *labels: str) -> Definition:
    return Definition(GaugeMetricFamily, name, description, read, labels)


def histogram(name: str, description: str, read: Read) -> Definition:
    """`read` gives `Durations`."""
    return Definition(HistogramMetricFamily, name, description, read, ())


def _short(figures: Figures) -> Tally:
    return figures.overview.own.scores[SERVED].short


def _long(figures: Figures) -> Tally:
    return figures.overview.own.scores[SERVED].long


def _class_name(label: Any) -> str:
    return "(others)" if label is OTHERS else short_name(label)


def _confusion(figures: Figures) -> dict[tuple[str, str], float]:
    cells: defaultdict[tuple[str, str], float] = defaultdict(float)
    for (true, predicted), count in figures.process.tally.confusion.items():
        cells[_class_name(true), _class_name(predicted)] += count
    return cells


def _caught(part: int) -> Read:
    return lambda f: {_class_name(y): pair[part] for y, pair in f.process.tally.caught().items()}


def _by_class(score: str) -> Read:
    return lambda f: {_class_name(row["label"]): row[score] for row in f.overview.own_classes}


def _by_model(score: Callable[[Any], float | None]) -> Read:
    """`score` gets a model's `Scores`."""

    def read(figures: Figures) -> dict[tuple[str, str], float | None]:
        return {
            ("champion", "champion") if name == SERVED else ("challenger", name): score(scores)
            for name, scores in figures.overview.own.scores.items()
        }

    return read


def _accuracy(figures: Figures) -> dict[tuple[str, str], float | None]:
    baselines = {("baseline", name): value for name, value in _short(figures).baselines.items()}
    return _by_model(lambda scores: scores.short.accuracy)(figures) | baselines


def _problems(figures: Figures) -> dict[str, bool]:
    """Another worker's own problems are left to its own metrics."""
    problems = [incident.problem for incident in figures.incidents.open]
    states = {problem.state for problem in problems if problem.worker in (None, figures.worker)}
    return {check.state.lower().replace(" ", "_"): check.state in states for check in CHECKS}


def _attributes(figures: Figures) -> dict[str, int]:
    return (
        dict.fromkeys(("steady", "shifted", "missing", "new"), 0) | figures.overview.own.attributes
    )


# fmt: off
METRICS = [
    counter("events", "Events whose prediction was committed.", lambda f: f.process.events),
    counter("labels", "Labels learned.", lambda f: f.process.labels),
    counter("scored", "Labels whose event had an answer.", lambda f: f.process.tally.answered),
    counter("correct", "Scored labels that were right.", lambda f: f.process.tally.correct),
    counter("rejected", "Scored labels whose decision was no class.",
            lambda f: f.process.tally.rejected),
    counter("log_loss", "Log loss of the scored labels, in nats.",
            lambda f: f.process.tally.log_loss_sum),
    counter("baseline_correct", "Scored labels that a baseline got right.",
            lambda f: dict(zip(BASELINES, f.process.tally.baseline_hits, strict=True)), "baseline"),
    counter("confusion", "Scored labels by class.", _confusion, "actual", "predicted"),
    counter("class_scored", "Scored labels of a class.", _caught(1), "class"),
    counter("class_caught", "Those that were not taken for another class.", _caught(0), "class"),
    counter("drifts", "Changes of accuracy, or of a rare class's recall, that ADWIN found.",
            lambda f: {"worse": 0, "better": 0} | f.process.drifts, "direction"),
    # Each total has its own series from the start, so that increase() sees the first one.
    counter("dead_letters", "Dead letters.", lambda f: sum(f.process.dead_letters.values())),
    counter("dead_letter_reasons", "Dead letters by reason.",
            lambda f: f.process.dead_letters, "reason"),
    counter("dropped", "Pending events and labels given up.",
            lambda f: sum(f.process.dropped.values())),
    counter("drop_reasons", "What was given up, by reason.", lambda f: f.process.dropped, "reason"),

    gauge("window_accuracy_ratio", f"Accuracy {_SHORT}", _accuracy, "role", "model"),
    gauge("window_log_loss", f"Mean log loss {_SHORT}", lambda f: _short(f).log_loss),
    gauge("window_labels", f"The number of labels {_LONG}", lambda f: _long(f).rows),
    gauge("window_skill_ratio", f"Skill {_LONG}",
          _by_model(lambda scores: scores.long.skill), "role", "model"),
    gauge("window_precision_ratio", f"Precision {_LONG}", _by_class("precision"), "class"),
    gauge("window_recall_ratio", f"Recall {_LONG}", _by_class("recall"), "class"),
    gauge("window_false_alarm_ratio", f"False-alarm rate {_LONG}",
          _by_class("false_alarm_rate"), "class"),
    gauge("window_auc_ratio", f"ROC AUC {_LONG}", _by_class("auc"), "class"),
    gauge("window_average_precision_ratio", f"Average precision {_LONG}",
          _by_class("average_precision"), "class"),
    gauge("window_top_recall_ratio", f"Recall with 1% of events flagged, {_LONG}",
          _by_class("recall_at_1_percent"), "class"),
    gauge("window_cost", f"Mean realised cost {_LONG}", lambda f: _long(f).cost),
    gauge("window_constant_cost", f"Mean cost of deciding one class always, {_LONG}",
          lambda f: {_class_name(y): cost for y, cost in _long(f).constant_costs.items()}, "class"),

    gauge("model_version", "The version of the served model.", lambda f: f.model.version),
    gauge("model_classes", "The classes that it knows.", lambda f: f.model.classes),
    gauge("model_dropped", "What it has dropped to stay in its bounds.",
          lambda f: f.model.dropped, "kind"),
    gauge("challenger_labels", "Labels that a challenger has learned.",
          lambda f: f.challenger_labels, "model"),
    gauge("attribute_weight", "Weights of the heaviest attributes.",
          lambda f: f.model.weights, "attribute"),
    gauge("attribute_shift_ratio", "The largest changes, 0 to 1.",
          lambda f: {each.name: each.distance for each in f.overview.own.shifts[:MAX_SHIFTS]},
          "attribute"),
    gauge("attributes", "Watched attributes by state.", _attributes, "state"),

    gauge("problem", "1 while the status names this problem.", _problems, "problem"),
    gauge("ready", "1 while the worker serves.", lambda f: f.health.is_serving),
    gauge("stuck", "1 while the loop does not turn.", lambda f: f.health.is_stuck(f.clock())),
    gauge("last_commit_timestamp_seconds", "The last commit.", lambda f: f.health.last_commit),
    gauge("lag_messages", "Unread messages.", lambda f: f.health.lag, "topic", "partition"),
    gauge("pending_events", "Events that wait for a label.", lambda f: f.health.pending_events),
    gauge("pending_labels", "Labels that wait for an event.", lambda f: f.health.pending_labels),
    histogram("latency_seconds", "From produce to committed prediction.",
              lambda f: f.health.latency),
    histogram("label_delay_seconds", "From an event to its label.", lambda f: f.health.label_delay),
]
# fmt: on


class FiguresCollector(Collector):
    def __init__(self, figures: Figures) -> None:
        self._figures = figures

    def collect(self) -> Iterable[Metric]:
        with self._figures.lock:
            self._figures.refresh()
            return [_metric(each, each.read(self._figures)) for each in METRICS]


def _metric(definition: Definition, values: Any) -> Metric:
    name = f"streambayes_{definition.name}"
    family = definition.family(name, definition.description, labels=definition.labels)
    if definition.family is HistogramMetricFamily:
        bounds = [*map(str, values.bounds.tolist()), "+Inf"]
        buckets = zip(bounds, accumulate(values.counts.tolist()), strict=True)
        family.add_metric([], list(buckets), values.sum)
        return family
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        if value is not None:
            family.add_metric(list(map(str, key if isinstance(key, tuple) else [key])), value)
    return family
