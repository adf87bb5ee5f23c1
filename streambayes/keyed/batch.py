"""A batch over many keys: checked whole, then run a key at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat
from operator import is_
from typing import TYPE_CHECKING, Any

import numpy as np

from streambayes.answers import Answers
from streambayes.engine.fields import Vector
from streambayes.errors import BadRows
from streambayes.inputs.batch import read_weights
from streambayes.inputs.exchange import Exchange, Receipt
from streambayes.inputs.values import Label
from streambayes.keyed.groups import Groups
from streambayes.keyed.routine import Routine

if TYPE_CHECKING:
    from streambayes.keyed.per_key import PerKey


class KeyedBatch:
    """Raises `BadRows` for all that is wrong. Only if `partly_labelled` may a label be None."""

    def __init__(self, owner: "PerKey", X: Any, y: Any, w: Any, partly_labelled: bool) -> None:
        self._owner = owner
        self.groups = groups = Groups(X, owner.key)
        weights, reasons = read_weights(w, len(groups.order))
        self._weights = weights[groups.order]
        self._labels = self._sorted_labels(y, partly_labelled)
        is_missing = np.ones(len(weights), bool)
        if self._labels is not None:
            is_missing = np.frombuffer(bytes(map(is_, self._labels, repeat(None))), bool)
        if not partly_labelled:
            reasons |= dict.fromkeys(groups.order[is_missing].tolist(), "the label is missing")
        is_learned = (self._weights > 0) & ~is_missing
        self._is_learned = is_learned
        self.learns: list[bool] = np.logical_or.reduceat(is_learned, groups.bounds[:-1]).tolist()
        self._classes: list[list[Label] | None] = [None] * len(groups.keys)  # of routine groups
        self._answers: dict[int, Answers] = {}  # of the others
        if groups.dicts is not None and self._weights.all():
            self._read_routine(groups.dicts)
        reasons |= self._check_others()
        if reasons:
            raise BadRows(reasons)

    def _sorted_labels(self, y: Any, partly_labelled: bool) -> list[Any] | None:
        count = len(self.groups.order)
        if y is None and partly_labelled:
            return None
        if y is None or isinstance(y, str) or not hasattr(y, "__len__") or len(y) != count:
            raise ValueError(f"X has {count:,} rows, so y must hold that many labels")
        labels = y.to_pylist() if hasattr(y, "to_pylist") else list(y)
        return list(map(labels.__getitem__, self.groups.order.tolist()))

    def _read_routine(self, dicts: list[Any]) -> None:
        self._routine = Routine(dicts, self._labels)
        find = self._owner.models.find
        for group, (start, end) in enumerate(pairwise(self.groups.bounds)):
            if (model := find(self.groups.keys[group])) is not None:
                self._classes[group] = self._routine.read(model, start, end)

    def _others(self) -> list[int]:
        return [group for group, classes in enumerate(self._classes) if classes is None]

    def _labels_of(self, group: int) -> list[Any] | None:
        return None if self._labels is None else self._labels[self.groups.span(group)]

    def _check_others(self) -> dict[int, str]:
        owner = self._owner
        reasons: dict[int, str] = {}
        room = owner.max_keys - len(owner.models)
        for group in self._others():
            key = self.groups.keys[group]
            span = self.groups.span(group)
            numbers = self.groups.order[span]
            try:
                owner.models.get(key, owner.model).check(
                    self.groups.rows(group), self._labels_of(group)
                )
            except BadRows as error:
                reasons |= {int(numbers[row]): reason for row, reason in error.reasons.items()}
            if self.learns[group] and key not in owner.models:
                room -= 1
                if room < 0:
                    refused = numbers[self._is_learned[span]].tolist()
                    reasons |= dict.fromkeys(refused, owner.refusal(key))
        return reasons

    def run(self, predict: Any, receipts: Sequence[Receipt] | None) -> None:
        order = self.groups.order
        exchange = None
        if receipts is not None and (longest := self._owner.model._longest_receipt):
            if len(receipts) == len(order):  # else the exchange refuses them
                receipts = list(map(receipts.__getitem__, order.tolist()))
            exchange = Exchange(receipts, len(order), longest)
        asked = np.full(len(order), np.asarray(predict, bool), np.uint8)[order]
        routine = [classes for classes in self._classes if classes is not None]
        if routine:
            self._routine.run(self._weights, asked, max(map(len, routine)), exchange)
        for group in self._others():
            span = self.groups.span(group)
            model = self._owner.model_for(self.groups.keys[group], create=self.learns[group])
            self._answers[group] = model.process(
                self.groups.rows(group),
                self._labels_of(group),
                asked[span],
                self._weights[span],
                None if receipts is None else receipts[span],
            )

    def answers(self, group: int) -> Answers:
        classes = self._classes[group]
        if classes is None:
            return self._answers[group]
        return self._routine.answers(self.groups.span(group), classes)


class KeyedAnswers:
    """The answers to a batch. Iterate for each key, its rows' numbers and their `Answers`."""

    def __init__(self, batch: KeyedBatch) -> None:
        self._batch = batch

    def __iter__(self) -> Iterator[tuple[str, Vector, Answers]]:
        groups = self._batch.groups
        for group, key in enumerate(groups.keys):
            yield key, groups.order[groups.span(group)], self._batch.answers(group)

    @property
    def learned(self) -> list[str]:
        """The keys whose models have learned something."""
        keys = self._batch.groups.keys
        return [key for key, learns in zip(keys, self._batch.learns, strict=True) if learns]

    def together(self) -> Answers:
        """All rows over the classes of all keys, as for scoring. Another key's class gets 0."""
        parts = list(self)
        classes = list(dict.fromkeys(label for *_, each in parts for label in each.classes))
        positions = {label: position for position, label in enumerate(classes)}
        count = len(self._batch.groups.order)
        probabilities = np.zeros((count, len(classes)))
        best = np.full(count, -1, np.int32)
        receipts = np.full(count, None)
        for _, rows, each in parts:
            receipts[rows] = np.array(each.receipts, object)
            columns = np.array([*map(positions.get, each.classes), -1])
            probabilities[rows[:, None], columns[:-1]] = each.probabilities
            best[rows] = columns[each.best]
        known = np.where(best >= 0, len(classes), 0).astype(np.int32)
        has_receipts = any(each.receipts is not None for *_, each in parts)
        return Answers(
            classes, probabilities, known, best, receipts.tolist() if has_receipts else None
        )
