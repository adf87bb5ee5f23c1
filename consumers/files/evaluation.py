"""Test-then-train: each row is predicted, and learned when its label is due."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import streambayes as sb
from consumers.files.dataset import Batch
from consumers.files.delay import with_due
from consumers.files.models import process
from consumers.scoring import Scorer, Tally


class Point(NamedTuple):
    """The scores since the point before, and the weights at `row`."""

    row: int
    accuracy: float | None
    baselines: dict[str, float | None]
    weights: dict[Any, float]


@dataclass
class Run:
    """One model's pass over the file."""

    model: sb.BayesClassifier
    scorer: Scorer
    seconds: float = 0.0
    points: list[Point] = field(default_factory=list)
    recent: Tally = field(default_factory=Tally)

    def mark(self, row: int) -> None:
        recent, self.recent = self.recent, Tally()
        self.points.append(Point(row, recent.accuracy, recent.baselines, dict(self.model.weights)))


class _Steps(NamedTuple):
    """A batch as the arguments of `process`."""

    frame: pa.Table
    labels: list[Any]
    predict: Any
    numbers: np.ndarray


def evaluate(
    batches: Iterable[Batch],
    models: Mapping[str, sb.BayesClassifier],
    delay: int = 0,
    point_every: int | None = None,
) -> dict[str, Run]:
    """Score the models. With `point_every`, keep a `Point` for about that many rows."""
    runs = {name: Run(model, Scorer(delay=delay)) for name, model in models.items()}
    for model in models.values():  # so that no timing includes loading the code for frames
        model.process(pa.table({"warm-up": [0.0]}))
    row = marked = 0
    for batch, due in with_due(batches, delay):
        labels = batch.labels.to_pylist()
        if not labels:
            continue
        steps = _Steps(batch.features, labels, True, np.arange(row, row + len(labels)))
        if delay:
            steps = _interleave(batch, due, steps.numbers, delay)
        for run in runs.values():
            started = time.process_time()
            answers = process(run.model, *steps)
            run.seconds += time.process_time() - started
            run.recent += run.scorer.add(labels, _asked(answers, steps.predict))
        row += len(labels)
        if point_every and row - marked >= point_every:
            marked = row
            for run in runs.values():
                run.mark(row)
    if point_every and row > marked:
        for run in runs.values():
            run.mark(row)
    return runs


def _interleave(batch: Batch, due: Batch, numbers: np.ndarray, delay: int) -> _Steps:
    """Each row to predict, followed by the row whose label then arrives."""
    new, old = len(batch.ids), len(due.ids)
    positions = np.arange(new)
    order = np.argsort(np.concatenate([positions, positions[new - old :]]), kind="stable")
    labels = [None] * new + due.labels.to_pylist()
    return _Steps(
        pa.concat_tables([batch.features, due.features]).take(order),
        [labels[index] for index in order.tolist()],
        order < new,
        np.concatenate([numbers, numbers[new - old :] - delay])[order],
    )


def _asked(answers: sb.Answers, predict: Any) -> sb.Answers:
    if predict is True:
        return answers
    return sb.Answers(
        answers.classes,
        answers.probabilities[predict],
        answers.known[predict],
        answers.best[predict],
    )


def summary(runs: Mapping[str, Run], rows: int, labelled: int, delay: int) -> dict[str, Any]:
    """The result, ready for JSON."""
    models = {}
    for name, run in runs.items():
        metrics = run.scorer.tally.summary()
        del metrics["cost"], metrics["rejected"]
        models[name] = metrics | {"rows_per_second": rows / run.seconds if run.seconds else None}
    baselines = next(iter(runs.values())).scorer.tally.baselines
    return {
        "rows": rows,
        "unlabelled": rows - labelled,
        "delay": delay,
        "models": models,
        "baselines": {name: {"accuracy": accuracy} for name, accuracy in baselines.items()},
    }
