"""Figures over time, at two resolutions."""

from collections import deque
from typing import NamedTuple

RECENT_SECONDS = 600
DAY_STEP_SECONDS = 120


class Point(NamedTuple):
    time: float
    events: int  # committed by this process so far
    lag: int
    latency: float | None  # the 99th percentile
    accuracy: list[float | None]  # the served model's, then each rival's
    log_loss: float | None
    cost: float | None
    weights: dict[str, float]


class History:
    """A point a second for ten minutes, and one every two minutes for a day."""

    def __init__(self) -> None:
        self.recent: deque[Point] = deque(maxlen=RECENT_SECONDS)
        self.day: deque[Point] = deque(maxlen=24 * 3600 // DAY_STEP_SECONDS)

    def add(self, point: Point) -> None:
        self.recent.append(point)
        if not self.day or point.time - self.day[-1].time >= DAY_STEP_SECONDS:
            self.day.append(point)

    def throughput(self, points: int = 3) -> float:
        """Events a second over the last few points."""
        if len(self.recent) < 2:
            return 0.0
        first, last = self.recent[-min(points + 1, len(self.recent))], self.recent[-1]
        return (last.events - first.events) / (last.time - first.time)
