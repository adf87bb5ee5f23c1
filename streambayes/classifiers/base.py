"""What every classifier offers beside predicting and learning: inspect, explain, merge, save."""

import copy
import math
import os
from collections.abc import Iterator
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from safetensors import SafetensorError

from streambayes import model_file
from streambayes.classifiers.core import Core
from streambayes.classifiers.loop import Recipe
from streambayes.classifiers.streaming import StreamingClassifier
from streambayes.engine.fields import Vector
from streambayes.errors import ModelFileError
from streambayes.evidence.counts import BERNOULLI, FORMS
from streambayes.explanations import Explanation, describe, explain
from streambayes.inputs.encoder import Row
from streambayes.inputs.kinds import COUNT, Kinds, KindsArgument
from streambayes.inputs.schema import COUNTS, hashable
from streambayes.inputs.values import Label, Name
from streambayes.statistics.absences import ORDERS

_BY_KIND: dict[str, type["BayesClassifier"]] = {}
_MALFORMED = (ArithmeticError, AttributeError, LookupError, SafetensorError, TypeError, ValueError)


def one_of(name: str, value: Any, options: tuple[str, ...]) -> int:
    if value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return options.index(value)


def number_in(name: str, value: Any, low: float, high: float, otherwise: str = "") -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be {otherwise}from {low:g} to {high:g}, not {value!r}")
    return float(value)


