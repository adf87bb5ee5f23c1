"""Event time, as most of the latest events tell it."""

import time
from collections.abc import Sequence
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

    def restore(self, readings: list[Reading]) -> None:
        """Of the clocks of several slots, keep the one that saw an event last."""
        if not self.readings or readings[-1].wall_time >= self.readings[-1].wall_time:
            self.readings = readings

    def observe(self, times: Sequence[int]) -> None:
        wall = wall_time()
        for stamp in times[-WITNESSES:]:
            is_live = stamp > wall - LIVE_MS
            self.readings.append(Reading(stamp, stamp if is_live else wall))
        del self.readings[:-WITNESSES]

    def now(self) -> int:
        """0 before the first event."""
        if not self.readings:
            return 0
        reading = sorted(self.readings)[(len(self.readings) - 1) // 2]
        idle = max(0, wall_time() - reading.wall_time) if self._runs_when_idle else 0
        return reading.event_time + idle
