"""A histogram of seconds that takes a batch at a time."""

import numpy as np

RECENT = 2000


class Durations:
    """Bucket counts for Prometheus, and the latest values for the dashboard's quantiles."""

    def __init__(self, *bounds: float) -> None:
        self.bounds = np.array(bounds)
        self.counts = np.zeros(len(bounds) + 1, np.int64)
        self.sum = 0.0
        self._recent = np.zeros(0)

    def add(self, seconds: np.ndarray) -> None:
        if len(seconds):
            seconds = np.maximum(seconds, 0.0)  # a producer's clock may run ahead
            self.counts += np.bincount(
                self.bounds.searchsorted(seconds), minlength=len(self.counts)
            )
            self.sum += float(seconds.sum())
            sample = seconds[:: 1 + len(seconds) * 10 // RECENT]
            self._recent = np.concatenate([self._recent, sample])[-RECENT:]

    def quantile(self, share: float) -> float | None:
        recent = self._recent
        return float(np.sort(recent)[int(share * len(recent))]) if len(recent) else None
