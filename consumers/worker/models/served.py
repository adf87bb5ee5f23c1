"""The model that answers now, for other threads to read."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import streambayes as sb


class ServedModel(NamedTuple):
    model: sb.BayesClassifier | sb.PerKey
    rule: sb.MinimumRisk | None = None
    version: int = 1
    model_for: Callable[[Any], sb.BayesClassifier] | None = None
    """With a model per key, gives a row's own. Raises `ValueError` if the row has no key."""


class Served:
    """The worker replaces `current` whole. It is None until the first restore."""

    def __init__(self, current: ServedModel | None = None) -> None:
        self.current = current
