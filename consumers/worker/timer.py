"""Do something at most once in a while."""

import time


class Timer:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next = 0.0

    def due(self) -> bool:
        """True at the first call, and then once in each period."""
        now = time.monotonic()
        if now < self._next:
            return False
        self._next = now + self._seconds
        return True
