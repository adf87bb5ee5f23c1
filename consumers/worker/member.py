"""One membership of the consumer group: restore on every assignment, then poll and commit."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import Any

from consumers.kafka.client import Client, Consumer, Partition, Producer, Records
from consumers.messages import Decoder, RegistryUnavailable
from consumers.monitoring.monitor import Monitor
from consumers.worker.inputs import Inputs, starting_offsets
from consumers.worker.models import Blueprint, SharedModel
from consumers.worker.restore import Reading, restore
from consumers.worker.state import READ_LIMIT, Board
from consumers.worker.tenure import Tenure
from consumers.worker.topics import Layout

log = logging.getLogger(__name__)

IDLE_POLL_SECONDS = 0.25
# While polls come back full, latency is the backlog's, and fewer commits clear it sooner.
BACKLOG_COMMIT_SECONDS = 0.25
FENCE_AFTER_SECONDS = 1.0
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

    def run(self, until_idle: bool) -> None:
        while not self._stopping.is_set():
            self._generation = self._consumer.rebalances
            with suppress(_Over), ExitStack() as resources:
                resources.callback(self._monitor.aborted)
                while self._consumer.owned is None:
                    self._poll(1, 0.1)
                    self._check_stop()
                self._serve(self._consumer.owned, resources, until_idle)
                return

    def _serve(self, owned: list[Partition], resources: ExitStack, until_idle: bool) -> None:
        began, monitor = time.monotonic(), self._monitor
        layout = Layout.read(self._client, self._settings)
        seats = layout.seats(owned)
        self._unfenced = seats[1:]
        producer = resources.enter_context(closing(self._producer(seats[0]))) if seats else None
        reading = Reading(self._settings, self._client, self._while_restoring)
        following = resources.enter_context(ExitStack())
        follower: Consumer | None
        follower = following.enter_context(closing(self._client.consumer()))
        board = reading.board(follower)
        monitor.restore_totals([board.totals.get(seat, b"") for seat in seats])
        monitor.lag({})
        tenure = None
        if producer:
            offsets = starting_offsets(self._settings, self._client, self._consumer, board.offsets)
            restored = restore(reading, self._blueprint, layout, owned, board)
            model, membership = restored.model, self._consumer.membership()
            model.refresh(board.snapshots)
            inputs = Inputs(self._consumer, layout, offsets)
            tenure = Tenure(self._settings, monitor, layout, restored, inputs, producer, membership)
            resources.callback(tenure.report_losses)
            tenure.commit()
        else:
            model = SharedModel(self._blueprint, self._blueprint.empty, ())
        self._follow(None, board, model, tenure)
        if len(owned) == len(layout.inputs):
            following.close()
            follower, board = None, Board()
        monitor.ready()
        names = ", ".join(map(str, owned)) or "no partition, as a standby"
        log.info("serving %s (restored in %.1f s)", names, time.monotonic() - began)

        interval = self._settings.worker.commit_interval_ms / 1000
        limit, committed = self._settings.worker.batch_size, 0.0
        while not self._stopping.is_set():
            if tenure and tenure.has_work:
                found = self._poll(limit, max(0.001, committed + interval - time.monotonic()))
            else:
                found = self._poll(1, IDLE_POLL_SECONDS)
                committed = max(committed, time.monotonic() - interval / 2)
            if follower:
                self._follow(follower, board, model, tenure)
            if tenure:
                if found:
                    tenure.process(found, self._decoder, self._patiently)
                tenure.chores(at_once=until_idle and not found)
                full = sum(len(records.offsets) for records in found) == limit
                wait = max(interval, BACKLOG_COMMIT_SECONDS) if full else interval
                if tenure.has_work and (now := time.monotonic()) >= committed + wait:
                    tenure.commit()
                    committed = now
            if until_idle and not found and self._caught_up(layout, tenure):
                break
        if tenure and tenure.has_work:
            tenure.commit()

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

    def _follow(
        self, follower: Consumer | None, board: Board, model: SharedModel, tenure: Tenure | None
    ) -> None:
        """Take in what the other workers have shared."""
        for records in follower.poll(READ_LIMIT, 0) if follower else ():
            board.apply(records)
        self._monitor.peer_totals(t for seat, t in board.totals.items() if seat not in model.seats)
        if model.refresh(board.snapshots):
            if tenure:
                tenure.processor.serve()
            else:
                rule = self._settings.model.decision_rule(model.serving)
                self._monitor.serving(model.serving, rule)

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
