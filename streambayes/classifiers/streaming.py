"""Predicting and learning, a row or a batch at a time."""

import threading
from typing import Any

from river import base

from streambayes.answers import Answers, choices_like, probabilities_like
from streambayes.classifiers.core import Core
from streambayes.inputs.batch import Batch, check_label
from streambayes.inputs.encoder import MISFIT, Row
from streambayes.inputs.slot import Slot
from streambayes.inputs.values import Label, as_weight


class StreamingClassifier(base.Classifier):
    """Every call checks its input, then takes the lock and runs the classifier's one kernel.

    The one-row calls try the slot's plan in line, since a further Python call would cost as much
    as the kernel does.
    """

    def _attach(self, core: Core) -> None:
        self._core, self._lock, self._address = core, threading.RLock(), core.state.address
        self._planned, self._unplanned = Slot(), Slot()
        self._kernel: Any = None  # these three save look-ups, and are set by the first call
        self._classes: list[Label] = []
        self._class_numbers: dict[Label, int] = {}
        core.refit()

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """The probability of each class; empty before anything is learned."""
        with self._lock:
            slot = self._planned
            try:
                if type(x) is not dict or len(x) != slot.size:
                    raise KeyError
                slot.pack(*slot.read(x))
            except MISFIT:
                slot = self._hold(x)
            slot.label[0] = -1
            self._kernel(self._address, slot.address)
            return dict(zip(self._classes, slot.probabilities))  # noqa: B905

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn that `x` has the label `y`, as if from `w` such rows."""
        with self._lock:
            slot = self._planned
            try:
                if type(x) is not dict or len(x) != slot.size or w != 1.0:
                    raise KeyError
                slot.label[0] = self._class_numbers[y]
                slot.pack(*slot.read(x))
            except MISFIT:
                self._learn_unplanned(x, check_label(self._core.schema, y), as_weight(w))
            else:
                if self._kernel(self._address, slot.address):
                    self._core.deflate()

    def _learn_unplanned(self, x: Row, label: Label, weight: float) -> None:
        slot = self._hold(x, label if weight else None)
        if weight:
            slot.label[0], slot.weight[0] = self._class_numbers[label], weight
            if self._kernel(self._address, slot.address):
                self._core.deflate()
            if self._core.thin():
                self._follow_schema()

    def _hold(self, x: Row, label: Label | None = None) -> Slot:
        """Check any row and encode it. With a label, it is to be learned."""
        core = self._core
        core.encoder.kinds.check_row(x)
        if label is not None:
            core.schema.add_class(label)
        codes, values = core.encoder.entries(x, learning=label is not None)
        if core.make_room(len(codes)) or self._planned.plan is not core.encoder.plan:
            self._follow_schema()
        self._unplanned = slot = self._unplanned.fitting(len(codes), len(self._classes))
        slot.hold(codes, values)
        return slot

    def _follow_schema(self) -> None:
        schema, plan = self._core.schema, self._core.encoder.plan
        self._kernel = self._core.kernel
        self._classes, self._class_numbers = schema.classes, schema.class_numbers
        self._planned = self._planned.fitting(len(plan.codes), len(schema.classes))
        if self._planned.plan is not plan:
            self._planned.follow(plan)

    def process(self, X: Any, y: Any = None, predict: Any = True, w: Any = 1.0) -> Answers:
        """Go through a batch in order: predict a row, then learn it unless its label is None.

        `X` is a list of dicts, a frame or a 2-D array. `predict` and `w` are one value, or one for
        each row. Raises `BadRows`, having changed nothing, if any row cannot be used.
        """
        return self._process(X, y, predict, w, partly_labelled=True)

    def _process(self, X: Any, y: Any, predict: Any, w: Any, partly_labelled: bool) -> Answers:
        with self._lock:
            core = self._core
            batch = Batch(core.encoder, X, y, w, partly_labelled)
            steps, done = batch.begin(predict), 0
            for rows in batch.segments():
                core.run(rows.follow(steps, done))
                done += rows.count
            self._follow_schema()
            return Answers(list(core.schema.classes), steps.probabilities, steps.known, steps.best)

    def check(self, X: Any, y: Any = None) -> None:
        """Raise `BadRows` if `process` would."""
        with self._lock:
            Batch(self._core.encoder, X, y, 1.0, partly_labelled=True)

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        self._process(X, y, False, w, partly_labelled=False)

    def predict_proba_many(self, X: Any) -> Any:
        """A column for each class, in the type of `X`."""
        return probabilities_like(X, self.process(X))

    def predict_many(self, X: Any) -> Any:
        answers = self.process(X)
        return choices_like(X, answers.classes, answers.best)

    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        """Learn the rows, and return each one's probabilities from just before it was learned."""
        return probabilities_like(X, self._process(X, y, True, w, partly_labelled=False))

    def warm_up(self) -> None:
        """Compile the kernel, or load it from the cache, now rather than at the first row."""
        self.predict_proba_one({})
