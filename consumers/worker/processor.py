"""Turn input records into predictions, learning and dead letters."""

from __future__ import annotations

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, compress
from typing import Any

import numpy as np

import streambayes as sb
from consumers.kafka.client import Records
from consumers.messages import Events, Labels, Rejection, encode_predictions
from consumers.monitoring.monitor import Monitor
from consumers.settings import Settings
from consumers.worker import stored
from consumers.worker.join import Join
from consumers.worker.models import SharedModel
from consumers.worker.outbox import HEADROOM, Output, Source, dead_letter

log = logging.getLogger(__name__)

LATENCY_SAMPLES = 200


class Batch:
    """The records of one role from one poll, without tombstones."""

    def __init__(self, found: Sequence[Records]) -> None:
        self.places = list(chain.from_iterable([r.partition] * len(r.values) for r in found))
        self.offsets = list(chain.from_iterable(r.offsets for r in found))
        self.keys = list(chain.from_iterable(r.keys for r in found))
        self.values = list(chain.from_iterable(r.values for r in found))
        self.times = list(chain.from_iterable(r.times for r in found))
        if None in self.values:
            keep = [value is not None for value in self.values]
            columns: list[list] = [self.places, self.offsets, self.keys, self.values, self.times]
            for column in columns:
                column[:] = compress(column, keep)

    def source(self, at: int) -> Source:
        return Source(self.places[at], self.offsets[at], self.keys[at], self.values[at])

    def event_times(self, positions: Sequence[int]) -> list[int]:
        """A time that is absent or in the future counts as the present."""
        now = int(time.time() * 1000)
        return [stamp if 0 <= stamp < now else now for stamp in _pick(self.times, positions)]


def _pick(column: list[Any], positions: Sequence[int]) -> list[Any]:
    return column if len(positions) == len(column) else [column[at] for at in positions]


def _without_bad_rows(call: Callable[[], Any], columns: Sequence[list], refuse: Callable) -> Any:
    """Make the call, first removing from `columns` every row that the model refuses."""
    while True:
        try:
            return call()
        except sb.BadRows as error:
            for row, reason in error.reasons.items():
                refuse(row, reason)
            for column in columns:
                column[:] = [item for row, item in enumerate(column) if row not in error.reasons]


