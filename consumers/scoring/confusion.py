"""Counts of (true, answered) pairs of classes, and the scores that follow from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from consumers.scoring.outcomes import Label

Confusion = dict[tuple[Any, Any], float]
OTHERS = None  # stands for every class that is not kept apart
_MOST_DENSE_CELLS = 1 << 14


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def count_pairs(
    true: np.ndarray, answered: np.ndarray, weight: np.ndarray, labels: Sequence[Label]
) -> Confusion:
    """Both arrays hold codes of `labels`. An answer whose code is negative counts as `OTHERS`."""
    size = len(labels) + 1
    cells = true * size + np.where(answered < 0, len(labels), answered)
    if size * size <= _MOST_DENSE_CELLS:
        counts = np.bincount(cells, weight)
        cells = np.flatnonzero(counts)
        counts = counts[cells]
    else:
        cells, position = np.unique(cells, return_inverse=True)
        counts = np.bincount(position, weight)
    names = [*labels, OTHERS]
    return {
        (names[cell // size], names[cell % size]): count
        for cell, count in zip(cells.tolist(), counts.tolist(), strict=True)
    }


def margins(confusion: Confusion) -> tuple[Counter[Any], Counter[Any]]:
    """The rows of each true class, and of each answer."""
    true: Any = Counter()
    answered: Any = Counter()
    for (true_label, answer), count in confusion.items():
        true[true_label] += count
        answered[answer] += count
    return true, answered


def pool(confusion: Confusion, kept: Collection[Any]) -> Confusion:
    """The same counts, with every label that is not `kept` turned into `OTHERS`."""
    pooled: Confusion = {}
    for (true, answer), count in confusion.items():
        pair = (true if true in kept else OTHERS, answer if answer in kept else OTHERS)
        pooled[pair] = pooled.get(pair, 0) + count
    return pooled


def class_scores(confusion: Confusion) -> list[dict[str, Any]]:
    """The scores of each class against the rest, commonest class first."""
    true, answered = margins(confusion)
    total = true.total()
    labels = (true.keys() | answered.keys()) - {OTHERS}
    rows = []
    for label in sorted(labels, key=lambda label: (-true[label], str(label))):
        hits = confusion.get((label, label), 0)
        rows.append(
            {
                "label": label,
                "support": round(true[label]),
                "precision": ratio(hits, answered[label]),
                "recall": ratio(hits, true[label]),
                "false_alarm_rate": ratio(answered[label] - hits, total - true[label]),
                "f1": 2 * hits / (true[label] + answered[label]),
            }
        )
    return rows
