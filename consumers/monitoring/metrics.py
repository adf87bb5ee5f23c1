"""The figures as Prometheus metrics.

Counters hold what this process committed and start from zero, so they sum across workers
however partitions move.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, islice
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from consumers.monitoring.durations import Durations
from consumers.monitoring.figures import WINDOW, Figures
from consumers.monitoring.shift import short_name
from consumers.monitoring.status import is_stuck
from consumers.scoring import BASELINES

MAX_CLASSES = 40
MAX_WEIGHTS = 40
MAX_SHIFTS = 20


class FiguresCollector(Collector):
    def __init__(self, figures: Figures) -> None:
        self._figures = figures

    def collect(self) -> Iterable[Metric]:
        figures = self._figures
        with figures.lock:
            figures.summarise()
            metrics = [*_counters(figures), *_quality(figures), *_service(figures)]
        return [*metrics, *_attributes(figures)]


def _counters(figures: Figures) -> Iterator[Metric]:
    totals, tally = figures.process, figures.process.tally
    yield _counter("events", "Events whose prediction was committed.", totals.events)
    yield _counter("labels", "Labels learned.", totals.labels)
    yield _counter("scored", "Labels whose event had been given an answer.", tally.answered)
    yield _counter("correct", "Scored labels that were predicted right.", tally.correct)
    yield _counter("rejected", "Scored labels whose decision was no class.", tally.rejected)
    yield _counter("log_loss", "Log loss of the scored labels, in nats.", tally.log_loss_sum)
    hits = dict(zip(BASELINES, tally.baseline_hits, strict=True))
    yield _counter("baseline_correct", "Scored labels that a baseline got right.", hits, "baseline")
    drifts = {"worse": 0, "better": 0} | totals.drifts
    yield _counter("drifts", "Changes of the error rate that ADWIN found.", drifts, "direction")
    # Each total has its own series from the start, so that increase() sees the first one.
    yield _counter("dead_letters", "Dead letters.", sum(totals.dead_letters.values()))
    yield _counter("dead_letter_reasons", "Dead letters by reason.", totals.dead_letters, "reason")
    yield _counter("dropped", "Pending events and labels given up.", sum(totals.dropped.values()))
    yield _counter("drop_reasons", "What was given up, by reason.", totals.dropped, "reason")

    names = {label: short_name(label) for label in figures.codebook.labels[:MAX_CLASSES]}
    cells: Any = Counter()
    for pair, count in tally.confusion.items():
        cells[tuple(names.get(label, "(others)") for label in pair)] += count
    yield _counter("confusion", "Scored labels by class.", cells, "actual", "predicted")


def _quality(figures: Figures) -> Iterator[Metric]:
    last = f"over this worker's last {WINDOW} scored labels."
    roles = [
        ("champion", "champion"),
        *(("baseline", name) for name in BASELINES),
        *(("challenger", name) for name in figures.challengers),
    ]
    accuracy = dict(zip(roles, figures.accuracy, strict=True))
    yield _gauge("window_accuracy_ratio", f"Accuracy {last}", accuracy, "role", "model")
    yield _gauge("window_log_loss", f"Mean log loss {last}", figures.window.log_loss)
    yield _gauge("window_cost", f"Mean realised cost {last}", figures.window.cost)
    weights = dict(islice(figures.weights.items(), MAX_WEIGHTS))
    yield _gauge("attribute_weight", "Weights of the heaviest attributes.", weights, "attribute")


def _service(figures: Figures) -> Iterator[Metric]:
    yield _gauge("ready", "1 once state is restored.", figures.ready)
    yield _gauge("stuck", "1 while the loop does not turn.", is_stuck(figures))
    yield _gauge("last_commit_timestamp_seconds", "The last commit.", figures.last_commit)
    yield _gauge("lag_messages", "Unread messages.", figures.lag, "topic", "partition")
    yield _gauge("pending_events", "Events that wait for a label.", figures.pending)
    yield _histogram("latency_seconds", "From produce to committed prediction.", figures.latency)
    yield _histogram("label_delay_seconds", "From an event to its label.", figures.label_delay)


def _attributes(figures: Figures) -> Iterator[Metric]:
    shifts = figures.shift.report()
    top = {shift.name: shift.distance for shift in shifts[:MAX_SHIFTS]}
    yield _gauge("attribute_shift_ratio", "The largest changes, 0 to 1.", top, "attribute")
    states = Counter(shift.state for shift in shifts)
    by_state = {state: states[state] for state in ("steady", "shifted", "missing", "new")}
    yield _gauge("attributes", "Watched attributes by state.", by_state, "state")


def _counter(name: str, description: str, values: Any, *labels: str) -> Metric:
    return _fill(CounterMetricFamily(f"streambayes_{name}", description, labels=labels), values)


def _gauge(name: str, description: str, values: Any, *labels: str) -> Metric:
    return _fill(GaugeMetricFamily(f"streambayes_{name}", description, labels=labels), values)


def _fill(family: CounterMetricFamily | GaugeMetricFamily, values: Any) -> Metric:
    """`values` is one number, or numbers by label value or by tuple of them. None is left out."""
    for key, value in values.items() if isinstance(values, Mapping) else [((), values)]:
        if value is not None:
            family.add_metric(list(map(str, key if isinstance(key, tuple) else [key])), value)
    return family


def _histogram(name: str, description: str, durations: Durations) -> Metric:
    bounds = [*map(str, durations.bounds.tolist()), "+Inf"]
    buckets = list(zip(bounds, accumulate(durations.counts.tolist()), strict=True))
    return HistogramMetricFamily(f"streambayes_{name}", description, buckets, durations.sum)
