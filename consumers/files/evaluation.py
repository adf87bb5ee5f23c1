"""Test-then-train: each row is predicted, and learned when its label is due."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import streambayes as sb
from consumers.files.dataset import Batch, Dataset
from consumers.files.delay import Delay, Step, with_due
from consumers.files.labels import label_list
from consumers.files.learner import Learner, rows_of
from consumers.files.models import Model
from consumers.scoring import Scorer, Tally

Loss = Mapping[Any, Mapping[Any, float | str]]

_REPORT_POINTS = 100
_FEWEST_ROWS_A_POINT = 20


class Point(NamedTuple):
    """The scores since the point before, and the weights at `row`."""

    row: int
    accuracy: float | None
    baselines: dict[str, float | None]
    weights: dict[Any, float]


class Run:
    """One model's pass over the file, with a `Point` after each of the `marks` rows.

    The marks only cut the answers. The model gets the same calls, and takes as long, without them.
    """

    def __init__(self, learner: Learner, loss: Loss | None, marks: range) -> None:
        self.learner = learner
        self.model = learner.model
        self.rule = sb.MinimumRisk(self.model, loss) if loss else None
        self.scorer = Scorer()
        self.points: list[Point] = []
        self._marks = marks
        self._recent = Tally()

    def take(self, step: Step) -> None:
        for piece, answers in self.learner.take(step):
            first = piece.first
            end = first + piece.batch.rows
            for start, stop in pairwise([first, *(r for r in self._marks if first < r < end), end]):
                rows = slice(start - first, stop - first)
                batch = piece.batch.slice(rows.start, stop - start)
                self._score(batch, rows_of(answers, rows), piece.known[rows])
                if stop in self._marks:
                    self._mark(stop)

    def _score(self, batch: Batch, answers: sb.Answers, known: np.ndarray) -> None:
        decisions = losses = None
        if self.rule is not None:
            decisions = self.rule.decide(answers, batch.features)
            losses = partial(self.rule.losses, batch.features)
        labels = label_list(batch.labels)
        tally = self.scorer.add(labels, answers, decisions, losses=losses, known=known)
        if self._marks:
            self._recent += tally

    def _mark(self, row: int) -> None:
        recent = self._recent
        self.points.append(Point(row, recent.accuracy, recent.baselines, self.learner.weights))
        self._recent = Tally()


def evaluate(
    data: Dataset,
    batches: Iterable[Batch],
    models: Mapping[str, Model],
    delay: Delay,
    loss: Loss | None = None,
    marks: range = range(0),
) -> dict[str, Run]:
    """Score the models on the `batches` of `data`."""
    late = delay.usual_rows(data)
    runs = {name: Run(Learner(model, late), loss, marks) for name, model in models.items()}
    for step in _steps(batches, delay):
        for run in runs.values():
            run.take(step)
    return runs


def report_marks(rows: int) -> range:
    """The rows after which a report has a point: evenly spaced, and ending with the last."""
    step = max(rows // _REPORT_POINTS, _FEWEST_ROWS_A_POINT)
    return range(min(rows % step + step, rows), rows + 1, step)


def trace_weights(runs: Iterable[Run], data: Dataset, delay: Delay, marks: range) -> None:
    """Give each point its own weights, where one batch of `evaluate` covered several points."""
    for run in runs:
        if marks.step >= data.batch_rows or set(run.learner.weights.values()) <= {1.0}:
            continue
        twin = Learner(run.learner.untrained, delay.usual_rows(data))
        traced = 0
        for step in _steps(data.batches(marks.step), delay):
            for piece, _ in twin.take(step):
                seen = piece.first + piece.batch.rows
                while traced < len(run.points) and run.points[traced].row <= seen:
                    run.points[traced] = run.points[traced]._replace(weights=twin.weights)
                    traced += 1


def _steps(batches: Iterable[Batch], delay: Delay) -> Iterator[Step]:
    """The steps that have rows to predict. With no delay, a batch is its own due rows."""
    if not delay.is_zero:
        yield from (step for step in with_due(batches, delay) if step.batch.rows)
        return
    first = 0
    for batch in batches:
        yield Step(batch, batch, np.arange(first, first + batch.rows), first)
        first += batch.rows


def summary(runs: Mapping[str, Run], data: Dataset, delay: Delay) -> dict[str, Any]:
    """The result, ready for JSON."""
    baselines = next(iter(runs.values())).scorer.tally.baselines
    return {
        "rows": data.rows,
        "unlabelled": data.rows - data.labelled,
        "delay": delay.rows,
        "delay_seconds": delay.seconds,
        "per": data.attributes.key,
        "models": {name: _scores(run, data.rows) for name, run in runs.items()},
        "baselines": {name: {"accuracy": accuracy} for name, accuracy in baselines.items()},
    }


def _scores(run: Run, rows: int) -> dict[str, Any]:
    tally = run.scorer.tally
    scores = tally.summary()
    if run.rule is None:
        del scores["cost"], scores["constant_costs"], scores["rejected"]
    else:
        scores["decisions"] = tally.per_decision()
    if isinstance(run.model, sb.PerKey):
        scores["keys"] = len(run.model.models)
    scores["classes"] = tally.per_class()
    seconds = run.learner.seconds
    scores["rows_per_second"] = rows / seconds if seconds else None
    return scores
