"""The work on one assignment of partitions, from its restore to the next rebalance."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from consumers.kafka.client import Partition, Producer, Records
from consumers.kafka.errors import Interrupted
from consumers.worker.commit import commit
from consumers.worker.connection import Connection
from consumers.worker.inbox import Inbox
from consumers.worker.inputs import Inputs
from consumers.worker.join.restore import JoinRestore
from consumers.worker.memory import release_freed_memory
from consumers.worker.offsets import topic_ids
from consumers.worker.ownership import Ownership
from consumers.worker.pipeline import Pipeline
from consumers.worker.state.progress import ProgressStore
from consumers.worker.state.records import Progress
from consumers.worker.timer import Timer

CHORES_SECONDS = 0.5
ANNOUNCE_SECONDS = 2.0
TIDY_SECONDS = 10.0
# Shorter than it takes to delete a topic, make it again and have a client read from it.
TOPIC_CHECK_SECONDS = 0.25
RESTORE_STEP_SECONDS = 0.05


@dataclass
class Assignment:
    connection: Connection
    ownership: Ownership
    producer: Producer
    membership: object
    topic_ids: dict[str, str]
    inputs: Inputs
    pipeline: Pipeline
    progress: ProgressStore
    join_restore: JoinRestore | None  # None once the join is open

    _had_backlog: bool = False
    _committed: dict[Partition, int] = field(default_factory=dict)
    _parcels_to_read: dict[Partition, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._inbox = Inbox(self.connection.consumer)
        self._chores = Timer(CHORES_SECONDS)
        self._announcement = Timer(ANNOUNCE_SECONDS)
        self._tidying = Timer(TIDY_SECONDS)
        self._topic_checks = {topic: Timer(TOPIC_CHECK_SECONDS) for topic in self.topic_ids}

    @property
    def has_changes(self) -> bool:
        moved = self.inputs.positions != self._committed
        pipeline = self.pipeline
        return moved or pipeline.lineup.changed or pipeline.join.changed or pipeline.outbox.changed

    @property
    def has_work(self) -> bool:
        """Whether there is more to do, even if nothing more is fetched."""
        has_parcels = bool(self._inbox) and not self.join_restore
        return has_parcels or self.inputs.has_backlog or self.pipeline.join.has_overdue

    def take(self, fetched: Sequence[Records]) -> list[Records]:
        """The records that are due, of these and of those fetched before."""
        self.inputs.hear(self.pipeline.join.take_announced())
        from_workers = self.ownership.with_role("join")
        self._inbox.add([records for records in fetched if records.partition in from_workers])
        from_users = [records for records in fetched if records.partition not in from_workers]
        found = self.inputs.take(from_users, *self.pipeline.join.crowding())
        return found if self.join_restore else self._inbox.take() + found

    def process(self, found: Sequence[Records]) -> None:
        """May raise `RegistryUnavailable`, having changed nothing."""
        began = time.monotonic()
        self.pipeline.process(found)
        self._inbox.took(time.monotonic() - began)
        self.inputs.advance(found)
        if self.has_work:
            self._pass_time()

    def restore_join(self, seconds: float = RESTORE_STEP_SECONDS) -> None:
        """Go on restoring the join. Until it opens, its parcels stay in the inbox."""
        if not (self.join_restore and self.join_restore.advance(seconds)):
            return
        self.join_restore = None
        self.commit()
        if partitions := self.ownership.with_role("join"):
            spans = self.connection.client.spans(partitions)
            self._parcels_to_read = {partition: span.end for partition, span in spans.items()}

    def chores(self, at_once: bool = False) -> None:
        """What is too slow to do for every batch."""
        if not (self._chores.due() or at_once or self.pipeline.join.has_overdue):
            return
        self.inputs.skip_markers(self._inbox.partitions)
        lag: dict[Any, int] = dict.fromkeys(self.inputs.positions, 0) | self.inputs.lag()
        self.connection.observer.lag(lag)
        self._pass_time()
        if self._tidying.due():
            self.pipeline.outbox.log_losses()
            release_freed_memory()

    def commit(self) -> None:
        pipeline = self.pipeline
        observer = self.connection.observer
        offsets = dict(self.inputs.positions)
        self._check_topics(offsets)

        outputs = pipeline.lineup.take_changes()
        self.progress.update(
            Progress(
                [(*partition, offset) for partition, offset in offsets.items()],
                observer.dump_totals(),
                pipeline.lineup.journal_ends(),
                self.topic_ids,
            )
        )
        outputs += self.progress.take_changes()
        outputs += pipeline.join.take_changes()
        outputs += pipeline.outbox.outputs
        commit(self.producer, outputs, offsets, self.membership)

        self._committed = offsets
        pipeline.outbox.committed()
        if not self.join_restore:
            observer.pending(len(pipeline.join.events), len(pipeline.join.labels))

    def _join_is_current(self) -> bool:
        """Nothing may expire while its other half could be in a parcel from before the opening."""
        positions = self.inputs.positions
        unread = any(positions[p] < end for p, end in self._parcels_to_read.items())
        return not (self.join_restore or unread)

    def _pass_time(self) -> None:
        """In a backlog time flies, so the other workers hear of it with every commit."""
        watermarks = self.inputs.watermarks()
        if self._announcement.due() or self.inputs.has_backlog or self._had_backlog:
            self.pipeline.announce(watermarks)
        self._had_backlog = self.inputs.has_backlog
        if self._join_is_current():
            self.pipeline.advance_time(watermarks)

    def _check_topics(self, offsets: dict[Partition, int]) -> None:
        """A client goes on at its old offset in a topic that was deleted and made again."""
        read = {p.topic for p, offset in self._committed.items() if offset != offsets[p]}
        due = [topic for topic in read & self.topic_ids.keys() if self._topic_checks[topic].due()]
        for topic, id_ in topic_ids(self.connection.client, due).items():
            if id_ != self.topic_ids[topic]:
                raise Interrupted(f"topic '{topic}' was deleted and made again")
