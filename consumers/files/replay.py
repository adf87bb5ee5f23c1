"""Replays a file's rows as Kafka events, with their labels inline or late."""

import itertools
import secrets
import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import pyarrow as pa

from consumers.errors import UserError
from consumers.files.dataset import Batch
from consumers.files.delay import with_due
from consumers.kafka.client import Admin, Producer
from consumers.settings import Settings, TopicSettings

_encode = msgspec.json.Encoder().encode


def check_topics(admin: Admin, topics: TopicSettings, late: bool) -> None:
    """Make sure of the topics to write to, which a broker might otherwise create by itself."""
    existing = admin.partition_counts()
    for key in ("events", "labels") if late else ("events",):
        if (name := getattr(topics, key)) in existing:
            continue
        if not topics.create_partitions:
            raise UserError(
                f"no topic '{name}' (topics.{key}): correct the name, create the topic, "
                "or set topics.create_partitions = 1 to have it created"
            )
        admin.create_topic(name, topics.create_partitions, {})


def replay(
    batches: Iterable[Batch],
    producer: Producer,
    settings: Settings,
    delay: int | None = None,
    rate: float | None = None,
) -> None:
    """Send the rows under their ids. With `delay`, labels go to their own topic, that late."""
    names, topics = settings.messages, settings.topics
    started, sent = time.monotonic(), 0
    for batch, due in with_due(_with_ids(batches), delay or 0):
        if rate:
            time.sleep(max(started + sent / rate - time.monotonic(), 0))
        ids = batch.ids.to_pylist()
        events = [
            {names.id_field: id_, names.features_field: features}
            for id_, features in zip(ids, _features(batch.features), strict=True)
        ]
        if delay is None:
            for event, label in zip(events, batch.labels.to_pylist(), strict=True):
                if label is not None:
                    event[names.label_field] = label
        _send(producer, topics.events, events, names.id_field)
        if delay is not None and topics.labels:
            pairs = zip(due.ids.to_pylist(), due.labels.to_pylist(), strict=True)
            labels = [{names.id_field: i, names.label_field: y} for i, y in pairs if y is not None]
            _send(producer, topics.labels, labels, names.id_field)
        sent += len(ids)
    producer.flush()


def _send(producer: Producer, topic: str, messages: list[dict[str, Any]], id_field: str) -> None:
    keys = [str(message[id_field]).encode() for message in messages]
    producer.send(topic, keys, list(map(_encode, messages)))


def _features(table: pa.Table) -> list[dict[str, Any]]:
    rows = table.to_pylist()
    if any(column.null_count for column in table.columns):
        return [{name: value for name, value in row.items() if value is not None} for row in rows]
    return rows


def _with_ids(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Give each row that has no id one that no other replay will use."""
    run = secrets.token_hex(4)
    numbers = itertools.count(1)
    for batch in batches:
        ids = batch.ids.to_pylist()
        filled = [
            f"{run}-{n}" if id_ is None else id_ for id_, n in zip(ids, numbers, strict=False)
        ]
        yield batch._replace(ids=pa.array(filled, batch.ids.type))
