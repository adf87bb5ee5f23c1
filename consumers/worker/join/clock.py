"""Event time, as most of the latest events tell it."""

import time
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

# Time is the median of this many timestamps, so up to half of them may be astray.
WITNESSES = 31
# A record that is younger is live traffic. An older one is part of a backlog or a replay.
LIVE_MS = 60_000


def wall_time() -> int:
    return int(time.time() * 1000)


class Reading(NamedTuple):
    event_time: int
    wall_time: int  # when event time stood there


class Clock:
    """It goes back when the events do, as when old ones are replayed into a live group.

    With `runs_when_idle`, it goes on between events at the pace of the wall clock. It never leaps
    to the present by itself: a replay that has paused may still have labels to come.
    """

    def __init__(self, runs_when_idle: bool) -> None:
        self.readings: list[Reading] = []  # the latest; they are all of its state
        self._runs_when_idle = runs_when_idle
        self._history: deque[tuple[int, Reading | None]] = deque([(0, None)])  # by wall time

    def restore(self, readings: list[Reading]) -> None:
        """Of the clocks of several slots, keep the one that saw an event last."""
        if not self.readings or readings[-1].wall_time >= self.readings[-1].wall_time:
            self.readings = readings
            self._history = deque([(0, self._median())])

    def observe(self, times: Sequence[int]) -> None:
        if not times:
            return
        wall = wall_time()
        for stamp in times[-WITNESSES:]:
            is_live = stamp > wall - LIVE_MS
            self.readings.append(Reading(stamp, stamp if is_live else wall))
        del self.readings[:-WITNESSES]
        self._history.append((wall, self._median()))
        while self._history[1][0] < wall - LIVE_MS:
            self._history.popleft()

    def now(self) -> int:
        """0 before the first event."""
        return self.at(wall_time())

    def at(self, wall: int) -> int:
        """What it showed at a moment of the last minute."""
        reading = self._history[max(0, bisect_right(self._history, wall, key=itemgetter(0)) - 1)][1]
        if reading is None:  # before its first event; if that was live, time was the wall's
            first = self._history[1][1] if len(self._history) > 1 else None
            return wall if first and first.event_time == first.wall_time else 0
        idle = max(0, wall - reading.wall_time) if self._runs_when_idle else 0
        return reading.event_time + idle

    def _median(self) -> Reading:
        return sorted(self.readings)[(len(self.readings) - 1) // 2]
