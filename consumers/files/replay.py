"""Replays a file's rows as Kafka events, with their labels inline or late."""

import secrets
import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from consumers.errors import UserError
from consumers.files.dataset import Batch
from consumers.files.delay import Delay, check_order, with_due
from consumers.files.labels import label_list
from consumers.files.notes import Notes
from consumers.files.times import Times
from consumers.kafka.client import Admin, Producer
from consumers.settings import Settings
from consumers.worker.topics import require_topics
from streambayes.inputs.values import Label

_FUTURE_SECONDS = 86_400  # a local time that is read as UTC may lie this far ahead
_USUAL_RETENTION_SECONDS = 7 * 86_400
_encode = msgspec.json.Encoder().encode


def prepare_topics(admin: Admin, settings: Settings, late: bool, times: Times | None) -> None:
    """Make sure of the topics to write to. One that is made for old events must keep them."""
    keys = ["events", "labels"] if late else ["events"]
    require_topics(
        admin, settings, keys, {"retention.ms": "-1"} if times and _is_old(times) else {}
    )


def _is_old(times: Times) -> bool:
    return times.earliest < time.time() - _USUAL_RETENTION_SECONDS


def check_times(times: Times, delay: Delay | None, notes: Notes) -> None:
    """Make sure that the rows' times can be Kafka's timestamps."""
    now = time.time()
    if times.earliest < 0 or times.latest > now + _FUTURE_SECONDS:
        raise UserError(
            f"--time: Kafka takes times from 1970 until now, and {times.name!r} has others"
        )
    check_order(times, delay or Delay(), notes)
    if _is_old(times):
        notes.add(
            "Some events are over a week old. Kafka deletes a record within minutes if it is older "
            "than its topic's retention.ms, so set that to -1 on a topic that already exists."
        )


def replay(
    batches: Iterable[Batch],
    producer: Producer,
    settings: Settings,
    delay: Delay | None = None,
    default_label: Label | None = None,
    rate: float | None = None,
) -> None:
    """Send the rows under their ids, and stamped with their own times if they have any.

    With `delay`, labels go to their own topic, that late. `default_label` is never sent.
    """
    sender = _Sender(producer, settings, default_label)
    started = time.monotonic()
    sent = 0
    for batch, due, *_ in with_due(_with_ids(batches), delay or Delay()):
        if rate and batch.rows:
            time.sleep(max(started + sent / rate - time.monotonic(), 0))
        sender.send_events(batch, with_labels=delay is None)
        if delay is not None:
            sender.send_labels(due, delay.seconds or 0)
        sent += batch.rows
    producer.flush()


class _Sender:
    def __init__(self, producer: Producer, settings: Settings, default_label: Label | None) -> None:
        self._producer = producer
        self._fields = settings.messages
        self._topics = settings.topics
        self._unsent_labels = {None, default_label}

    def send_events(self, batch: Batch, with_labels: bool) -> None:
        fields = self._fields
        events = [
            {fields.id_field: id_, fields.features_field: features}
            for id_, features in zip(batch.ids.to_pylist(), _features(batch.features), strict=True)
        ]
        if with_labels:
            for event, label in zip(events, label_list(batch.labels), strict=True):
                if label not in self._unsent_labels:
                    event[fields.label_field] = label
        self._send(self._topics.events, events, _timestamps(batch.times, 0))

    def send_labels(self, due: Batch, seconds_late: float) -> None:
        assert self._topics.labels is not None
        fields = self._fields
        labels = label_list(due.labels)
        wanted = pa.array([label not in self._unsent_labels for label in labels], pa.bool_())
        pairs = zip(
            due.ids.filter(wanted).to_pylist(), label_list(due.labels.filter(wanted)), strict=True
        )
        messages = [{fields.id_field: id_, fields.label_field: label} for id_, label in pairs]
        times = _timestamps(due.times.filter(wanted), seconds_late)
        self._send(self._topics.labels, messages, times)

    def _send(self, topic: str, messages: list[dict[str, Any]], times: list[int] | None) -> None:
        keys = [str(message[self._fields.id_field]).encode() for message in messages]
        self._producer.send(topic, keys, list(map(_encode, messages)), times=times)


def _timestamps(times: pa.Array, seconds_late: float) -> list[int] | None:
    """In Kafka's milliseconds. A broker refuses the future, and a client takes 0 for now."""
    if pa.types.is_null(times.type):
        return None
    seconds = np.clip(times.to_numpy() + seconds_late, 0.001, time.time())
    return np.round(seconds * 1000).astype(np.int64).tolist()


def _features(table: pa.Table) -> list[dict[str, Any]]:
    """The rows, without their missing values, which are None or NaN."""
    columns = [column.to_pylist() for column in table.columns]
    names = table.column_names
    return [
        {name: v for name, v in zip(names, row, strict=True) if v is not None and v == v}
        for row in zip(*columns, strict=True)
    ]


def _with_ids(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Give each row that has no id one that no other replay will use."""
    run = secrets.token_hex(4)
    first = 1
    for batch in batches:
        ids = batch.ids
        if ids.null_count:
            new = [f"{run}-{number}" for number in range(first, first + batch.rows)]
            ids = pc.coalesce(ids.cast(pa.string()), pa.array(new))
        yield batch._replace(ids=ids)
        first += batch.rows
