"""The life of a classifier: building, merging, copying and saving it."""

import math
import os
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from streambayes import model_file
from streambayes.classifiers import pruning, transfer
from streambayes.classifiers.arguments import argument_names, check_names, number_in, one_of
from streambayes.classifiers.core import Core
from streambayes.classifiers.inspection import InspectableClassifier
from streambayes.classifiers.recipe import Recipe
from streambayes.engine.locks import new_lock
from streambayes.evidence.counts import BERNOULLI, FORMS
from streambayes.inputs.kinds import Kinds, KindsArgument
from streambayes.inputs.schema import hashable
from streambayes.model_file import Contents
from streambayes.statistics.absences import ORDERS


class BayesClassifier(InspectableClassifier):
    """The base of every classifier: score(c) = w0 ln P(c) + sum_k w_k evidence_k(x, c)."""

    kind: ClassVar[str]
    """Its name in settings and model files."""

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            model_file.KINDS.setdefault(cls.kind, cls)

    def _build(
        self,
        recipe: Recipe,
        kinds: KindsArgument = None,
        half_life: float | None = None,
        counts: str = "multinomial",
        most_joint: int = 0,
        **axes: int,
    ) -> Any:
        """Check the common arguments and start with nothing learned. Returns the state."""
        state = recipe.state()
        state.form = one_of("counts", counts, FORMS)
        state.tallies.once_per_row = state.form == BERNOULLI
        if half_life is not None:
            state.prior.rate = math.log(2) / number_in("half_life", half_life, 1, 1e15, "None or ")
        common = {
            "orders": ORDERS if state.form == BERNOULLI else 0,
            "queue": most_joint,
            "waiting": most_joint - 1,  # a full queue is flushed at once
        }
        self._core = Core(recipe, state, Kinds(kinds), common | axes, most_joint)
        self._lock = new_lock()
        return state

    @property
    def arguments(self) -> dict[str, Any]:
        """Its arguments, by name."""
        return {name: getattr(self, name) for name in argument_names(type(self))}

    def merge(self, *others: Self) -> Self:
        """A new model that has learned what this one and `others` have. All are left alone."""
        for other in others:
            if getattr(other, "kind", None) != self.kind:
                raise ValueError(f"cannot merge a {type(other).__name__} into a {self}")
            for name, value in self.arguments.items():
                if (theirs := getattr(other, name)) != value:
                    raise ValueError(f"cannot merge models with {name}={value!r} and {theirs!r}")
        merged = self.copy()
        transfer.absorb(merged._core, [other.copy()._core for other in others])
        return merged

    def age(self, labels: int) -> None:
        """Let as much time pass as so many labels take, such as those learned by another shard.

        With a `half_life`, what was learned then counts for less in a merge.
        """
        number_in("labels", labels, 0, 1e15)
        with self._lock:
            pruning.age(self._core, int(labels))

    def copy(self) -> Self:
        """An independent model that goes on exactly as this one would."""
        with self._held() as core:
            if not (core.schema.classes or core.schema.by_name or core.state.census.clock):
                return type(self)(**self.arguments)
            twin = object.__new__(type(self))
            twin.__setstate__(self._contents())
            return twin

    __copy__ = copy

    def clone(self, new_params: Any = None, include_attributes: bool = False) -> Self:
        if include_attributes:
            return self.with_arguments(new_params or {})
        return super().clone(new_params)

    @property
    def _mutable_attributes(self) -> set[str]:
        return set(self.arguments)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and "_core" in vars(self) and name in self.arguments:
            self.mutate({name: value})
        else:
            super().__setattr__(name, value)

    def mutate(self, new_attrs: Mapping[str, Any]) -> None:
        """Change arguments and keep what was learned, as assigning to one of them does.

        Raises `ValueError`, having changed nothing, if that cannot be kept under the new values.
        """
        with self._lock:
            changed = vars(self.with_arguments(new_attrs))
            self._core.is_sound = False  # for a call that has already looked the old core up
            vars(self).update(changed | {"_lock": self._lock})

    def with_arguments(self, changes: Mapping[str, Any]) -> Self:
        """As `mutate`, but gives a new model and leaves this one alone."""
        with self._lock:
            arguments = self.arguments
            check_names(changes, list(arguments))
            other = type(self)(**arguments | dict(changes))
            self._core.repair()
            if transfer.can_hold(other._core, self._core):
                transfer.restore(other._core, self._contents_for(other))
            elif self._core.schema.classes:
                changed = [f"{k}={v!r}" for k, v in changes.items() if v != arguments[k]]
                raise ValueError(
                    f"what was learned cannot be kept with {', '.join(changed)}; "
                    "clone() gives a new model with other arguments"
                )
            return other

    def _contents_for(self, other: Self) -> Contents:
        """What was learned, in the shapes that a model with other arguments needs."""
        return self._contents()

    def _contents(self) -> Contents:
        """What a model file holds. Its arrays are views, so keep the lock while they are used."""
        description, arrays, _ = transfer.export(self._core)
        arguments = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in self.arguments.items()
        }
        if not isinstance(arguments.get("kinds"), str | None):
            arguments["kinds"] = list(self._core.encoder.kinds.named.items())
        return Contents({"kind": self.kind, "arguments": arguments} | description, arrays)

    def __getstate__(self) -> Contents:
        with self._lock:
            description, arrays, _ = self._contents()
            return Contents(description, {name: each.copy() for name, each in arrays.items()})

    def __setstate__(self, contents: Contents) -> None:
        arguments = dict(contents.description["arguments"])
        if isinstance(arguments.get("kinds"), list):
            arguments["kinds"] = {hashable(name): kind for name, kind in arguments["kinds"]}
        type(self).__init__(self, **arguments)
        transfer.restore(self._core, contents)

    def to_bytes(self) -> bytes:
        """The contents of a model file, for `from_bytes`."""
        with self._lock:
            return model_file.encode(self._contents())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, atomically, for `load`."""
        with self._lock:
            model_file.write(path, self._contents())
