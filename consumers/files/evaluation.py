"""Test-then-train: each row is predicted, and learned when its label is due."""

import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import streambayes as sb
from consumers.files.dataset import Batch, Dataset
from consumers.files.delay import Delay, Step, with_due
from consumers.files.labels import label_list
from consumers.files.models import Model, classifiers_of, process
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


class Call(NamedTuple):
    """The rows to predict and those to learn, in their order, as the arguments of `process`."""

    frame: pa.Table
    labels: pa.DictionaryArray
    predict: np.ndarray
    numbers: np.ndarray
    """Each row's place in the file, from 0."""


@dataclass
class Run:
    """One model's pass over the file."""

    model: Model
    rule: sb.MinimumRisk | None = None
    scorer: Scorer = field(default_factory=Scorer)
    seconds: float = 0.0
    """The CPU time of the model alone."""
    points: list[Point] = field(default_factory=list)
    recent: Tally = field(default_factory=Tally)

    @property
    def weights(self) -> dict[Any, float]:
        """Empty for a model per key, since each key has its own."""
        return {} if isinstance(self.model, sb.PerKey) else dict(self.model.weights)

    def answer(self, call: Call) -> sb.Answers:
        """The answers for the rows that the call predicts."""
        started = time.process_time()
        answers = process(self.model, *call)
        self.seconds += time.process_time() - started
        return answers if call.predict.all() else _rows_of(answers, call.predict)

    def score(self, batch: Batch, answers: sb.Answers, known: np.ndarray) -> None:
        decisions = losses = None
        if self.rule is not None:
            decisions = self.rule.decide(answers, batch.features)
            losses = partial(self.rule.losses, batch.features)
        labels = label_list(batch.labels)
        self.recent += self.scorer.add(labels, answers, decisions, losses=losses, known=known)

    def mark(self, row: int) -> None:
        recent = self.recent
        self.points.append(Point(row, recent.accuracy, recent.baselines, self.weights))
        self.recent = Tally()


def evaluate(
    batches: Iterable[Batch],
    models: Mapping[str, Model],
    delay: Delay,
    loss: Loss | None = None,
    marks: range = range(0),
) -> dict[str, Run]:
    """Score the models, and keep a `Point` after each of the `marks` rows.

    The marks only cut the answers. The models get the same calls, and take as long, without them.
    """
    runs = {
        name: Run(model, sb.MinimumRisk(model, loss) if loss else None)
        for name, model in models.items()
    }
    for model in models.values():  # so that no timing includes loading the code for frames
        classifiers_of(model)[0].process(pa.table({"warm-up": [0.0]}))
    end = 0
    for batch, known, call in _calls(batches, delay):
        first = end
        end += batch.rows
        cuts = [first, *(row for row in marks if first < row < end), end]
        for run in runs.values():
            answers = run.answer(call)
            for start, stop in pairwise(cuts):
                rows = slice(start - first, stop - first)
                run.score(
                    batch.slice(rows.start, stop - start), _rows_of(answers, rows), known[rows]
                )
                if stop in marks:
                    run.mark(stop)
    return runs


def report_marks(rows: int) -> range:
    """The rows after which a report has a point: evenly spaced, and ending with the last."""
    step = max(rows // _REPORT_POINTS, _FEWEST_ROWS_A_POINT)
    return range(min(rows % step + step, rows), rows + 1, step)


def trace_weights(runs: Iterable[Run], data: Dataset, delay: Delay, marks: range) -> None:
    """Give each point its own weights, where one batch of `evaluate` covered several points."""
    for run in runs:
        if marks.step >= data.batch_rows or set(run.weights.values()) <= {1.0}:
            continue
        twin = Run(run.model.clone())
        point = 0
        seen = 0
        for batch, _, call in _calls(data.batches(marks.step), delay):
            twin.answer(call)
            seen += batch.rows
            while point < len(run.points) and run.points[point].row <= seen:
                run.points[point] = run.points[point]._replace(weights=twin.weights)
                point += 1


def _calls(batches: Iterable[Batch], delay: Delay) -> Iterator[tuple[Batch, np.ndarray, Call]]:
    """Each batch, how many labels are known at each of its rows, and the call that answers it."""
    first = 0
    if delay.is_zero:
        for batch in batches:
            numbers = np.arange(first, first + batch.rows)
            everything = np.ones(batch.rows, bool)
            yield batch, numbers, Call(batch.features, batch.labels, everything, numbers)
            first += batch.rows
        return
    for step in with_due(batches, delay):
        if not step.batch.rows:
            return
        yield step.batch, step.known, _interleave(step, np.arange(first, first + step.batch.rows))
        first += step.batch.rows


def _interleave(step: Step, numbers: np.ndarray) -> Call:
    """Each row to predict, after the rows whose labels arrive before it."""
    batch, due, known = step
    due_numbers = np.arange(known[-1] - due.rows, known[-1])
    order = np.argsort(np.concatenate([known, due_numbers]), kind="stable")
    predict = order < batch.rows
    return Call(
        pa.concat_tables([batch.features, due.features]).take(order),
        due.labels.take(pa.array(order - batch.rows, mask=predict)),
        predict,
        np.concatenate([numbers, due_numbers])[order],
    )


def _rows_of(answers: sb.Answers, rows: slice | np.ndarray) -> sb.Answers:
    return sb.Answers(
        answers.classes, answers.probabilities[rows], answers.known[rows], answers.best[rows]
    )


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
    scores["rows_per_second"] = rows / run.seconds if run.seconds else None
    return scores
