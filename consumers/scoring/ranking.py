"""How well a class's probability sorts its rows ahead of the rest: ROC and precision-recall.

Probabilities are counted in fixed bins, so that rankings add up and never grow. A bin is 0.025
wide in log odds around one half, and widens slowly towards the smallest floats. Rows in one bin
count as tied.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import zstandard

from consumers.scoring.outcomes import Label, Outcomes

_BEND = 4.0  # the log odds beyond which bins widen
_BINS_PER_UNIT = 160
_LOG_ODDS_RANGE = (-746.0, 38.0)  # past every float between 0 and 1
_LOWEST, _HIGHEST = np.floor(_BINS_PER_UNIT * np.arcsinh(np.divide(_LOG_ODDS_RANGE, _BEND)))
BINS = int(_HIGHEST - _LOWEST) + 1


def _bin_of(probabilities: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        log_odds = np.log(probabilities / np.maximum(1 - probabilities, 0), dtype=np.float64)
    # Single precision is ample from here, and several times faster.
    bent = np.arcsinh(log_odds.astype(np.float32).clip(*_LOG_ODDS_RANGE) / _BEND)
    return (bent * _BINS_PER_UNIT - float(_LOWEST)).astype(np.intp)


def _lower_edge(bins: np.ndarray) -> np.ndarray:
    log_odds = _BEND * np.sinh((bins + _LOWEST) / _BINS_PER_UNIT)
    return np.exp(-np.logaddexp(0, -log_odds))


class Curve(NamedTuple):
    """What comes of flagging the rows at or above each threshold, from the highest down."""

    threshold: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    false_alarm_rate: np.ndarray
    flagged: np.ndarray  # the share of all rows

    @property
    def auc(self) -> float:
        """The area under the ROC curve."""
        return float(np.trapezoid(np.append(0, self.recall), np.append(0, self.false_alarm_rate)))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def recall_at(self, flagged: float) -> float:
        """The recall when this share of rows is flagged. Ties are broken at random."""
        return float(np.interp(flagged, np.append(0, self.flagged), np.append(0, self.recall)))


class Ranking:
    """`counts[0, bin]` weighs the rows of other classes, and `counts[1, bin]` the class's own."""

    def __init__(self, counts: np.ndarray) -> None:
        self.counts = counts

    def __add__(self, other: Ranking) -> Ranking:
        return Ranking(self.counts + other.counts)

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Ranking) and np.array_equal(self.counts, other.counts)

    def to_bytes(self) -> bytes:
        return zstandard.compress(self.counts.astype("<f4").tobytes(), 1)

    @classmethod
    def from_bytes(cls, data: bytes) -> Ranking:
        counts = np.frombuffer(zstandard.decompress(data), "<f4")
        return cls(counts.reshape(2, BINS).astype(float))

    def curve(self, positives: float, negatives: float) -> Curve:
        """Rows of these totals that the ranking lacks gave the class no probability."""
        counts = self.counts.copy()
        lacking = np.array([negatives, positives]) - counts.sum(axis=1)
        counts[:, 0] += np.where(lacking > 1e-6 * (positives + negatives), lacking, 0)
        bins = np.flatnonzero(counts.any(axis=0))[::-1]
        false_alarms, caught = counts[:, bins].cumsum(axis=1)
        return Curve(
            threshold=_lower_edge(bins),
            precision=caught / (caught + false_alarms),
            recall=caught / positives,
            false_alarm_rate=false_alarms / negatives,
            flagged=(caught + false_alarms) / (positives + negatives),
        )


def rank(rows: Outcomes, labels: Sequence[Label]) -> dict[Any, Ranking]:
    """A ranking for each class to which these rows gave a probability."""
    shifted = rows.classes + 1  # so that the code -1, which pads rows, has a place
    occurs = np.bincount(shifted.ravel()) > 0
    slot = (np.cumsum(occurs) - 1)[shifted]
    is_own = rows.classes == rows.true[:, None]
    cell = (2 * slot + is_own) * BINS + _bin_of(rows.probabilities)
    codes = (np.flatnonzero(occurs) - 1).tolist()
    weights = np.repeat(rows.weight, cell.shape[1])
    counts = np.bincount(cell.ravel(), weights, len(codes) * 2 * BINS).reshape(-1, 2, BINS)
    return {
        labels[code]: Ranking(own) for code, own in zip(codes, counts, strict=True) if code >= 0
    }
