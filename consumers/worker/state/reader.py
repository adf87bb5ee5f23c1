"""Read partitions of an internal topic, from their start."""

import time
from collections.abc import Callable, Iterator, Sequence

from consumers.kafka.client import Client, Partition, Records
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings

READ_LIMIT = 10_000
POLL_SECONDS = 0.02
# A broker looks for timed-out transactions every ten seconds by default.
SWEEP_SECONDS = 30

Waiter = Callable[[float], None]
"""Called on every turn of a long read, with the seconds since its last progress. It may raise."""


def check_stall(settings: Settings, stalled: float) -> None:
    """Give up on a read that has waited for longer than any transaction may last."""
    if stalled > settings.kafka.transaction_timeout_ms / 1000 + SWEEP_SECONDS:
        raise Interrupted(
            f"reading the group's state made no progress for {stalled:.0f} s; if the broker is "
            "up, look for a hanging transaction with kafka-transactions.sh find-hanging"
        )


class TopicReader:
    """The end lies after every transaction that is open now, so reaching it waits for them."""

    def __init__(self, client: Client, partitions: Sequence[Partition], start: int = 0) -> None:
        self._client = client
        spans = client.spans(partitions)
        self._starts = {partition: max(span.start, start) for partition, span in spans.items()}
        self._ends = {partition: span.end for partition, span in spans.items()}
        self._progressed = time.monotonic()
        self._consumer = client.consumer()
        self._consumer.start(self._starts)

    @property
    def stalled(self) -> float:
        """Seconds since the last progress."""
        return time.monotonic() - self._progressed

    def move_end(self) -> None:
        """Let the end be the present one."""
        spans = self._client.spans(list(self._ends))
        self._ends = {partition: span.end for partition, span in spans.items()}
        self._progressed = time.monotonic()

    def at_end(self) -> bool:
        wanted = [p for p, end in self._ends.items() if end > self._starts[p]]
        positions = self._consumer.positions(wanted)
        return all(positions.get(partition, 0) >= self._ends[partition] for partition in wanted)

    def poll(self, timeout: float = 0) -> list[Records]:
        found = self._consumer.poll(READ_LIMIT, timeout)
        if found:
            self._progressed = time.monotonic()
        return found

    def read_to_end(self, waiting: Waiter) -> Iterator[Records]:
        while not self.at_end():
            yield from self.poll(POLL_SECONDS)
            waiting(self.stalled)

    def close(self) -> None:
        self._consumer.close()
