"""One membership of the consumer group: restore on every assignment, then poll and commit."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import groupby
from operator import attrgetter
from typing import Any

from consumers.kafka.client import Client, Consumer, Partition, Producer, Records
from consumers.messages import Decoder, RegistryUnavailable
from consumers.monitoring.monitor import Monitor
from consumers.worker.inputs import Inputs, starting_offsets
from consumers.worker.models import Blueprint, SharedModel
from consumers.worker.peers import Peers
from consumers.worker.restore import Reading, restore
from consumers.worker.tenure import Tenure
from consumers.worker.topics import Layout, prepare_topics

log = logging.getLogger(__name__)

IDLE_POLL_SECONDS = 0.25
# While polls come back full, latency is the backlog's, and fewer commits clear it sooner.
BACKLOG_COMMIT_SECONDS = 0.25
FENCE_AFTER_SECONDS = 1.0
REJOIN_SECONDS = 5.0
REGISTRY_RETRY_SECONDS = 1.0


class _Over(Exception):
    """The assignment has ended, or the worker was told to stop. Nothing more is committed."""


class Member:
    def __init__(
        self,
        blueprint: Blueprint,
        decoder: Decoder,
        monitor: Monitor,
        client: Client,
        consumer: Consumer,
        stopping: threading.Event,
    ) -> None:
        self._blueprint, self._settings = blueprint, blueprint.settings
        self._decoder, self._monitor, self._stopping = decoder, monitor, stopping
        self._client, self._consumer = client, consumer
        self._generation = consumer.rebalances
        self._unfenced: list[str] = []
        self._committed = 0.0

    def run(self, until_idle: bool) -> None:
        while not self._stopping.is_set():
            self._generation = self._consumer.rebalances
            with suppress(_Over), ExitStack() as resources:
                resources.callback(self._monitor.aborted)
                self._serve(self._await_partitions(), resources, until_idle)
                return

    def _await_partitions(self) -> list[Partition]:
        patience = self._settings.kafka.session_timeout_ms / 1000 + REJOIN_SECONDS
        began = time.monotonic()
        while self._consumer.owned is None:
            self._poll(1, 0.1)
            self._check_stop()
            if time.monotonic() > began + patience:
                began = time.monotonic()
                self._monitor.ready(False)
                log.warning("still waiting to join the group; is the broker up?")
        return self._consumer.owned

    def _serve(self, owned: list[Partition], resources: ExitStack, until_idle: bool) -> None:
        began = time.monotonic()
        layout = prepare_topics(self._client, self._settings)
        seats = layout.seats(owned)
        self._unfenced = seats[1:]
        producer = resources.enter_context(closing(self._producer(seats[0]))) if seats else None
        reading = Reading(self._settings, self._client, self._while_restoring)
        peers = resources.enter_context(closing(Peers(reading, self._monitor)))
        board = peers.catch_up()
        self._monitor.peer_totals([])
        self._monitor.restore_totals([board.totals.get(seat, b"") for seat in seats])
        self._monitor.lag({})
        if producer:
            offsets = starting_offsets(self._settings, self._client, self._consumer, board.offsets)
            restored = restore(reading, self._blueprint, layout, owned, board)
            inputs, membership = (
                Inputs(self._consumer, layout, offsets),
                self._consumer.membership(),
            )
            model, tenure = (
                restored.model,
                Tenure(
                    self._settings, self._monitor, layout, restored, inputs, producer, membership
                ),
            )
            resources.callback(tenure.report_losses)
        else:
            model, tenure = SharedModel(self._blueprint, self._blueprint.empty, ()), None
        peers.follow(model)
        del board
        if len(owned) == len(layout.inputs):
            peers.close()
        if tenure:
            tenure.commit()
        self._monitor.ready()
        by_topic = groupby(owned, attrgetter("topic"))
        names = ", ".join(f"{topic}{[p.number for p in same]}" for topic, same in by_topic)
        names = names or "no partition, as a standby"
        log.info("serving %s (restored in %.1f s)", names, time.monotonic() - began)
        while not self._stopping.is_set():
            busy = self._turn(tenure, until_idle)
            peers.follow(model)
            if until_idle and not busy and self._caught_up(layout, tenure):
                break
        if tenure and tenure.has_work:
            tenure.commit()

    def _turn(self, tenure: Tenure | None, until_idle: bool) -> bool:
        """Poll, process, and commit if it is time. Says whether there was any input."""
        interval = self._settings.worker.commit_interval_ms / 1000
        limit = self._settings.worker.batch_size
        if tenure and tenure.has_work:
            found = self._poll(limit, max(0.001, self._committed + interval - time.monotonic()))
        else:
            found = self._poll(1, IDLE_POLL_SECONDS)
            self._committed = max(self._committed, time.monotonic() - interval / 2)
        if tenure:
            if found:
                tenure.process(found, self._decoder, self._patiently)
            tenure.chores(at_once=until_idle and not found)
            if sum(len(records.offsets) for records in found) == limit:
                interval = max(interval, BACKLOG_COMMIT_SECONDS)
            if tenure.has_work and (now := time.monotonic()) >= self._committed + interval:
                tenure.commit()
                self._committed = now
        return bool(found)

    def _poll(self, limit: int, timeout: float) -> list[Records]:
        self._monitor.heartbeat()
        found = self._consumer.poll(limit, timeout)
        if self._consumer.rebalances != self._generation:
            raise _Over
        return found

    def _check_stop(self) -> None:
        if self._stopping.is_set():
            raise _Over

    def _producer(self, seat: str) -> Producer:
        return self._client.producer(f"{self._settings.kafka.group}-{seat}")

    def _while_restoring(self, stalled: float) -> None:
        """Stay in the group, and abort any transaction that an earlier owner has left open."""
        self._poll(1, 0)
        self._check_stop()
        if stalled > FENCE_AFTER_SECONDS and self._unfenced:
            seats, self._unfenced = self._unfenced, []
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(lambda seat: self._producer(seat).close(), seats))

    def _patiently(self, decode: Callable[[Any], Any], values: list[bytes]) -> Any:
        while True:
            try:
                return decode(values)
            except RegistryUnavailable as error:
                log.warning("%s; trying again", error)
            self._monitor.heartbeat()
            self._stopping.wait(REGISTRY_RETRY_SECONDS)
            self._check_stop()

    def _caught_up(self, layout: Layout, tenure: Tenure | None) -> bool:
        """Whether the group has read every input, and so every parcel that an input gave."""
        if tenure and tenure.has_work:
            return False
        own = tenure.inputs.positions if tenure else {}
        foreign = [partition for partition in layout.inputs if partition not in own]
        read = own | (self._consumer.committed(foreign) if foreign else {})
        spans = self._client.spans(layout.inputs)
        return all(read.get(partition, start) >= end for partition, (start, end) in spans.items())