class Processor:
    """Fills `outputs`, `times` and `losses`, which the commit takes."""

    def __init__(
        self,
        settings: Settings,
        monitor: Monitor,
        model: SharedModel,
        join: Join | None,
        learned: Callable[[Sequence[Any], Sequence[Any]], None],
    ) -> None:
        self.outputs: list[Output] = []
        self.times: list[int] = []
        self.losses: Counter[str] = Counter()
        self._settings, self._monitor = settings, monitor
        self._model, self._join, self._learned = model, join, learned

    def events(self, batch: Batch, events: Events) -> None:
        rows, labels, positions = events.features, events.labels, events.positions
        answers = self._accept(
            batch, events, rows, lambda: self._model.serving.process(rows, labels)
        )
        if not rows:
            return
        decisions = self._model.rule.decide(answers) if self._model.rule else None
        self._emit(batch, positions, encode_predictions(events.ids, answers, decisions))
        self.times += batch.times[:: len(batch.times) // LATENCY_SAMPLES + 1]
        unlabelled = labels.count(None)
        waits = bool(self._join and unlabelled)
        receipts = self._monitor.predicted(rows, labels, answers, decisions, receipts=waits)
        if self._join and waits:
            wait = [n for n, y in enumerate(labels) if y is None and events.ids[n] is not None]
            self._join.drops["no_id"] += unlabelled - len(wait)
            contents = zip(_pick(rows, wait), _pick(receipts, wait), strict=True)
            entries = stored.entries(batch.event_times(_pick(positions, wait)), contents)
            self._join.add_events(zip(_join_ids(_pick(events.ids, wait)), entries, strict=True))
        if unlabelled < len(rows):
            known = [n for n, y in enumerate(labels) if y is not None] if unlabelled else positions
            self._learn_own(_pick(rows, known), _pick(labels, known))

    def labels(self, batch: Batch, labels: Labels, join: Join) -> None:
        empty: list[Any] = [{}] * len(labels.labels)
        self._accept(batch, labels, empty, lambda: self._model.serving.check(empty, labels.labels))
        entries = stored.entries(batch.event_times(labels.positions), labels.labels)
        join.add_labels(zip(_join_ids(labels.ids), entries, strict=True))

    def settle(self, join: Join) -> None:
        """Learn from what the join has matched, and report what it has dropped."""
        if join.matches:
            events, found = zip(*join.matches, strict=True)
            join.matches = []
            rows, receipts = map(list, zip(*stored.entry_contents(events), strict=True))
            labels = stored.entry_contents(found)
            began, ended = (
                np.frombuffer(b"".join([entry[:8] for entry in side]), ">i8")
                for side in (events, found)
            )
            delays = (np.maximum(ended - began, 0) / 1000).tolist()
            self._learn(self._model.serving, rows, labels, receipts, delays)
            self._monitor.labelled(rows, labels, receipts, delays)
            self._learn_own(rows, labels)
        join.trim()
        for reason, count in (+join.drops).items():
            self._drop(reason, count)
        join.drops.clear()

    def _accept(self, batch: Batch, decoded: Labels, rows: list, call: Callable[[], Any]) -> Any:
        """Make the call on the rows that pass, and dead-letter the rest."""

        def refuse(row: int, detail: str) -> None:
            decoded.rejected[decoded.positions[row]] = Rejection("bad_row", detail)

        columns = (decoded.ids, decoded.labels, decoded.positions, rows)
        result = _without_bad_rows(call, columns, refuse)
        for position, rejection in sorted(decoded.rejected.items()):
            self._dead_letter(batch.source(position), rejection)
        return result

    def _emit(self, batch: Batch, positions: list[int], predictions: list[bytes]) -> None:
        keys = _pick(batch.keys, positions)
        limit = self._settings.kafka.max_record_bytes - HEADROOM
        if max(map(len, predictions)) + max(map(len, filter(None, keys)), default=0) > limit:
            fits = [len(k or b"") + len(v) <= limit for k, v in zip(keys, predictions, strict=True)]
            rejection = Rejection("too_large", "its prediction is over kafka.max_record_bytes")
            for position in compress(positions, [not fit for fit in fits]):
                self._dead_letter(batch.source(position), rejection)
            keys, predictions = list(compress(keys, fits)), list(compress(predictions, fits))
        self.outputs.append(Output(self._settings.topics.predictions, keys, predictions))

    def _learn(self, model: sb.BayesClassifier, rows: list, labels: list, *beside: list) -> None:
        """Rows that passed once can still be refused here, by a limit that has since been met."""
        _without_bad_rows(
            lambda: model.process(rows, labels, predict=False),
            (rows, labels, *beside),
            lambda *_: self._drop("refused", 1),
        )

    def _learn_own(self, rows: list, labels: list) -> None:
        if self._model.own is not self._model.serving:
            self._learn(self._model.own, rows, labels)
        self._learned(rows, labels)

    def _drop(self, reason: str, count: int) -> None:
        self._monitor.dropped(reason, count)
        self.losses[f"dropped from the label join as {reason}"] += count

    def _dead_letter(self, source: Source, rejection: Rejection) -> None:
        topic, limit = self._settings.topics.dead_letters, self._settings.kafka.max_record_bytes
        self.outputs.append(dead_letter(topic, source, rejection, limit))
        place = f"{source.partition.topic}/{source.partition.number}@{source.offset}"
        self._monitor.dead_letter(rejection.reason, rejection.detail, place)
        self.losses[f"sent to '{topic}' as {rejection.reason}"] += 1


def _join_ids(ids: Sequence[Any]) -> list[bytes]:
    """The ids 7 and "7" are the same."""
    return [str(id_).encode() for id_ in ids]
