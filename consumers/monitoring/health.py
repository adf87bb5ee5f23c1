"""Whether the worker is running, keeping up, and getting input that it can use."""

import math
from collections import deque

from consumers.monitoring.durations import Durations

STUCK_SECONDS = 60
THROUGHPUT_SECONDS = 3


class Failures:
    """Counts a run in which most messages fail. The run lasts until most succeed again.

    Earlier messages fade with each newer one. Either side is forgotten once only the other has
    come for a few seconds, so that a trickle shows as soon as a flood.
    """

    FADE_MESSAGES = 200
    QUIET_SECONDS = 3.0

    def __init__(self) -> None:
        self.count = 0
        self.in_a_row = 0
        self.since = 0.0
        self._margin = 0.0  # recent failures less recent successes
        self._last_failure = 0.0
        self._last_success = 0.0

    def add(self, now: float, failed: int, succeeded: int) -> None:
        if not failed and not succeeded:
            return
        last_of_leading_side = self._last_failure if self._margin > 0 else self._last_success
        if now - last_of_leading_side > self.QUIET_SECONDS:
            self._margin = 0.0
        self._margin *= math.exp(-(failed + succeeded) / self.FADE_MESSAGES)
        self._margin += failed - succeeded
        if failed:
            self._last_failure = now
        if succeeded:
            self._last_success = now
        self.in_a_row = 0 if succeeded else self.in_a_row + failed
        if not self.count:
            self.since = now
        self.count = self.count + failed if self._margin > 0 else 0


class Health:
    def __init__(self, now: float) -> None:
        self.ready = False
        self.was_ready = False
        self.broker_reachable = True
        self.lag: dict[tuple[str, int], int] = {}
        self.pending_events = 0
        self.pending_labels = 0

        self.last_turn: float | None = None  # of the loop
        self.last_commit = now
        self.last_caught_up = now
        self.last_event = now
        self.last_label = now
        self.unlabelled_since: float | None = None  # the first event after the latest label

        self.refused_events = Failures()
        self.refused_labels = Failures()
        self.unmatched_labels = Failures()
        self.latency = Durations(0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2.5, 10, 60, 600)
        self.label_delay = Durations(0.1, 1, 10, 60, 300, 1800, 3600, 21600, 86400, 604800)
        self._event_counts = deque([(now, 0)], maxlen=THROUGHPUT_SECONDS + 1)

    @property
    def is_standby(self) -> bool:
        return self.ready and not self.lag

    @property
    def is_serving(self) -> bool:
        return self.ready and self.broker_reachable

    def is_stuck(self, now: float) -> bool:
        """Whether the loop has stopped turning. Before its first turn it is compiling kernels."""
        return self.last_turn is not None and now - self.last_turn > STUCK_SECONDS

    def set_lag(self, lag: dict[tuple[str, int], int]) -> None:
        """It has a key for each owned partition. Trouble with one that has left goes with it."""
        if self.lag.keys() - lag.keys():
            self.refused_events = Failures()
            self.refused_labels = Failures()
            self.unmatched_labels = Failures()
        self.lag = lag

    def committed(self, now: float, events: int, labels: int) -> None:
        self.last_commit = now
        if events:
            self.last_event = now
        if labels:
            self.last_label = now
            self.unlabelled_since = None
        elif events and self.unlabelled_since is None:
            self.unlabelled_since = now

    def tick(self, now: float, events: int) -> None:
        """Call it about once a second, with the events committed so far."""
        self._event_counts.append((now, events))
        if not self.ready or not any(self.lag.values()):
            self.last_caught_up = now

    @property
    def throughput(self) -> float:
        """Events a second, over the last few ticks."""
        first_time, first_count = self._event_counts[0]
        last_time, last_count = self._event_counts[-1]
        seconds = last_time - first_time
        return (last_count - first_count) / seconds if seconds > 0 else 0.0
