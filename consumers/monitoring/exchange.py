"""Workers tell each other their figures through the group's status topic.

This runs on a thread and a connection of its own, outside any transaction, so it neither slows
the worker nor falls silent when the worker is stuck. If it fails, the page shows one worker.

    2/report/ID    a process's latest `Report`, every two seconds
    2/history      the group's `History`, from one of the workers
"""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

import msgspec
import zstandard
from msgspec.structs import replace

from consumers.errors import UserError
from consumers.kafka import connect
from consumers.kafka.client import Consumer, Partition, Producer
from consumers.kafka.errors import Interrupted
from consumers.kafka.topics import Topic, ensure_topics
from consumers.monitoring.figures import Figures
from consumers.monitoring.history import History
from consumers.monitoring.overview import REPORT_SECONDS
from consumers.monitoring.report import Report, decode, encode

HISTORY_SECONDS = 10.0
BACKLOG_RECORDS = 1000  # read at a start; they hold the latest history of up to 150 workers
RETRY_SECONDS = 1.0
REFUSED_RETRY_SECONDS = 60.0
GOODBYE_SECONDS = 3.0
REPORT_KEY = b"2/report/"
HISTORY_KEY = b"2/history"
_POLL_SECONDS = 0.2
_TUNING = {
    "cleanup.policy": "compact,delete",
    "retention.ms": str(25 * 3_600_000),
    "segment.ms": str(600_000),
}

log = logging.getLogger(__name__)


@contextmanager
def exchanging(figures: Figures) -> Iterator[None]:
    """Exchange reports while the block runs, and say goodbye after it."""
    exchange = _Exchange(figures)
    thread = threading.Thread(target=exchange.run, name="status", daemon=True)
    thread.start()
    try:
        yield
        exchange.leaves_in_good_order = True
    finally:
        exchange.stopping.set()
        thread.join(GOODBYE_SECONDS)


class _Exchange:
    def __init__(self, figures: Figures) -> None:
        self.stopping = threading.Event()
        self.leaves_in_good_order = False
        self._figures = figures
        self._partition = Partition(figures.settings.internal_topics.status, 0)
        self._own_key = REPORT_KEY + figures.overview.own.id.encode()
        self._has_history = False

    def run(self) -> None:
        warned = False
        # Until its loop turns the worker may yet refuse its settings, and should leave no topic.
        while self._figures.health.last_turn is None and not self.stopping.is_set():
            self.stopping.wait(_POLL_SECONDS)
        while not self.stopping.is_set():
            try:
                self._connect_and_exchange()
            except Interrupted as error:
                log.debug("no reports from the other workers: %s", error)
                self.stopping.wait(RETRY_SECONDS)
            except UserError as error:
                if not warned:
                    log.warning("the dashboard shows only this worker, since it started: %s", error)
                warned = True
                self.stopping.wait(REFUSED_RETRY_SECONDS)

    def _connect_and_exchange(self) -> None:
        with ExitStack() as stack:
            settings = self._figures.settings.kafka
            client = stack.enter_context(closing(connect(settings)))
            ensure_topics(client, settings, [Topic(self._partition.topic, 1, tuning=_TUNING)])
            consumer = stack.enter_context(closing(client.consumer()))
            producer = stack.enter_context(closing(client.producer()))
            self._catch_up(consumer, *client.spans([self._partition])[self._partition])
            history_due = time.monotonic() + HISTORY_SECONDS
            while not self.stopping.is_set():
                with_history = time.monotonic() > history_due
                if with_history:
                    history_due = time.monotonic() + HISTORY_SECONDS
                self._publish(producer, with_history)
                self._listen(consumer)
            self._publish(producer, with_history=True)

    def _catch_up(self, consumer: Consumer, start: int, end: int) -> None:
        position = max(start, end - BACKLOG_RECORDS)
        consumer.start({self._partition: position})
        latest: dict[bytes, bytes] = {}
        while position < end and not self.stopping.is_set():
            for records in consumer.poll(BACKLOG_RECORDS, _POLL_SECONDS):
                latest |= zip(records.keys, records.values, strict=True)
            position = consumer.positions([self._partition]).get(self._partition, position)
        latest.pop(self._own_key, None)
        for key, value in latest.items():
            self._take(key, value, is_backlog=True)
        self._has_history = position >= end

    def _listen(self, consumer: Consumer) -> None:
        until = time.monotonic() + REPORT_SECONDS
        while time.monotonic() < until and not self.stopping.is_set():
            self._figures.tick()
            for records in consumer.poll(BACKLOG_RECORDS, _POLL_SECONDS):
                for key, value in zip(records.keys, records.values, strict=True):
                    self._take(key, value, is_backlog=False)

    def _take(self, key: bytes | None, value: bytes | None, is_backlog: bool) -> None:
        """Records of another release, or of nobody's, are passed over."""
        figures = self._figures
        with suppress(msgspec.DecodeError, zstandard.ZstdError), figures.lock:
            if key == self._own_key:
                figures.peers.heard_self()
            elif key and value and key.startswith(REPORT_KEY):
                report = decode(value, Report)
                age = max(figures.clock() - report.time, 0) if is_backlog else 0
                figures.peers.heard(report, age)
            elif value and key == HISTORY_KEY and not self._has_history:
                figures.history.resume(decode(value, History))

    def _publish(self, producer: Producer, with_history: bool) -> None:
        figures = self._figures
        with figures.lock:
            if self.stopping.is_set():
                figures.refresh()
            group = figures.overview
            history = figures.history.copy()
        records = {self._own_key: encode(replace(group.own, left=self.leaves_in_good_order))}
        is_oldest = group.own is min(group.workers, key=lambda report: report.started)
        if with_history and is_oldest and self._has_history:
            records[HISTORY_KEY] = encode(history)
        producer.send(self._partition.topic, records.keys(), records.values(), partition=0)
        producer.flush()
