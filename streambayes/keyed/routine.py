"""Runs the groups of a batch that bring no new attribute or class, through one shared buffer.

A call of `process` costs as much as some hundred rows, and a key may have only a few. Here a key
costs one call of the compiled reader, which is also its check, and one of the loop.
"""

from typing import Any

import numpy as np

from streambayes.answers import Answers
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.core import Core
from streambayes.engine.fields import Vector
from streambayes.inputs.buffer import Buffer
from streambayes.inputs.exchange import Exchange
from streambayes.inputs.reader import MOST_WORDS
from streambayes.inputs.rows import Rows, Steps
from streambayes.inputs.values import Label

_COUNT, _DONE, _MOST_ROWS, _RUN = (
    Rows.fields[name].offset for name in ("count", "done", "most_rows", "run")
)
_LONGEST_RUN = 1 << 30


class Routine:
    """`dicts` and `labels` are sorted by group. Read every group, in order, before `run`."""

    def __init__(self, dicts: list[Any], labels: list[Any] | None) -> None:
        self._dicts = dicts
        self._labels = labels
        self._buffer = Buffer(len(dicts), sum(map(len, dicts)) + MOST_WORDS)
        self._header = self._buffer.rows.header.data
        self._places = self._buffer.rows.places.data
        self._numbers = [-1] * len(dicts)
        self._taken: list[tuple[Core, int, int, int, list[Any]]] = []

    def read(self, model: BayesClassifier, start: int, end: int) -> list[Label] | None:
        """Take these rows if the model knows their names and labels, and return its classes."""
        core = model._core
        header = self._header
        first_entry = self._places[header[_COUNT]]
        self._places[start] = first_entry
        header[_COUNT] = start
        header[_MOST_ROWS] = end
        header[_RUN] = _LONGEST_RUN
        if not core.is_sound or core.needs_reviews:
            return None
        if core.read(core.reader, self._buffer.address, self._dicts, start) < end - start:
            return None
        pending = core.encoder.pending
        if pending and not core.encoder.pending_fits():
            return None
        if self._labels is not None:
            try:
                numbers = core.schema.class_numbers
                labels = self._labels[start:end]
                self._numbers[start:end] = [-1 if y is None else numbers[y] for y in labels]
            except (KeyError, TypeError):
                return None
        self._taken.append((core, start, end, header[_RUN], pending.copy()))
        return core.schema.classes.copy()

    def run(self, weights: Vector, asked: Vector, classes: int, exchange: Exchange | None) -> None:
        self._steps = Steps(np.array(self._numbers, np.int32), weights, asked, classes)
        header = self._header
        header[_COUNT] = len(self._dicts)
        address = self._buffer.rows.follow(self._steps, 0).address
        if exchange:
            exchange.attach(self._buffer.rows, 0)
        learning = (self._steps.labels >= 0).tolist()
        for core, start, end, run, pending in self._taken:
            header[_DONE] = start
            header[_COUNT] = end
            header[_RUN] = run
            if not pending:
                core.run_to_end(address)
                continue
            core.begin_learning()
            core.encoder.pending[:] = pending
            core.encoder.resolve(self._buffer, learning, 0)
            core.make_room()
            core.run_to_end(address)
            core.end_learning()
        self._issued = exchange.issued() if exchange else None

    def answers(self, span: slice, classes: list[Label]) -> Answers:
        steps = self._steps
        probabilities = steps.probabilities[span, : len(classes)]
        receipts = self._issued and self._issued[span]
        return Answers(classes, probabilities, steps.known[span], steps.best[span], receipts)
