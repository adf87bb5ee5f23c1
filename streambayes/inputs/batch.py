"""A batch of rows, labels and weights, checked whole before anything is learned."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from streambayes.answers import is_dicts
from streambayes.engine.fields import Vector
from streambayes.errors import BadRows
from streambayes.inputs.admission import are_counts
from streambayes.inputs.buffer import Buffer
from streambayes.inputs.encoder import Encoder
from streambayes.inputs.kinds import COUNT
from streambayes.inputs.rows import Rows, Steps
from streambayes.inputs.schema import Schema
from streambayes.inputs.values import Label, as_label, as_weight, class_key
from streambayes.limits import MOST_CLASSES

_FIRST_ROWS = 32


def check_label(
    schema: Schema, value: Any, room: int, pending: Mapping[Label, Label] = {}
) -> Label:
    """`value` as a label, if it is known or there is `room` for it beside the `pending` ones."""
    label = schema.as_class(as_label(value), pending)
    is_new = label not in schema.class_numbers and class_key(label) not in pending
    if is_new and len(pending) >= room:
        raise ValueError(f"the label {label!r} would pass the limit of {MOST_CLASSES:,} classes")
    return label


def read_weights(w: Any, count: int) -> tuple[Vector, dict[int, str]]:
    """A weight for each of so many rows, and the reason for each that is wrong."""
    if np.ndim(w) == 0:
        return np.full(count, as_weight(w)), {}
    weights = np.array(w, float)
    if weights.shape != (count,):
        raise ValueError(f"X has {count:,} rows, but w has {len(w):,} weights")
    reasons = {}
    for row in np.flatnonzero(~((weights > 0) & (weights < 1e6))).tolist():
        try:
            as_weight(weights[row].item())
        except ValueError as error:
            reasons[row] = str(error)
    return weights, reasons


def _factorise(y: Any) -> tuple[list[Any], Vector]:
    if not isinstance(y, list | tuple):
        from streambayes.inputs.columns import distinct

        y, index = distinct(y)
        if len(y) < len(index):
            return y, index
    try:
        numbers = {value: number for number, value in enumerate(dict.fromkeys(y))}
    except TypeError:  # an unhashable label, which the check refuses
        return list(y), np.arange(len(y))
    return list(numbers), np.fromiter(map(numbers.__getitem__, y), np.int64, len(y))


class Batch:
    """Raises `BadRows` for all that is wrong. Only if `partly_labelled` may a label be None."""

    def __init__(
        self, encoder: Encoder, X: Any, y: Any, w: Any, partly_labelled: bool, room: int
    ) -> None:
        self.encoder = encoder
        self.room = room  # for new classes
        self.reasons = dict[int, str]()
        self.source: Any = X
        self.first_rows: Buffer | None = None  # of a list, read while it was checked
        try:
            self._read_rows(X)
        except BadRows as error:
            self.reasons = error.reasons
        self.count = X.shape[0] if hasattr(X, "shape") else len(X)
        self.weights, bad_weights = read_weights(w, self.count)
        self.reasons |= bad_weights
        self.classes: dict[Label, int] = {}
        self.labels = np.full(self.count, -1, np.int32)
        if y is not None or not partly_labelled:
            self._read_labels(y, partly_labelled)
        if self.reasons:
            raise BadRows(self.reasons)
        if y is None and not isinstance(self.source, list):
            self.source.check_known()

    def _read_rows(self, X: Any) -> None:
        encoder = self.encoder
        rows = list(X) if is_dicts(X) else None
        if rows is None:
            from streambayes.inputs import columns, frames

            rows = columns.stored_entries(X) if self._may_be_counts(X) else None
            if rows is None:
                self.source = frames.Table(X, encoder)
                return
        self.source, self.first_rows = encoder.check_many(rows)

    def _may_be_counts(self, X: Any) -> bool:
        """Whether the zeros of `X`, if it is sparse, can be left out. river's are in frames."""
        from streambayes.inputs.columns import stored_entries

        kinds = self.encoder.kinds
        schema = self.encoder.schema
        if kinds.default == COUNT or schema.guesses_counts:
            return True
        if schema.by_name or kinds.default or kinds.named or not hasattr(X, "sparse"):
            return False
        return are_counts(stored_entries(X[:_FIRST_ROWS]) or [])

    def _read_labels(self, y: Any, partly_labelled: bool) -> None:
        if y is None or isinstance(y, str) or not hasattr(y, "__len__") or len(y) != self.count:
            raise ValueError(f"X has {self.count:,} rows, so y must hold that many labels")
        if len(getattr(y, "shape", ())) > 1:
            raise ValueError(f"y must be one column of labels, but has the shape {y.shape}")
        values, index = _factorise(y)
        learned = self.weights > 0
        learned[list(self.reasons)] = False
        order: Any = range(len(values))
        if not learned.all():
            order = dict.fromkeys(index[learned].tolist())
        schema = self.encoder.schema
        numbers = np.full(len(values), -1, np.int32)
        faults = {}
        pending: dict[Label, Label] = {}
        for position in [*order, *set(range(len(values))).difference(order)]:
            if values[position] is None and partly_labelled:
                continue
            try:
                label = check_label(schema, values[position], self.room, pending)
            except ValueError as error:
                faults[position] = str(error)
                continue
            if label in schema.class_numbers:
                numbers[position] = schema.class_numbers[label]
            elif position in order:
                new = len(schema.classes) + len(self.classes)
                numbers[position] = self.classes.setdefault(label, new)
                pending[class_key(label)] = label
        if faults:
            rows = np.flatnonzero(np.isin(index, list(faults))).tolist()
            self.reasons = {row: faults[index[row]] for row in rows} | self.reasons
        self.labels = numbers.take(index, out=self.labels, mode="clip")
        if not learned.all():
            self.labels[~learned] = -1

    def begin(self, predict: Any) -> Steps:
        """Say what to do with each row. The caller adds the new `classes` to the schema."""
        asked = np.full(self.count, np.asarray(predict, bool), np.uint8)
        classes = len(self.encoder.schema.classes) + len(self.classes)
        return Steps(self.labels, self.weights, asked, classes)

    def segments(self) -> Iterator[Rows]:
        """Encode the rows. Each segment must be run before the next is taken."""
        learning = self.labels >= 0
        if isinstance(self.source, list):
            return self.encoder.segments(self.source, learning.tolist(), self.first_rows)
        return self.source.segments(learning)