class BayesClassifier(StreamingClassifier):
    """The base of every classifier: score(c) = w0 ln P(c) + sum_k w_k evidence_k(x, c)."""

    kind: ClassVar[str]
    """Its name in settings and model files."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _BY_KIND.setdefault(cls.kind, cls)

    def _build(
        self,
        recipe: Recipe,
        kinds: KindsArgument,
        half_life: float | None = None,
        counts: str = "multinomial",
        smoothing: float = 1.0,
        most_joint: int = 0,
        **axes: int,
    ) -> Any:
        """Check the common arguments and start with nothing learned. Returns the state."""
        state = recipe.state()
        state.form = one_of("counts", counts, FORMS)
        state.tallies.once_per_row = bernoulli = state.form == BERNOULLI
        state.densities.smoothing = number_in("smoothing", smoothing, 0, 1e6)
        state.prior.unit, state.coverage.spike = 1.0, 1e6
        if half_life is not None:
            state.prior.rate = math.log(2) / number_in("half_life", half_life, 1, 1e15, "None or ")
        queue = {"queue": most_joint, "waiting": most_joint - 1}  # a full queue is settled at once
        axes = {"roles": 1, "orders": ORDERS * bernoulli} | queue | axes
        self._attach(Core(recipe, state, Kinds(kinds), axes, most_joint))
        return state

    @property
    def classes(self) -> list[Label]:
        """The labels, in order of first appearance."""
        with self._lock:
            return list(self._core.schema.classes)

    @property
    def class_counts(self) -> dict[Label, float]:
        """The total weight learned for each label. It never decays."""
        with self._lock:
            return dict(zip(self.classes, self._core.state.prior.total.tolist(), strict=False))

    def _named(self) -> Iterator[tuple[Name, str, int]]:
        schema = self._core.schema
        yield from ((name, each.kind, each.number) for name, each in schema.by_name.items())
        yield from ((name, COUNT, COUNTS) for name in schema.attributes[COUNTS].cells)

    @property
    def attributes(self) -> dict[Name, str]:
        """The kind of each attribute."""
        with self._lock:
            return {name: kind for name, kind, _ in self._named()}

    @property
    def weights(self) -> dict[Name, float]:
        """The weight of each attribute. All counts form one term, and show its weight."""
        with self._lock:
            weights = self._weights().tolist()
            return {name: weights[number] for name, _, number in self._named()}

    def _weights(self) -> Vector:
        return np.ones(len(self._core.schema.attributes))

    def statistics(self) -> dict[Label, dict[str, Any]]:
        """For each class: `count`, and the `mean`, `variance` and `covariance` of its numbers.

        Sums of squares are divided by n, without smoothing. `covariance[a][b]` is over the rows
        that held both, and empty for a naive classifier.
        """
        model = self.copy()
        model._core.settle()
        moments, schema = model._core.state.moments, model._core.schema
        result = {}
        for c, (label, count) in enumerate(model.class_counts.items()):
            held = {schema.attributes[a].name: a for a in np.flatnonzero(moments.count[c])}
            variance = moments.squares[c] / np.maximum(moments.count[c], 1e-300)
            result[label] = {
                "count": count,
                "mean": {name: moments.mean.item(c, a) for name, a in held.items()},
                "variance": {name: variance.item(a) for name, a in held.items()},
                "covariance": model._covariances(c) if schema.joint else {},
            }
        return result

    def _covariances(self, c: int) -> dict[Name, dict[Name, float]]:
        covariance, schema = self._core.state.covariance, self._core.schema
        names = [schema.attributes[number].name for number in schema.joint]
        counts, products = covariance.count[c].tolist(), covariance.products[c].tolist()
        return {
            a: {b: products[i][j] / counts[i][j] for j, b in enumerate(names) if counts[i][j]}
            for i, a in enumerate(names)
            if counts[i][i]
        }

    def explain_one(self, x: Row) -> Explanation:
        """For each class, what `PRIOR` and each attribute of `x` add to its score.

        The probabilities are the softmax of the sums. Missing and unknown values add nothing.
        """
        with self._lock:
            slot, core = self._hold(x), self._core
            count, slot.label[0] = slot.entries(), -1
            codes, values = slot.rows.codes[:count].tolist(), slot.rows.values[:count].tolist()

            def score(entries: list[int]) -> Vector:
                slot.clear()
                slot.append([codes[i] for i in entries], [values[i] for i in entries])
                core.kernel(self._state, slot.address, None, None)
                return core.state.terms.score[: len(core.schema.classes)].copy()

            return explain(core.schema, x, codes, score)

    def debug_one(self, x: Row) -> str:
        """`explain_one` as a table, with the attributes that matter most at the top."""
        with self._lock:
            return describe(self.explain_one(x), x, self.predict_proba_one(x))

    def merge(self, *others: Self) -> Self:
        """A new model that has learned what this one and `others` have. All are left alone."""
        for other in others:
            if getattr(other, "kind", None) != self.kind:
                raise ValueError(f"cannot merge a {type(other).__name__} into a {self}")
            for name, value in self._get_params().items():
                if (theirs := getattr(other, name)) != value:
                    raise ValueError(f"cannot merge models with {name}={value!r} and {theirs!r}")
        merged = self.copy()
        merged._core.absorb([other.copy()._core for other in others])
        return merged

    def copy(self) -> Self:
        """An independent model that goes on exactly as this one would."""
        return copy.copy(self)

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        if include_attributes and new_params:
            raise ValueError("what was learned cannot be kept under other arguments")
        return self.copy() if include_attributes else super().clone(new_params)

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Vector]]:
        with self._lock:
            schema, arrays = self._core.export()
        arguments = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self._get_params().items()
        }
        if not isinstance(arguments["kinds"], str | None):
            arguments["kinds"] = list(self._core.encoder.kinds.named.items())
        return {"kind": self.kind, "arguments": arguments, "schema": schema}, arrays

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Vector]]) -> None:
        description, arrays = state
        arguments = dict(description["arguments"])
        if isinstance(arguments["kinds"], list):
            arguments["kinds"] = {hashable(name): kind for name, kind in arguments["kinds"]}
        type(self).__init__(self, **arguments)
        self._core.restore(description["schema"], arrays)

    def to_bytes(self) -> bytes:
        """The contents of a model file, for `from_bytes`."""
        return model_file.encode(*self.__getstate__())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, atomically, for `load`."""
        model_file.write_atomically(path, self.to_bytes())


def from_bytes(data: bytes) -> BayesClassifier:
    """The model that `to_bytes` gave. Raises `ModelFileError` for anything else."""
    try:
        description, arrays = model_file.decode(data)
        model = object.__new__(_BY_KIND[description["kind"]])
        model.__setstate__((description, arrays))
    except ModelFileError:
        raise
    except _MALFORMED as error:
        raise ModelFileError(f"the model file is not valid: {error!r}") from error
    return model


def load(path: str | os.PathLike[str]) -> BayesClassifier:
    """The model that `save` wrote. Raises `ModelFileError` for any other file."""
    with open(path, "rb") as file:
        try:
            model_file.check_magic(start := file.read(len(model_file.MAGIC)))
            return from_bytes(start + file.read())
        except ModelFileError as error:
            raise ModelFileError(f"{os.fspath(path)}: {error}") from None
