"""The models of a `PerKey`, by key."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from streambayes.catalogue import from_bytes
from streambayes.classifiers.base import BayesClassifier
from streambayes.errors import ModelFileError


class Models(MutableMapping[str, Any]):
    """A value may be set as a model or as its `to_bytes()`, which is parsed when first used.

    All the models share their owner's lock, so that a batch holds them all at once.
    """

    def __init__(self, lock: Any, kind: str) -> None:
        self._kind = kind
        self._lock = lock
        self._held: dict[str, BayesClassifier | bytes] = {}

    def __getitem__(self, key: str) -> BayesClassifier:
        with self._lock:
            model = self._held[key]
            if isinstance(model, bytes):
                parsed = from_bytes(model)
                if parsed.kind != self._kind:
                    raise ModelFileError(f"the model of key {key!r} is not of kind {self._kind!r}")
                self[key] = parsed
                return parsed
            return model

    def __setitem__(self, key: str, model: BayesClassifier | bytes) -> None:
        if not isinstance(key, str) or not isinstance(model, BayesClassifier | bytes):
            raise TypeError("a key must be a string, and its value a classifier or its bytes")
        if not isinstance(model, bytes) and model.kind != self._kind:
            raise ValueError(f"a model must be of kind {self._kind!r}, not {model.kind!r}")
        with self._lock:
            if not isinstance(model, bytes):
                model._lock = self._lock
            self._held[key] = model

    def __delitem__(self, key: str) -> None:
        with self._lock:
            del self._held[key]

    def __contains__(self, key: object) -> bool:
        return key in self._held

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._held))

    def __len__(self) -> int:
        return len(self._held)

    def find(self, key: str) -> BayesClassifier | None:
        """As `get`, at less cost."""
        model = self._held.get(key)
        return self[key] if isinstance(model, bytes) else model

    def to_bytes(self, key: str) -> bytes:
        """The model file of one key."""
        model = self._held[key]
        return model if isinstance(model, bytes) else model.to_bytes()
