"""One membership of the consumer group: restore on every assignment, then poll and commit."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from consumers.kafka.client import Partition, Records
from consumers.messages import RegistryUnavailable
from consumers.worker.assignment import Assignment
from consumers.worker.connection import Connection
from consumers.worker.history.writer import WRITER
from consumers.worker.idle import IdleCheck
from consumers.worker.models.lineup import Lineup
from consumers.worker.ownership import Ownership
from consumers.worker.restore import restore, restore_standby
from consumers.worker.state.keys import FIRST_TASK
from consumers.worker.state.reader import check_stall
from consumers.worker.timer import Timer
from consumers.worker.topics import prepare_topics

log = logging.getLogger(__name__)

IDLE_POLL_SECONDS = 0.25
# While polls come back full, latency is the backlog's, and fewer commits clear it sooner.
BACKLOG_COMMIT_SECONDS = 0.25
BACKLOG_POLL_SECONDS = 0.01
FOLLOW_SECONDS = 0.02
# A join that is restored within this time is open before the first event.
JOIN_RESTORE_SECONDS = 0.2
FENCE_AFTER_SECONDS = 1.0
REJOIN_SECONDS = 5.0
REGISTRY_RETRY_SECONDS = 1.0


class _Over(Exception):
    """The assignment has ended, or the worker was told to stop. Nothing more is committed."""


class Member:
    def __init__(self, connection: Connection, stopping: threading.Event, until_idle: bool) -> None:
        self._connection = connection
        self._settings = connection.settings
        self._consumer = connection.consumer
        self._observer = connection.observer
        self._stopping = stopping
        self._until_idle = until_idle
        self._rebalances = connection.consumer.rebalances
        self._unfenced: list[str] = []
        self._last_commit = 0.0
        self._was_busy = False
        self._following = Timer(FOLLOW_SECONDS)

    def run(self) -> None:
        while not self._stopping.is_set():
            self._rebalances = self._consumer.rebalances
            with suppress(_Over), ExitStack() as resources:
                resources.callback(self._observer.aborted)
                resources.callback(self._observer.ready, False)
                partitions = self._await_partitions()
                layout = prepare_topics(self._connection.client, self._settings)
                ownership = Ownership(layout, partitions)
                self._unfenced = ownership.tasks[1:]
                if FIRST_TASK in ownership.tasks:
                    self._unfenced.append(WRITER)
                if partitions:
                    self._work(ownership, resources)
                else:
                    self._stand_by(ownership)
                return

    def _await_partitions(self) -> list[Partition]:
        patience = self._settings.kafka.session_timeout_ms / 1000 + REJOIN_SECONDS
        began = time.monotonic()
        while self._consumer.owned is None:
            self._poll(1, 0.02)
            self._check_stop()
            self._connection.follower.follow()
            if time.monotonic() > began + patience:
                began = time.monotonic()
                log.warning("still waiting to join the group; is the broker up?")
        return self._consumer.owned

    def _work(self, ownership: Ownership, resources: ExitStack) -> None:
        began = time.monotonic()
        assignment = restore(self._connection, ownership, resources, self._while_restoring)
        lineup = assignment.pipeline.lineup
        self._show(ownership, lineup)
        assignment.restore_join(JOIN_RESTORE_SECONDS)
        if assignment.has_changes:
            assignment.commit()
        self._become_ready(ownership, began)
        idle_check = self._idle_check(ownership)
        while not self._stopping.is_set():
            busy = self._turn(assignment)
            self._follow(ownership, lineup)
            settled = not (busy or assignment.has_changes or assignment.join_restore)
            settled &= not assignment.inputs.expects_more
            if settled and idle_check and idle_check.is_idle(assignment.inputs.positions):
                break
        if assignment.has_changes:
            assignment.commit()

    def _stand_by(self, ownership: Ownership) -> None:
        began = time.monotonic()
        lineup = restore_standby(self._connection, ownership, self._while_restoring)
        self._show(ownership, lineup)
        self._become_ready(ownership, began)
        idle_check = self._idle_check(ownership)
        while not self._stopping.is_set() and not (idle_check and idle_check.is_idle({})):
            self._poll(1, IDLE_POLL_SECONDS)
            self._follow(ownership, lineup)

    def _become_ready(self, ownership: Ownership, began: float) -> None:
        self._observer.lag(dict.fromkeys(ownership.partitions, 0))
        self._observer.ready()
        log.info("serving %s (restored in %.1f s)", ownership, time.monotonic() - began)

    def _turn(self, assignment: Assignment) -> bool:
        """Poll, process, and commit if it is time. Says whether there was any input."""
        interval = self._settings.worker.commit_interval_ms / 1000
        limit = self._settings.worker.batch_size
        if assignment.join_restore:
            found = self._poll(limit, 0)
        elif assignment.has_work:
            found = self._poll(limit, 0 if self._was_busy else BACKLOG_POLL_SECONDS)
        elif assignment.has_changes:
            found = self._poll(limit, max(0.001, self._last_commit + interval - time.monotonic()))
        else:
            found = self._poll(1, IDLE_POLL_SECONDS)
            self._last_commit = max(self._last_commit, time.monotonic() - interval / 2)
        found = assignment.take(found)
        self._was_busy = bool(found)
        if found:
            self._process(assignment, found)
        assignment.restore_join()
        assignment.chores(at_once=self._until_idle and not found)
        is_flowing = bool(found) and assignment.has_work
        if sum(len(records.offsets) for records in found) == limit or is_flowing:
            interval = max(interval, BACKLOG_COMMIT_SECONDS)
        now = time.monotonic()
        if now >= self._last_commit + interval and assignment.has_changes:
            assignment.commit()
            # A backlog comes in short stretches, so a slow commit must not follow each one.
            self._last_commit = time.monotonic() if assignment.has_work else now
        return bool(found) or assignment.has_work

    def _process(self, assignment: Assignment, found: list[Records]) -> None:
        """Outlasts an outage of the Schema Registry."""
        while True:
            try:
                return assignment.process(found)
            except RegistryUnavailable as error:
                log.warning("%s; trying again", error)
            self._observer.heartbeat()
            self._stopping.wait(REGISTRY_RETRY_SECONDS)
            self._check_stop()

    def _follow(self, ownership: Ownership, lineup: Lineup) -> None:
        if self._following.due():
            self._connection.follower.follow()
            lineup.follow()
            if FIRST_TASK in ownership.tasks:
                self._connection.schedule.tick(self._connection.follower.group)
            self._show(ownership, lineup)

    def _show(self, ownership: Ownership, lineup: Lineup) -> None:
        """Hand the served model to other threads, and tell the observer of the group."""
        served = self._connection.served
        if served.current is not lineup.served:
            served.current = lineup.served
            self._observer.serving(lineup.served.model, lineup.served.rule, lineup.served.version)
        self._observer.challenger_labels(lineup.challenger_labels())
        group = self._connection.follower.group
        self._observer.peer_totals(group.totals_apart_from(ownership.tasks))

    def _poll(self, limit: int, timeout: float) -> list[Records]:
        self._observer.heartbeat()
        found = self._consumer.poll(limit, timeout)
        if self._consumer.rebalances != self._rebalances:
            raise _Over
        return found

    def _check_stop(self) -> None:
        if self._stopping.is_set():
            raise _Over

    def _while_restoring(self, stalled: float) -> None:
        """Stay in the group, and abort any transaction that an earlier owner has left open."""
        self._poll(1, 0)
        self._check_stop()
        check_stall(self._settings, stalled)
        if stalled > FENCE_AFTER_SECONDS and self._unfenced:
            with ThreadPoolExecutor(8) as pool:
                for producer in pool.map(self._connection.producer, self._unfenced):
                    producer.close()
            self._unfenced = []

    def _idle_check(self, ownership: Ownership) -> IdleCheck | None:
        if not self._until_idle:
            return None
        return IdleCheck(self._connection.client, self._consumer, ownership.layout)
