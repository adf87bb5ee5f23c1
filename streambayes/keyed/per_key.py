"""`PerKey`: one classifier for each value of an attribute."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from river import base

from streambayes import model_file
from streambayes.answers import choices_like, is_dicts, probabilities_like
from streambayes.catalogue import from_bytes
from streambayes.classifiers.arguments import whole_number_in
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.naive import NaiveBayes
from streambayes.engine.locks import new_lock
from streambayes.explanations import Explanation
from streambayes.inputs.encoder import Row
from streambayes.inputs.exchange import Receipt
from streambayes.inputs.lookup import value_named
from streambayes.inputs.schema import hashable
from streambayes.inputs.values import Name, as_name
from streambayes.keyed.batch import KeyedAnswers, KeyedBatch
from streambayes.keyed.groups import as_key
from streambayes.keyed.models import Models
from streambayes.model_file import Contents


class PerKey(base.Wrapper, base.Classifier):
    """A copy of `model` for each value of the attribute `key`, given those rows alone.

    Parameters
    ----------
    model
        What each key starts from, and what answers for a key that has had no label.
    key
        The attribute that chooses the model. Every row must have it.
    max_keys
        How many keys may have a model. A label for a further one is an error.

    Attributes
    ----------
    models
        The models, by key as a string. Save one to export it, and delete it to forget it.

    Examples
    --------
    >>> model = PerKey(NaiveBayes(), "shop")
    >>> model.learn_one({"shop": "north", "amount": 10}, "ok")
    >>> model.learn_one({"shop": "south", "amount": 10}, "fraud")
    >>> model.predict_proba_one({"shop": "north", "amount": 10})
    {'ok': 1.0}
    >>> del model.models["south"]
    >>> list(model.models)
    ['north']
    """

    kind = "per_key"

    def __init__(self, model: BayesClassifier, key: Name, max_keys: int = 20_000) -> None:
        if not isinstance(model, BayesClassifier):
            raise ValueError(f"model must be one of this library's classifiers, not {model!r}")
        self.model = model
        self.key = as_name(key)
        self.max_keys = whole_number_in("max_keys", max_keys, 1, 1e9)
        self._lock = new_lock()
        self.models = Models(self._lock, model.kind)

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"max_keys"}

    def key_of(self, x: Row) -> str:
        """The key of a row. Raises `ValueError` if it has none."""
        value = x.get(self.key) if type(x) is dict else None
        if type(value) is str and value in self.models:
            return value
        return as_key(value_named(x, self.key), self.key)

    def refusal(self, key: str) -> str:
        return f"the key {key!r} would pass the limit of {self.max_keys:,} keys (max_keys)"

    def model_for(self, key: str, create: bool = False) -> BayesClassifier:
        """The model of a key. If it has none: `model` itself or, to `create` one, a copy."""
        found = self.models.find(key)
        if found is None and create:
            found = self.models[key] = self.model.copy()
        return self.model if found is None else found

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        return self.model_for(self.key_of(x)).predict_proba_one(x)

    def explain_one(self, x: Row) -> Explanation:
        return self.model_for(self.key_of(x)).explain_one(x)

    def debug_one(self, x: Row) -> str:
        return self.model_for(self.key_of(x)).debug_one(x)

    def learn_one(self, x: Row, y: Any, w: float = 1.0) -> None:
        key = self.key_of(x)
        with self._lock:
            if (model := self.models.find(key)) is not None:
                return model.learn_one(x, y, w)
            if len(self.models) >= self.max_keys:
                raise ValueError(self.refusal(key))
            model = self.model.copy()
            model.learn_one(x, y, w)
            if w:
                self.models[key] = model

    def process(
        self,
        X: Any,
        y: Any = None,
        predict: Any = True,
        w: Any = 1.0,
        receipts: Sequence[Receipt] | None = None,
    ) -> KeyedAnswers:
        """As a classifier's `process`, with the answers grouped by key."""
        return self._process(X, y, predict, w, partly_labelled=True, receipts=receipts)

    def _process(
        self,
        X: Any,
        y: Any,
        predict: Any,
        w: Any,
        partly_labelled: bool,
        receipts: Sequence[Receipt] | None = None,
    ) -> KeyedAnswers:
        with self._lock:
            batch = KeyedBatch(self, X, y, w, partly_labelled)
            batch.run(predict, receipts)
        return KeyedAnswers(batch)

    def check(self, X: Any, y: Any = None) -> None:
        """Raise `BadRows` if `process` would."""
        with self._lock:
            KeyedBatch(self, X, y, 1.0, partly_labelled=True)

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        self._process(X, y, False, w, partly_labelled=False)

    def predict_proba_many(self, X: Any) -> Any:
        """For dicts, each row's own classes. For a frame, a column for each class of any key."""
        return _probabilities_like(X, self.process(X))

    def predict_learn_many(self, X: Any, y: Any, w: Any = 1.0) -> Any:
        return _probabilities_like(X, self._process(X, y, True, w, partly_labelled=False))

    def predict_many(self, X: Any) -> Any:
        answers = self.process(X).together()
        return choices_like(X, answers.classes, answers.best)

    def warm_up(self) -> None:
        self.model.warm_up()

    def mutate(self, new_attrs: Mapping[str, Any]) -> None:
        """Change `max_keys`, or arguments of `model` in every key's copy too."""
        changes = dict(new_attrs)
        max_keys = whole_number_in("max_keys", changes.pop("max_keys", self.max_keys), 1, 1e9)
        changes |= changes.pop("model", {})
        with self._lock:
            if changes:
                template = self.model.with_arguments(changes)
                models = {key: model.with_arguments(changes) for key, model in self.models.items()}
                self.models.update(models)
                self.model = template
            self.max_keys = max_keys

    def copy(self) -> Self:
        """An independent model that goes on exactly as this one would."""
        return copy.copy(self)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        if not include_attributes:
            return super().clone(new_params)
        twin = self.copy()
        twin.mutate(new_params or {})
        return twin

    def __getstate__(self) -> Contents:
        """The model files of the template and of each key, one after another."""
        files = bytearray(self.model.to_bytes())
        ends = [len(files)]
        with self._lock:
            keys = list(self.models)
            for key in keys:
                files += self.models.to_bytes(key)
                ends.append(len(files))
        description = {"kind": self.kind, "key": self.key, "max_keys": self.max_keys, "keys": keys}
        arrays: dict[str, Any] = {
            "files": np.frombuffer(files, np.uint8),
            "ends": np.array(ends, np.int64),
        }
        return Contents(description, arrays)

    def __setstate__(self, contents: Contents) -> None:
        description = contents.description
        files = _split(contents.arrays["files"], contents.arrays["ends"].tolist())
        template = from_bytes(next(files))
        PerKey.__init__(self, template, hashable(description["key"]), description["max_keys"])
        self.models.update(zip(description["keys"], files, strict=True))

    def to_bytes(self) -> bytes:
        """The contents of a model file, for `from_bytes`."""
        return model_file.encode(self.__getstate__())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, atomically, for `load`."""
        model_file.write(path, self.__getstate__())

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveBayes(), "key": "tenant"}


model_file.KINDS[PerKey.kind] = PerKey


def _split(files: Any, ends: list[int]) -> Iterator[bytes]:
    for start, end in pairwise([0, *ends]):
        yield files[start:end].tobytes()


def _probabilities_like(X: Any, answers: KeyedAnswers) -> Any:
    if not is_dicts(X):
        return probabilities_like(X, answers.together())
    found: list[Any] = [None] * len(X)
    for _, rows, each in answers:
        for row, probabilities in zip(rows.tolist(), probabilities_like([], each), strict=True):
            found[row] = probabilities
    return found
