"""The model that answers now, for other threads to read."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import streambayes as sb


class ServedModel(NamedTuple):
    model: sb.BayesClassifier
    rule: sb.MinimumRisk | None = None
    version: int = 1


class Served:
    """The worker replaces `current` whole. It is None until the first restore."""

    def __init__(self, current: ServedModel | None = None) -> None:
        self.current = current
