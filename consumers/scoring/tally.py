"""Sums over scored rows, which add up across batches and workers, and the metrics they give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import add
from typing import Any

import msgspec
import numpy as np

from consumers.scoring.baselines import BASELINES
from consumers.scoring.outcomes import NONE, UNKNOWN, Cost, Label, Outcomes

BINS = 10
SMALLEST_PROBABILITY = 1e-15


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def _no_bins() -> list[float]:
    return [0] * BINS


def _pairs(
    first: np.ndarray, second: np.ndarray, labels: Sequence[Label]
) -> Iterator[tuple[Label, Label, int]]:
    """Each pair of labels that occurs, and how often."""
    size = len(labels)
    keys = first * size + second
    if size <= 128:
        counts = np.bincount(keys)
        keys = np.flatnonzero(counts)
        counts = counts[keys]
    else:
        keys, counts = np.unique(keys, return_counts=True)
    for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
        yield labels[key // size], labels[key % size], count


class Tally(msgspec.Struct):
    """Every metric is over the answered rows, and is None while there are none.

    Accuracy and the confusion matrix judge the most probable class, on rejected rows too, so
    that rejecting cannot flatter them. Decisions are judged by their cost.
    """

    confusion: dict[tuple[Any, Any], int] = {}  # (true, predicted): rows
    answered: int = 0
    correct: int = 0
    unanswered: int = 0
    decided: int = 0
    rejected: int = 0
    log_loss_sum: float = 0.0
    cost_sum: float = 0.0
    baseline_hits: list[int] = msgspec.field(default_factory=lambda: [0] * len(BASELINES))
    bin_rows: list[float] = msgspec.field(default_factory=_no_bins)
    bin_hits: list[float] = msgspec.field(default_factory=_no_bins)
    bin_confidence: list[float] = msgspec.field(default_factory=_no_bins)

    @classmethod
    def of(cls, outcomes: Outcomes, labels: Sequence[Label], cost: Cost | None = None) -> Tally:
        """Sum up outcomes whose codes index `labels`."""
        rows = outcomes.answered()
        hits = rows.true == rows.predicted
        bins = np.minimum((rows.confidence * BINS).astype(np.intp), BINS - 1)
        named = rows.predicted != UNKNOWN
        cells = _pairs(rows.true[named], rows.predicted[named], labels)
        tally = cls(
            confusion={(true, predicted): n for true, predicted, n in cells},
            answered=len(hits),
            correct=int(np.count_nonzero(hits)),
            unanswered=len(outcomes.true) - len(hits),
            log_loss_sum=-float(np.log(np.maximum(rows.likelihood, SMALLEST_PROBABILITY)).sum()),
            baseline_hits=[
                int(np.count_nonzero(rows.guesses[:, i] == rows.true))
                for i in range(len(BASELINES))
            ],
            bin_rows=np.bincount(bins, minlength=BINS).tolist(),
            bin_hits=np.bincount(bins, hits, BINS).tolist(),
            bin_confidence=np.bincount(bins, rows.confidence, BINS).tolist(),
        )
        if cost is not None:
            made = rows.decided != NONE
            pairs = _pairs(rows.true[made], rows.decided[made], labels)
            tally.decided = int(np.count_nonzero(made))
            tally.rejected = int(np.count_nonzero(rows.rejected))
            tally.cost_sum = float(sum(n * cost(true, decided) for true, decided, n in pairs))
        return tally

    def __add__(self, other: Tally) -> Tally:
        return Tally(*map(add_sums, msgspec.structs.astuple(self), msgspec.structs.astuple(other)))

    @property
    def accuracy(self) -> float | None:
        return ratio(self.correct, self.answered)

    @property
    def log_loss(self) -> float | None:
        return ratio(self.log_loss_sum, self.answered)

    @property
    def cost(self) -> float | None:
        """The mean realised cost of a decision. None without a loss."""
        return ratio(self.cost_sum, self.decided)

    @property
    def baselines(self) -> dict[str, float | None]:
        """The accuracy of each baseline on the same rows."""
        hits = zip(BASELINES, self.baseline_hits, strict=True)
        return {name: ratio(count, self.answered) for name, count in hits}

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa."""
        true, predicted = self._margins()
        chance = sum(count * predicted[label] for label, count in true.items())
        return ratio(self.correct * self.answered - chance, self.answered**2 - chance)

    @property
    def macro_f1(self) -> float | None:
        scores = [row["f1"] for row in self.per_class()]
        return ratio(sum(scores), len(scores))

    def per_class(self) -> list[dict[str, Any]]:
        """`label`, `support`, `precision`, `recall` and `f1` of each class, commonest first."""
        true, predicted = self._margins()
        rows = []
        for label in sorted({**true, **predicted}, key=lambda label: (-true[label], str(label))):
            hits = self.confusion.get((label, label), 0)
            rows.append(
                {
                    "label": label,
                    "support": true[label],
                    "precision": ratio(hits, predicted[label]),
                    "recall": ratio(hits, true[label]),
                    "f1": 2 * hits / (true[label] + predicted[label]),
                }
            )
        return rows

    def calibration(self) -> list[dict[str, float]]:
        """Mean `confidence`, `accuracy` and `rows` in each tenth of confidence that has rows."""
        bins = zip(self.bin_rows, self.bin_hits, self.bin_confidence, strict=True)
        return [
            {"confidence": confidence / rows, "accuracy": hits / rows, "rows": int(rows)}
            for rows, hits, confidence in bins
            if rows
        ]

    def summary(self) -> dict[str, Any]:
        """The headline metrics, ready for JSON."""
        return {
            "accuracy": self.accuracy,
            "kappa": self.kappa,
            "macro_f1": self.macro_f1,
            "log_loss": self.log_loss,
            "cost": self.cost,
            "answered": self.answered,
            "unanswered": self.unanswered,
            "rejected": self.rejected,
        }

    def _margins(self) -> tuple[Counter[Label], Counter[Label]]:
        true: Counter[Label] = Counter()
        predicted: Counter[Label] = Counter()
        for (true_label, predicted_label), count in self.confusion.items():
            true[true_label] += count
            predicted[predicted_label] += count
        return true, predicted


def add_sums(first: Any, second: Any) -> Any:
    """Add two numbers, two lists of numbers or two dicts of numbers."""
    if isinstance(first, dict):
        return first | {key: first.get(key, 0) + count for key, count in second.items()}
    if isinstance(first, list):
        return list(map(add, first, second))
    return first + second
