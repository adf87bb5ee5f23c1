"""The work on one assignment of partitions, from its restore to the next rebalance."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from consumers.kafka.client import Producer, Records
from consumers.messages import Decoder
from consumers.monitoring.monitor import Monitor
from consumers.monitoring.totals import Totals
from consumers.settings import Settings
from consumers.worker import stored
from consumers.worker.commit import commit
from consumers.worker.inputs import Inputs
from consumers.worker.join import Join
from consumers.worker.outbox import Output
from consumers.worker.processor import Batch, Processor
from consumers.worker.restore import Restored
from consumers.worker.topics import Layout

log = logging.getLogger(__name__)

CHORES_SECONDS = 0.5
MARKS_SECONDS = 2.0
LOSS_REPORT_SECONDS = 10.0


def _fitted(data: bytes, size: int) -> bytes:
    """Totals of at most `size` bytes. Only the confusion matrix grows; its rarest cells go."""
    while len(data) > size:
        totals = Totals.from_bytes([data])
        cells = totals.tally.confusion
        totals.tally.confusion = dict(Counter(cells).most_common(len(cells) // 2))
        data = totals.to_bytes()
    return data


class Tenure:
    def __init__(
        self,
        settings: Settings,
        monitor: Monitor,
        layout: Layout,
        restored: Restored,
        inputs: Inputs,
        producer: Producer,
        membership: object,
    ) -> None:
        self.inputs = inputs
        self._settings, self._monitor, self._layout = settings, monitor, layout
        self._writer, self._join = restored.writer, restored.join
        self._producer, self._membership = producer, membership
        self._seat = layout.seats(inputs.positions)[0]
        self._sources = [seat for seat in layout.seats(layout.inputs) if "join" not in seat]
        self._tombstones = restored.tombstones
        self._processor = Processor(
            settings, monitor, restored.model, restored.join, restored.writer.learned
        )
        self._committed: dict = {}
        self._losses: Counter[str] = Counter()
        self._due = dict.fromkeys((CHORES_SECONDS, MARKS_SECONDS, LOSS_REPORT_SECONDS), 0.0)

    @property
    def has_work(self) -> bool:
        """Whether there is anything to commit."""
        moved = self.inputs.positions != self._committed
        return moved or self._writer.has_work or bool(self._join and self._join.has_work)

    def process(self, found: Sequence[Records], decoder: Decoder, patiently: Callable) -> None:
        """`patiently(decode, values)` outlasts an outage of the Schema Registry."""
        by_role: dict[str, list[Records]] = {}
        for records in found:
            by_role.setdefault(self._layout.roles[records.partition.topic], []).append(records)
        if "events" in by_role:
            batch = Batch(by_role["events"])
            self._processor.events(batch, patiently(decoder.events, batch.values))
        if join := self._join:
            batch = Batch(by_role.get("join", []))
            for key, value in zip(batch.keys, batch.values, strict=True):
                join.receive(key, value)
            if "labels" in by_role:
                batch = Batch(by_role["labels"])
                self._processor.labels(batch, patiently(decoder.labels, batch.values), join)
            self._settle(join)
        self.inputs.advance(found)

    def chores(self, at_once: bool = False) -> None:
        """What is too slow to do for every batch."""
        if not (self._is_time(CHORES_SECONDS) or at_once):
            return
        self.inputs.skip_markers()
        lag: dict[Any, int] = self.inputs.lag()
        self._monitor.lag(lag)
        if join := self._join:
            if self._is_time(MARKS_SECONDS):
                join.announce(self.inputs.marks())
            join.marks |= self.inputs.marks()
            join.expire(self._sources)
            self._settle(join)
        if self._losses and self._is_time(LOSS_REPORT_SECONDS):
            self.report_losses()

    def commit(self) -> None:
        processor, offsets = self._processor, dict(self.inputs.positions)
        totals = self._monitor.dump_totals()
        kept = _fitted(totals, self._settings.kafka.max_record_bytes // 4)
        progress = stored.Progress([(*p, offset) for p, offset in offsets.items()], kept)
        key = stored.key(stored.PROGRESS, self._seat)
        outputs = [
            *self._writer.outputs(),
            *self._tombstones,
            Output(self._settings.internal_topics.models, [key], [stored.encode(progress)], 0),
            *(self._join.outputs() if self._join else ()),
            *processor.outputs,
        ]
        commit(self._producer, outputs, offsets, self._membership)
        self._monitor.committed(processor.times)
        if kept is not totals:
            self._monitor.restore_totals([kept])
        self._monitor.pending(len(self._join.events) if self._join else 0)
        self._committed, self._tombstones = offsets, []
        self._losses += processor.losses
        processor.outputs, processor.times, processor.losses = [], [], Counter()

    def report_losses(self) -> None:
        for what, count in self._losses.items():
            log.warning("%d %s", count, what)
        self._losses.clear()

    def _settle(self, join: Join) -> None:
        self._processor.settle(join)
        crowded = join.capacity / 4
        self.inputs.pace(len(join.events) > crowded, len(join.labels) > crowded)

    def _is_time(self, period: float) -> bool:
        now = time.monotonic()
        if now < self._due[period]:
            return False
        self._due[period] = now + period
        return True
