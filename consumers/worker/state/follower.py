"""Keep up with the models topic, through which workers see each other."""

import time

from consumers.kafka.client import Client, Partition
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings
from consumers.worker.state.group import GroupState
from consumers.worker.state.reader import POLL_SECONDS, TopicReader, Waiter

READ_AHEAD_STALL_SECONDS = 0.5
# Well within the topic's delete.retention.ms. A longer pause might have missed a tombstone.
LONGEST_PAUSE_SECONDS = 300


class Follower:
    """Lasts through rebalances, so that a restore reads only what is new."""

    def __init__(self, settings: Settings, client: Client) -> None:
        self.group = GroupState()
        self._reader = TopicReader(client, [Partition(settings.internal_topics.models, 0)])
        self._embedded = settings.kafka.embedded
        self._last_read = time.time()

    def read_ahead(self) -> None:
        """Read up to the end, or up to an open transaction."""
        while not self._reader.at_end() and self._reader.stalled < READ_AHEAD_STALL_SECONDS:
            self._read(POLL_SECONDS)

    def catch_up(self, waiting: Waiter) -> GroupState:
        """Read all that is committed, waiting for the outcome of any open transaction."""
        self._reader.move_end()
        while not self._reader.at_end():
            self._read(POLL_SECONDS)
            waiting(self._reader.stalled)
        self.group.check_whole()
        return self.group

    def follow(self) -> None:
        """Take in what has arrived. The embedded cluster has one worker, and nobody to follow."""
        if not self._embedded:
            self._read(0)

    def _read(self, timeout: float) -> None:
        if time.time() - self._last_read > LONGEST_PAUSE_SECONDS:
            raise Interrupted("the group's state was not followed for some minutes")
        for records in self._reader.poll(timeout):
            self.group.apply(records)
        self._last_read = time.time()

    def close(self) -> None:
        self._reader.close()
