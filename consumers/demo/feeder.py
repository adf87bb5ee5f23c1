"""Sends the demo's events to the embedded cluster."""

import time
from itertools import islice

import msgspec

from consumers.demo import stream
from consumers.kafka.client import Producer

RATE = 400
# The embedded cluster keeps 5 MiB of a partition, which is about 9,000 of these events.
MAX_AHEAD = 5000


class Feeder:
    """With a `total`, as fast as the worker goes and with the drift half-way. Else paced."""

    def __init__(self, producer: Producer, topic: str, total: int | None) -> None:
        self.sent = 0
        self.first_drift = stream.FIRST_DRIFT if total is None else total // 2
        self.period = stream.PERIOD if total is None else None
        self._producer = producer
        self._topic = topic
        self._total = total
        self._events = stream.events(self.first_drift, self.period)
        self._announced = 0
        self._fed_at: float | None = None

    def news(self) -> str | None:
        """A sentence, once, for each change of the stream that has been sent."""
        if stream.drifts_before(self.sent - 1, self.first_drift, self.period) == self._announced:
            return None
        number = self.first_drift + self._announced * (self.period or 0)
        self._announced += 1
        return f"Event {number:,}: {stream.DRIFT if self._announced % 2 else stream.RECOVERY}."

    def feed(self, committed: int) -> None:
        """Send what is due, given how many events the worker has committed."""
        now = time.monotonic()
        if self._total is None:
            due = round(RATE * min(now - (self._fed_at or now), 1))
        else:
            due = self._total - self.sent
        self._fed_at = now
        batch = list(islice(self._events, max(0, min(due, committed + MAX_AHEAD - self.sent))))
        if batch:
            keys = [event["id"].encode() for event in batch]
            # One partition keeps the order, so that every run gives the same answers.
            self._producer.send(self._topic, keys, map(msgspec.json.encode, batch), partition=0)
            self._producer.flush()
            self.sent += len(batch)
