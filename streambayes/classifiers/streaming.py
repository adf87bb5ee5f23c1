"""Predicting and learning, a row or a batch at a time."""

from collections.abc import Sequence
from typing import Any

from river import base

from streambayes.answers import Answers, choices_like, is_dicts, probabilities_like
from streambayes.classifiers import pruning
from streambayes.classifiers.core import Core
from streambayes.classifiers.turnover import Turnover, may_drop_classes
from streambayes.inputs.batch import Batch, check_label
from streambayes.inputs.buffer import OneRow
from streambayes.inputs.encoder import Row
from streambayes.inputs.exchange import Exchange, Receipt
from streambayes.inputs.reader import TO_PREDICT
from streambayes.inputs.unknown import check_dicts
from streambayes.inputs.values import Label, as_weight


class StreamingClassifier(base.Classifier):
    """Every call takes the lock, checks its input and runs the classifier's one loop.

    The one-row calls first try to do all that in compiled code: see shortcut.py.
    """

    _core: Core
    _lock: Any
    _longest_receipt = 0  # floats; a classifier that gives none ignores them

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """The probability of each class; empty before anything is learned."""
        answer: dict[Any, float] = {}
        core = self._core
        if not core.take_shortcut(self._lock, core.shortcut, x, None, answer):
            with self._lock:
                row = self._encode_to_predict(x)
                row.label[0] = -1
                self._core.run_to_end(row.address, answer)
        return answer

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn that `x` has the label `y`, as if from `w` such rows."""
        core = self._core
        if w == 1.0 and core.take_shortcut(self._lock, core.shortcut, x, y, None):
            return
        with self._lock:
            core = self._core
            try:
                label = core.schema.class_numbers[y]
            except (KeyError, TypeError):
                return self._learn_any(x, y, w)
            is_routine = w == 1.0 and core.is_sound and not core.needs_reviews
            row = core.one_row
            if is_routine and core.read(core.reader, row.address, x, None):
                row.label[0] = label
                core.run_to_end(row.address)
            elif is_routine and core.encoder.pending:
                core.learn_pending(label)
            else:
                self._learn_any(x, y, w, was_offered=is_routine)

    def _encode_to_predict(self, x: Row) -> OneRow:
        core = self._core
        core.prepare()
        if core.read(core.reader, core.one_row.address, x, TO_PREDICT):
            return core.one_row
        if core.encoder.pending:
            core.encoder.resolve(core.one_row, (False,), 0)
            return core.one_row
        checked = core.encoder.check_one(x, core.one_row, was_offered=True)
        core.make_room(core.encoder.encode_one(checked, core.one_row, learning=False))
        return core.one_row

    def _learn_any(self, x: Row, y: Any, w: Any, was_offered: bool = False) -> None:
        """Learn a row that may hold something new, or have a weight."""
        core = self._core
        core.prepare()
        label: Label = check_label(core.schema, y, pruning.room_for_classes(core))
        weight = 1.0 if w == 1.0 else as_weight(w)
        row = core.one_row
        checked = core.encoder.check_one(x, row, was_offered)
        if not weight:
            return
        core.begin_learning()
        is_new = label not in core.schema.class_numbers
        row.label[0] = core.schema.add_class(label)
        row.weight[0] = weight
        core.make_room(core.encoder.encode_one(checked, row, learning=True))
        core.run_to_end(row.address)
        row.weight[0] = 1.0
        if is_new or core.needs_reviews:
            pruning.after_row(core, is_new)
        core.end_learning()

    def process(
        self,
        X: Any,
        y: Any = None,
        predict: Any = True,
        w: Any = 1.0,
        receipts: Sequence[Receipt] | None = None,
    ) -> Answers:
        """Go through a batch in order: predict a row, then learn it unless its label is None.

        `X` is a list of dicts, a frame or a 2-D array. `predict` and `w` are one value, or one for
        each row. Raises `BadRows`, having changed nothing, if any row cannot be used.

        `AdaptiveBayes` learns from what it said about a row at the time. Given `receipts`, it
        leaves keeping that to the caller: it gives one for each row that it predicts, and takes
        each labelled row's from the list, which holds None for a row that has none.
        """
        return self._process(X, y, predict, w, partly_labelled=True, receipts=receipts)

    def _process(
        self,
        X: Any,
        y: Any,
        predict: Any,
        w: Any,
        partly_labelled: bool,
        receipts: Sequence[Receipt] | None = None,
    ) -> Answers:
        with self._lock:
            core = self._core
            core.prepare()
            batch = Batch(core.encoder, X, y, w, partly_labelled, pruning.room_for_classes(core))
            exchange = None
            if receipts is not None and self._longest_receipt:
                exchange = Exchange(receipts, batch.count, self._longest_receipt)
            classes = [*core.schema.classes, *batch.classes]
            steps = batch.begin(predict)
            run = core.run
            is_learning = batch.labels.max(initial=-1) >= 0
            if is_learning:
                core.begin_learning()
                if may_drop_classes(core, len(batch.classes)):
                    run = Turnover(core, classes).run
                else:
                    core.schema.add_classes(batch.classes)
            done = 0
            for rows in batch.segments():
                first = done
                done += rows.count
                if exchange:
                    exchange.attach(rows, first)
                run(rows.follow(steps, first))
                if is_learning and core.schema.needs_pause:
                    pruning.tidy(core)
            core.is_sound = True
            issued = exchange.issued() if exchange else None
            return Answers(classes, steps.probabilities, steps.known, steps.best, issued)

    def check(self, X: Any, y: Any = None) -> None:
        """Raise `BadRows` if `process` would."""
        with self._lock:
            self._core.prepare()
            Batch(self._core.encoder, X, y, 1.0, True, pruning.room_for_classes(self._core))

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        self._process(X, y, False, w, partly_labelled=False)

    def predict_proba_many(self, X: Any) -> Any:
        """A column for each class, in the type of `X`."""
        return probabilities_like(X, self._answer_table(X))

    def predict_many(self, X: Any) -> Any:
        answers = self._answer_table(X)
        return choices_like(X, answers.classes, answers.best)

    def _answer_table(self, X: Any) -> Answers:
        """As `process`, which must answer any events, but dicts are held to the rule for frames."""
        answers = self.process(X)
        if isinstance(X, list) and is_dicts(X):
            with self._lock:
                check_dicts(self._core.encoder, X)
        return answers

    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        """Learn the rows, and return each one's probabilities from just before it was learned."""
        return probabilities_like(X, self._process(X, y, True, w, partly_labelled=False))

    def warm_up(self) -> None:
        """Compile the kernels, or load them from the cache, now rather than at the first row."""
        with self._lock:
            self._core.prepare()
