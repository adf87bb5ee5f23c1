"""Sums over scored rows, which add up across batches and workers, and the scores they give."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from operator import add
from statistics import fmean
from typing import Any

import msgspec
import numpy as np

from consumers.scoring.baselines import BASELINES
from consumers.scoring.confusion import (
    OTHERS,
    Confusion,
    class_scores,
    count_pairs,
    margins,
    pool,
    ratio,
)
from consumers.scoring.outcomes import NONE, RANKED_CLASSES, Label, Outcomes
from consumers.scoring.ranking import Curve, Ranking, rank

Losses = Callable[[list[Any], list[Any]], np.ndarray]
"""`losses(true labels, decisions)[row, decision]`, such as `partial(risk.losses, X)`."""

CALIBRATION_BINS = 10
SMALLEST_PROBABILITY = 1e-15
FLAGGED_SHARE = 0.01
FEWEST_ROWS = 5  # a label with fewer rows may be a slip, and is not taken for the rarest class
RANKING_SCORES = ("auc", "average_precision", "recall_at_1_percent")


def _no_bins() -> list[float]:
    return [0] * CALIBRATION_BINS


class Tally(msgspec.Struct):
    """Every score is over the answered rows, by their weights, and is None while there are none.

    Accuracy and the confusion matrix judge the most probable class, on rejected rows too, so
    that rejecting cannot flatter them. Decisions are judged by their cost.
    """

    rows: int = 0  # the answered rows, whatever their weights
    answered: float = 0
    correct: float = 0
    unanswered: float = 0
    log_loss_sum: float = 0.0
    confusion: Confusion = {}  # (true, predicted)
    rankings: dict[Any, Ranking] = {}
    baseline_hits: list[float] = msgspec.field(default_factory=lambda: [0] * len(BASELINES))
    bin_rows: list[float] = msgspec.field(default_factory=_no_bins)
    bin_hits: list[float] = msgspec.field(default_factory=_no_bins)
    bin_confidence: list[float] = msgspec.field(default_factory=_no_bins)

    decided: float = 0
    rejected: float = 0
    cost_sum: float = 0.0
    decisions: Confusion = {}  # (true, decided)
    rejections: dict[Any, float] = {}  # by true class
    constant_rows: dict[Any, float] = {}  # by class: the rows on which always deciding it is priced
    constant_cost_sums: dict[Any, float] = {}

    @classmethod
    def of(cls, outcomes: Outcomes, labels: Sequence[Label], losses: Losses | None = None) -> Tally:
        """Sum up outcomes whose codes index `labels`. Rows without a label are skipped."""
        rows = outcomes.answered()
        weight = rows.weight
        hits = weight * (rows.true == rows.predicted)
        bins = np.minimum(rows.confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(np.intp)
        unanswered = (outcomes.true != NONE) & (outcomes.predicted == NONE)
        tally = cls(
            rows=len(weight),
            answered=float(weight.sum()),
            correct=float(hits.sum()),
            unanswered=float(outcomes.weight @ unanswered),
            log_loss_sum=-float(weight @ np.log(np.maximum(rows.likelihood, SMALLEST_PROBABILITY))),
            confusion=count_pairs(rows.true, rows.predicted, weight, labels),
            rankings=rank(rows, labels),
            baseline_hits=[
                float(weight @ (rows.guesses[:, column] == rows.true))
                for column in range(len(BASELINES))
            ],
            bin_rows=np.bincount(bins, weight, CALIBRATION_BINS).tolist(),
            bin_hits=np.bincount(bins, hits, CALIBRATION_BINS).tolist(),
            bin_confidence=np.bincount(bins, weight * rows.confidence, CALIBRATION_BINS).tolist(),
        )
        if losses is not None:
            tally._price(outcomes, labels, losses)
        return tally

    def _price(self, outcomes: Outcomes, labels: Sequence[Label], losses: Losses) -> None:
        """Add up what the decisions cost, and what deciding one class always would have."""
        priced = (outcomes.true != NONE) & (outcomes.decided != NONE)
        rows = outcomes.where(priced)
        if not len(rows.true):
            return
        classes = np.union1d(rows.classes[-1], rows.true)
        classes = classes[classes >= 0][:RANKED_CLASSES]
        options = np.union1d(classes, rows.decided)
        # A row without a label is asked about under any label, and then left out.
        true_labels = [labels[code] for code in outcomes.true.tolist()]
        table = losses(true_labels, [labels[code] for code in options.tolist()])[priced]
        costs = table[np.arange(len(table)), options.searchsorted(rows.decided)]
        constant_costs = rows.weight @ table[:, options.searchsorted(classes)]
        names = [labels[code] for code in classes.tolist()]
        self.decided = float(rows.weight.sum())
        self.rejected = float(rows.weight @ rows.rejected)
        self.cost_sum = float(rows.weight @ costs)
        self.decisions = count_pairs(rows.true, rows.decided, rows.weight, labels)
        rejections = np.bincount(rows.true, rows.weight * rows.rejected)
        self.rejections = {
            labels[code]: sum_ for code, sum_ in enumerate(rejections.tolist()) if sum_
        }
        self.constant_rows = dict.fromkeys(names, self.decided)
        self.constant_cost_sums = dict(zip(names, constant_costs.tolist(), strict=True))

    def __add__(self, other: Tally) -> Tally:
        return Tally(*map(add_sums, msgspec.structs.astuple(self), msgspec.structs.astuple(other)))

    def pooled(self, kept: Collection[Any]) -> Tally:
        """The same sums, in a size bounded by `kept`: all other labels count as one."""

        def only_kept(by_label: dict[Any, Any]) -> dict[Any, Any]:
            return {label: value for label, value in by_label.items() if label in kept}

        return msgspec.structs.replace(
            self,
            confusion=pool(self.confusion, kept),
            decisions=pool(self.decisions, kept),
            rankings=only_kept(self.rankings),
            rejections=only_kept(self.rejections),
            constant_rows=only_kept(self.constant_rows),
            constant_cost_sums=only_kept(self.constant_cost_sums),
        )

    @property
    def support(self) -> Counter[Any]:
        """The rows of each true class."""
        return margins(self.confusion)[0]

    @property
    def accuracy(self) -> float | None:
        return ratio(self.correct, self.answered)

    @property
    def log_loss(self) -> float | None:
        return ratio(self.log_loss_sum, self.answered)

    @property
    def skill(self) -> float | None:
        """1 - log loss / entropy of the classes. No constant answer scores above 0."""
        counts = self.support.values()
        if len(counts) < 2:
            return None
        entropy_sum = -sum(count * math.log(count / self.answered) for count in counts)
        return 1 - self.log_loss_sum / entropy_sum

    @property
    def cost(self) -> float | None:
        """The mean realised cost of a decision. None without a loss."""
        return ratio(self.cost_sum, self.decided)

    @property
    def constant_costs(self) -> dict[Any, float]:
        """The mean cost of deciding each class always, since it is known. The cheapest is first."""
        sums = self.constant_cost_sums
        costs = {label: sums[label] / rows for label, rows in self.constant_rows.items()}
        return dict(sorted(costs.items(), key=lambda item: item[1]))

    @property
    def baselines(self) -> dict[str, float | None]:
        """The accuracy of each baseline on the same rows."""
        hits = zip(BASELINES, self.baseline_hits, strict=True)
        return {name: ratio(count, self.answered) for name, count in hits}

    @property
    def kappa(self) -> float | None:
        """Cohen's kappa."""
        true, predicted = margins(self.confusion)
        chance = sum(count * predicted[label] for label, count in true.items())
        return ratio(self.correct * self.answered - chance, self.answered**2 - chance)

    @property
    def macro_f1(self) -> float | None:
        scores = [row["f1"] for row in class_scores(self.confusion)]
        return ratio(sum(scores), len(scores))

    @property
    def rare_class(self) -> Any:
        """The class with the fewest rows, or None if there are not two."""
        classes = self._main_classes()
        return classes[-1] if len(classes) > 1 else None

    def curve(self, label: Any) -> Curve | None:
        """The precision-recall and ROC curve of one class against the rest, with thresholds."""
        return self._curve(label, self.support)

    def per_class(self) -> list[dict[str, Any]]:
        """Each class against the rest, commonest first.

        A row has `label`, `support`, `precision`, `recall`, `false_alarm_rate`, `f1`, `auc`,
        `average_precision` and `recall_at_1_percent`.
        """
        support = self.support
        return [
            row | _ranking_scores(self._curve(row["label"], support))
            for row in class_scores(self.confusion)
        ]

    def per_decision(self) -> list[dict[str, Any]]:
        """As `per_class`, but of the decisions, and without the scores of ranking."""
        return [row for row in class_scores(self.decisions) if row["support"]]

    def caught(self) -> dict[Any, tuple[float, float]]:
        """For each class, its rows that were not taken for another class, and all its rows.

        With a loss this judges the decisions, so a row that is sent for review is caught.
        """
        if not self.decided:
            return {y: (self.confusion.get((y, y), 0), rows) for y, rows in self.support.items()}
        return {
            label: (self.decisions.get((label, label), 0) + self.rejections.get(label, 0), rows)
            for label, rows in margins(self.decisions)[0].items()
        }

    def calibration(self) -> list[dict[str, float]]:
        """Mean `confidence`, `accuracy` and `rows` in each tenth of confidence that has rows."""
        bins = zip(self.bin_rows, self.bin_hits, self.bin_confidence, strict=True)
        return [
            {"confidence": confidence / rows, "accuracy": hits / rows, "rows": round(rows)}
            for rows, hits, confidence in bins
            if rows
        ]

    def ranking_scores(self) -> dict[str, float | None]:
        """Those of the rarer of two classes. With more classes, the mean over them."""
        support = self.support
        classes = self._main_classes()
        if len(classes) == 2:
            classes = classes[1:]
        curves = [self._curve(label, support) for label in classes]
        if not curves or any(curve is None for curve in curves):
            return _ranking_scores(None)
        scores: list[Any] = [_ranking_scores(curve) for curve in curves]
        return {name: fmean(each[name] for each in scores) for name in RANKING_SCORES}

    def summary(self) -> dict[str, Any]:
        """The headline scores, ready for JSON."""
        return {
            "accuracy": self.accuracy,
            "kappa": self.kappa,
            "macro_f1": self.macro_f1,
            "log_loss": self.log_loss,
            "skill": self.skill,
            **self.ranking_scores(),
            "rare_class": self.rare_class,
            "cost": self.cost,
            "constant_costs": [
                {"label": label, "cost": cost} for label, cost in self.constant_costs.items()
            ],
            "answered": round(self.answered),
            "unanswered": round(self.unanswered),
            "rejected": round(self.rejected),
        }

    def _main_classes(self) -> list[Any]:
        """The true classes, commonest first, less those that may be slips if two others remain."""
        support = self.support
        classes = sorted(support.keys() - {OTHERS}, key=lambda label: (-support[label], str(label)))
        main = [label for label in classes if support[label] >= FEWEST_ROWS]
        return main if len(main) >= 2 else classes[:2]

    def _curve(self, label: Any, support: Counter[Any]) -> Curve | None:
        positives = support[label]
        if label not in self.rankings or not positives or len(support) < 2:
            return None
        return self.rankings[label].curve(positives, support.total() - positives)


def _ranking_scores(curve: Curve | None) -> dict[str, float | None]:
    if curve is None:
        return dict.fromkeys(RANKING_SCORES)
    scores = (curve.auc, curve.average_precision, curve.recall_at(FLAGGED_SHARE))
    return dict(zip(RANKING_SCORES, scores, strict=True))


def add_sums(first: Any, second: Any) -> Any:
    """Add two sums, two lists of sums or two dicts of sums."""
    if isinstance(first, dict):
        shared = {key: first[key] + value for key, value in second.items() if key in first}
        return first | second | shared
    if isinstance(first, list):
        return list(map(add, first, second))
    return first + second
