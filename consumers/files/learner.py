"""Gives a model rows to predict and rows to learn, in the order in which they would come."""

import time
from collections import deque
from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import streambayes as sb
from consumers.files.delay import Step
from consumers.files.models import Model, classifiers_of, process

# A receipt can only be handed back in a later call, and calls of a few rows are slow. The model's
# own memory of what it said is ample for so short a wait.
_SHORTEST_RECEIPTED_DELAY = 256  # rows


class Call(NamedTuple):
    """The rows to predict and those to learn, in their order, as the arguments of `process`."""

    frame: pa.Table
    labels: pa.DictionaryArray
    predict: np.ndarray
    numbers: np.ndarray
    """Each row's place in the file, from 0."""


class Learner:
    """A model whose labels come about `late` rows late.

    As the service does, it keeps the receipt of each answer until the label comes.
    """

    def __init__(self, model: Model, late: float) -> None:
        self.model = model
        self.untrained = model.copy()
        self.seconds = 0.0
        """The CPU time of the model alone."""
        # This call also loads the code for frames, which no timing should include.
        trial = classifiers_of(model)[0].copy().process(pa.table({"x": [0.0]}), receipts=[None])
        keeps_receipts = trial.receipts is not None and late >= _SHORTEST_RECEIPTED_DELAY
        self._receipts: deque[bytes | None] | None = deque() if keeps_receipts else None

    @property
    def weights(self) -> dict[Any, float]:
        """Empty for a model per key, since each key has its own."""
        return {} if isinstance(self.model, sb.PerKey) else dict(self.model.weights)

    def take(self, step: Step) -> Iterator[tuple[Step, sb.Answers]]:
        """Go through a step, perhaps in pieces, and give each piece with its batch's answers."""
        for piece in [step] if self._receipts is None else step.without_overlap():
            call = _at_once(piece) if piece.due is piece.batch else _interleaved(piece)
            yield piece, self._answer(call)

    def _answer(self, call: Call) -> sb.Answers:
        held = self._receipts
        due = None
        if held is not None:
            due = [None if asked else held.popleft() for asked in call.predict.tolist()]
        started = time.process_time()
        answers = process(self.model, *call, receipts=due)
        self.seconds += time.process_time() - started
        if held is not None and answers.receipts is not None:
            held.extend(compress(answers.receipts, call.predict.tolist()))
        return answers if call.predict.all() else rows_of(answers, call.predict)


def rows_of(answers: sb.Answers, rows: slice | np.ndarray) -> sb.Answers:
    return sb.Answers(
        answers.classes, answers.probabilities[rows], answers.known[rows], answers.best[rows]
    )


def _at_once(step: Step) -> Call:
    batch = step.batch
    numbers = np.arange(step.first, step.first + batch.rows)
    return Call(batch.features, batch.labels, np.ones(batch.rows, bool), numbers)


def _interleaved(step: Step) -> Call:
    """Each row to predict, after the rows whose labels arrive before it."""
    batch, due, known, first = step
    numbers = np.arange(first, first + batch.rows)
    due_numbers = np.arange(known[-1] - due.rows, known[-1])
    order = np.argsort(np.concatenate([known, due_numbers]), kind="stable")
    predict = order < batch.rows
    return Call(
        pa.concat_tables([batch.features, due.features]).take(order),
        due.labels.take(pa.array(order - batch.rows, mask=predict)),
        predict,
        np.concatenate([numbers, due_numbers])[order],
    )
