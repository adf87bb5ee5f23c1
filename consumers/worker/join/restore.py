"""Restore the join a little at a time, while the worker already predicts."""

import logging
import time
from collections.abc import Sequence

from consumers.kafka.client import Client, Partition
from consumers.settings import Settings
from consumers.worker.join.join import Join
from consumers.worker.state.reader import POLL_SECONDS, TopicReader, check_stall
from consumers.worker.state.store import apply_all

log = logging.getLogger(__name__)


class JoinRestore:
    def __init__(
        self, settings: Settings, client: Client, join: Join, slots: Sequence[int]
    ) -> None:
        self._settings = settings
        self._join = join
        self._began = time.monotonic()
        partitions = [Partition(settings.internal_topics.waiting, slot) for slot in slots]
        self._reader = TopicReader(client, partitions) if partitions else None

    def advance(self, seconds: float) -> bool:
        """Read for about this long. At the end, opens the join and returns True."""
        deadline = time.monotonic() + seconds
        while self._reader and not self._reader.at_end():
            check_stall(self._settings, self._reader.stalled)
            if time.monotonic() > deadline:
                return False
            apply_all(self._join, self._reader.poll(POLL_SECONDS))
        self.close()
        self._join.open()
        if events := len(self._join.events):
            log.info("restored %d pending events in %.1f s", events, time.monotonic() - self._began)
        return True

    def close(self) -> None:
        if self._reader:
            self._reader.close()
            self._reader = None
