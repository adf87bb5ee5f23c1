"""river's ADWIN on the model's errors."""

import numpy as np
from river.drift import ADWIN

BLOCK = 32


class DriftDetector:
    """ADWIN is fed the number of errors in each block of labels, at a fraction of the cost.

    Sums, unlike means, leave both terms of its bound as they are for single errors.
    """

    def __init__(self) -> None:
        # Its defaults count values. One block must be enough to show a short burst of errors.
        self._adwin = ADWIN(clock=1, min_window_length=1, grace_period=2)
        self._waiting = np.zeros(0, bool)

    def update(self, errors: np.ndarray) -> list[tuple[float, float]]:
        """The error rate before and after each change that these errors reveal."""
        errors = np.concatenate([self._waiting, errors])
        whole = len(errors) - len(errors) % BLOCK
        self._waiting = errors[whole:].copy()
        adwin, changes = self._adwin, []
        total, width = (0, 0) if adwin.drift_detected else (adwin.total, adwin.width)
        for count in errors[:whole].reshape(-1, BLOCK).sum(axis=1).tolist():
            adwin.update(count)
            total, width = total + count, width + 1
            if adwin.drift_detected:
                before = (total - adwin.total) / (width - adwin.width)
                changes.append((before / BLOCK, adwin.estimation / BLOCK))
                total = width = 0
        return changes
