"""Predicting and learning, a row or a batch at a time."""

import threading
from collections.abc import Callable
from typing import Any

from river import base

from streambayes.answers import Answers, choices_like, probabilities_like
from streambayes.classifiers.core import Core
from streambayes.inputs.batch import Batch, check_label
from streambayes.inputs.buffer import Slot
from streambayes.inputs.encoder import Row
from streambayes.inputs.values import Label, as_weight


class StreamingClassifier(base.Classifier):
    """Every call checks its input, then takes the lock and runs the classifier's one kernel.

    The one-row calls try the compiled reader in line, since a further Python call would cost as
    much as the kernel does.
    """

    def _attach(self, core: Core) -> None:
        self._core, self._lock, self._slot = core, threading.RLock(), Slot()
        self._state, self._reader = core.state.address, core.encoder.reader.address
        core.refit()
        # These save look-ups. Until the first call sets them, no row is read the fast way.
        self._read: Callable[..., int] = lambda *_: 0
        self._kernel: Any = None
        self._classes: list[Label] = []
        self._class_numbers: dict[Label, int] = {}

    @property
    def _multiclass(self) -> bool:
        return True

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        """The probability of each class; empty before anything is learned."""
        with self._lock:
            slot = self._slot
            if not self._read(self._reader, slot.address, x, None):
                slot = self._hold(x)
            slot.label[0] = -1
            answer: dict[Any, float] = {}
            self._kernel(self._state, slot.address, self._classes, answer)
            return answer

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        """Learn that `x` has the label `y`, as if from `w` such rows."""
        with self._lock:
            slot = self._slot
            try:
                label = self._class_numbers[y]
            except (KeyError, TypeError):
                label = -1
            if label < 0 or w != 1.0 or not self._read(self._reader, slot.address, x, None):
                y = y if label >= 0 else check_label(self._core.schema, y)
                return self._learn_any(x, y, 1.0 if w == 1.0 else as_weight(w))
            slot.label[0] = label
            if self._kernel(self._state, slot.address, None, None):
                self._core.deflate()

    def _learn_any(self, x: Row, label: Label, weight: float) -> None:
        slot = self._hold(x, label if weight else None)
        if weight:
            slot.label[0], slot.weight[0] = self._class_numbers[label], weight
            stopped, slot.weight[0] = self._kernel(self._state, slot.address, None, None), 1.0
            if stopped:
                self._core.deflate()
            if self._core.thin():
                self._follow_schema()

    def _hold(self, x: Row, label: Label | None = None) -> Slot:
        """Check any row and encode it. With a label, it is to be learned."""
        core = self._core
        if self._kernel is None:
            self._follow_schema()
        learning = label is not None
        has_text = core.schema.texts and (not learning or label in self._class_numbers)
        if has_text and core.encoder.read_text(x, self._slot, learning):
            core.make_room()
            return self._slot
        core.encoder.kinds.check_row(x)
        if label is not None:
            core.schema.add_class(label)
        codes, values = core.encoder.entries(x, learning)
        if core.make_room(len(codes)):
            self._follow_schema()
        self._slot.clear()
        self._slot.append(codes, values)
        return self._slot

    def _follow_schema(self) -> None:
        core = self._core
        self._kernel, self._read = core.kernel, core.encoder.read
        self._classes, self._class_numbers = core.schema.classes, core.schema.class_numbers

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
            self._follow_schema()  # compiles, if need be, before anything changes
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
