"""Runs a batch during which classes may come and go, as its rows would run one at a time.

The batch's labels and answers keep one numbering: the model's classes at the start, then the
batch's new ones. It is cut wherever a class is new or a review is due, and each piece is
translated to the model's numbering and back.
"""

import numpy as np

from streambayes import limits
from streambayes.classifiers import pruning
from streambayes.classifiers.core import Core
from streambayes.engine.fields import Vector
from streambayes.inputs.rows import Rows
from streambayes.inputs.values import Label
from streambayes.statistics.census import FEW_ONE_OFFS, REVIEW_EVERY

_LONGEST_PIECE = 1 << 14  # rows


def may_drop_classes(core: Core, new_classes: int) -> bool:
    if core.needs_reviews or not new_classes:
        return core.needs_reviews
    is_full = len(core.schema.classes) + new_classes > limits.MOST_CLASSES
    return is_full or core.state.census.one_offs() + new_classes > FEW_ONE_OFFS


class Turnover:
    def __init__(self, core: Core, classes: list[Label]) -> None:
        self._core = core
        self._classes = classes
        self._positions = {label: position for position, label in enumerate(classes)}

    def run(self, rows: Rows) -> None:
        core = self._core
        count = rows.count
        first = 0
        while first < count:
            position = rows.labels[first]
            is_new = position >= 0 and self._classes[position] not in core.schema.class_numbers
            if is_new:
                core.schema.add_class(self._classes[position])
            longest = 1 if is_new else min(count - first, _LONGEST_PIECE)
            columns = np.fromiter(map(self._positions.get, core.schema.classes), np.int32)
            end = first + self._translate(rows.labels[first : first + longest], columns)
            rows.done = first
            rows.count = end
            core.run(rows)
            _move_answers(rows, slice(first, end), columns)
            if rows.labels[end - 1] >= 0:
                pruning.after_row(core, bool(is_new))
            first = end

    def _translate(self, labels: Vector, columns: Vector) -> int:
        """Put the first piece of `labels` in the model's numbers, and return its length."""
        numbers = np.full(len(self._classes) + 1, -1, np.int32)  # the last is for no label
        numbers[columns] = np.arange(len(columns))
        translated = numbers[labels]
        labelled = np.flatnonzero(labels >= 0)
        ends = [len(labels), *labelled[translated[labelled] < 0][:1]]
        due = REVIEW_EVERY - self._core.state.census.clock % REVIEW_EVERY
        if self._core.needs_reviews and due <= len(labelled):
            ends.append(labelled[due - 1] + 1)
        length = int(min(ends))
        labels[:length] = translated[:length]
        return length


def _move_answers(rows: Rows, piece: slice, columns: Vector) -> None:
    answered = piece.start + np.flatnonzero(rows.known[piece])
    if not len(answered) or np.array_equal(columns, np.arange(len(columns))):
        return
    probabilities = rows.probabilities[answered, : len(columns)]
    rows.probabilities[answered] = 0.0
    rows.probabilities[np.ix_(answered, columns)] = probabilities
    rows.best[answered] = columns[rows.best[answered]]
    rows.known[answered] = np.maximum.accumulate(columns)[rows.known[answered] - 1] + 1
