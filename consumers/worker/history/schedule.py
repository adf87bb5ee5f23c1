"""Take checkpoints by the clock, on a thread, so that no prediction waits for one."""

import logging
import threading
import time
from contextlib import closing

from consumers.errors import UserError
from consumers.kafka import connect
from consumers.settings import Settings
from consumers.worker.history.operations import take_scheduled_checkpoint
from consumers.worker.state.group import GroupState

log = logging.getLogger(__name__)

RETRY_SECONDS = 60
CLOSE_SECONDS = 15


class Schedule:
    """Only the owner of the first task calls `tick`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._interval = 0 if settings.kafka.embedded else settings.checkpoints.interval_seconds
        self._not_before = 0.0
        self._thread: threading.Thread | None = None

    def tick(self, group: GroupState) -> None:
        now = time.time()
        if not self._interval or now < self._not_before:
            return
        last = group.checkpoints.get(group.version)
        is_due = last is None or now >= last.time + self._interval
        is_busy = self._thread is not None and self._thread.is_alive()
        is_upgraded = all(each.journal_ends is not None for each in group.progress.values())
        if is_due and is_upgraded and not is_busy:
            self._not_before = now + self._interval
            self._thread = threading.Thread(target=self._take, name="checkpoint", daemon=True)
            self._thread.start()

    def close(self) -> None:
        if self._thread:
            self._thread.join(CLOSE_SECONDS)

    def _take(self) -> None:
        try:
            with closing(connect(self._settings.kafka)) as client:
                checkpoint = take_scheduled_checkpoint(self._settings, client)
        except UserError as error:
            self._not_before = time.time() + min(RETRY_SECONDS, self._interval)
            log.warning("no checkpoint was taken: %s", error)
            return
        if checkpoint:
            log.info("took checkpoint %d", checkpoint.version)
