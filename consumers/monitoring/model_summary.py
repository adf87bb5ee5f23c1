"""What an operator is told about the model that answers."""

from __future__ import annotations

import heapq
from operator import itemgetter
from typing import Any

import msgspec

import streambayes as sb
from consumers.monitoring.text import short_name

KEPT_WEIGHTS = 40


class ModelSummary(msgspec.Struct):
    name: str = "model"
    version: int | None = None
    classes: int = 0
    weights: dict[str, float] = {}  # the heaviest first
    labels: float | None = None  # that it has learned
    dropped: dict[str, int] = {}  # classes, attributes, categories and words
    never_repeating: list[str] = []  # attributes

    @classmethod
    def of(cls, model: Any, version: int | None) -> ModelSummary:
        if isinstance(model, sb.PerKey):
            return cls(f"{type(model.model).__name__} for each {model.key}", version)
        heaviest = heapq.nlargest(KEPT_WEIGHTS, model.weights.items(), key=itemgetter(1))
        return cls(
            name=type(model).__name__,
            version=version,
            classes=len(model.classes),
            weights={short_name(name): float(weight) for name, weight in heaviest},
            labels=float(sum(model.class_counts.values())),
            dropped=dict(model.dropped),
            never_repeating=list(map(short_name, model.never_repeating))[:10],
        )
