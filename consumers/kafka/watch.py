"""Whether Kafka answers. The clients retry an outage in silence, so this has to be asked."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Self

from consumers.kafka import connect
from consumers.kafka.client import Admin, Partition
from consumers.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

ASK_SECONDS = 2.0
RETRY_SECONDS = 1.0
REPORT_SECONDS = 0.5
SILENCE_SECONDS = 10.0


class Watch:
    """Reports whether the leaders of these topics have answered within `SILENCE_SECONDS`.

    It has its own connection, and one thread that asks and one that reports. So the report is on
    time whichever call is blocked, its own or the worker's.
    """

    def __init__(
        self, settings: KafkaSettings, topics: Sequence[str], report: Callable[[bool], None]
    ) -> None:
        self._settings = settings
        self._topics = topics
        self._report = report
        self._answered = time.monotonic()
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=job, daemon=True)
            for job in (self._keep_asking, self._keep_reporting)
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(ASK_SECONDS)  # a question that is still open must not hold up the exit

    def _keep_asking(self) -> None:
        while not self._stopping.wait(RETRY_SECONDS):
            try:
                with closing(connect(self._settings)) as admin:
                    self._ask_until_failure(admin)
            except Exception as error:  # were this thread to end, the worker would never be ready
                log.debug("%s", self._settings.redact(error))

    def _ask_until_failure(self, admin: Admin) -> None:
        counts = admin.partition_counts()
        partitions = [Partition(t, n) for t in self._topics for n in range(counts.get(t, 0))]
        while partitions and not self._stopping.is_set():
            admin.spans(partitions)
            self._answered = time.monotonic()
            self._stopping.wait(ASK_SECONDS)

    def _keep_reporting(self) -> None:
        while not self._stopping.wait(REPORT_SECONDS):
            self._report(time.monotonic() - self._answered < SILENCE_SECONDS)
