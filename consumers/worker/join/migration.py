"""Move the waiting entries of version 1, which shared the state topic with the journals."""

import logging
from collections.abc import Iterator
from contextlib import closing

from consumers.kafka.client import Client, Partition
from consumers.settings import Settings
from consumers.worker.state import keys
from consumers.worker.state.reader import TopicReader, Waiter
from consumers.worker.state.store import Output, tombstones

log = logging.getLogger(__name__)

ENTRIES_PER_COMMIT = 10_000
BYTES_PER_COMMIT = 20_000_000


def moves(
    settings: Settings, client: Client, slots: list[int], waiting: Waiter
) -> Iterator[list[Output]]:
    """The contents of one transaction after another. An interrupted move goes on where it was."""
    topics = settings.internal_topics
    if not slots:
        return
    tables: dict[int, dict[bytes, bytes]] = {slot: {} for slot in slots}
    with closing(TopicReader(client, [Partition(topics.state, slot) for slot in slots])) as reader:
        for records in reader.read_to_end(waiting):
            table = tables[records.partition.number]
            for key, value in zip(records.keys, records.values, strict=True):
                if value is None:
                    table.pop(key, None)
                elif keys.split(key)[0] != keys.JOURNAL:
                    table[key] = value
    if count := sum(map(len, tables.values())):
        log.info("moving %d waiting events and labels to topic '%s'", count, topics.waiting)
    # An older worker would not find what has moved. It stops when it reads this.
    notice = Output(topics.models, [keys.make(keys.FORMAT)], [b""], 0)
    for slot, table in tables.items():
        for old_keys in _portions(table):
            new_keys = [keys.make(kind) + id_ for kind, id_ in map(keys.split, old_keys)]
            values = [table[key] for key in old_keys]
            moved = Output(topics.waiting, new_keys, values, slot)
            yield [notice, moved, *tombstones(topics.state, old_keys, slot)]
            waiting(0)


def _portions(table: dict[bytes, bytes]) -> Iterator[list[bytes]]:
    portion: list[bytes] = []
    size = 0
    for key, value in table.items():
        portion.append(key)
        size += len(value)
        if len(portion) == ENTRIES_PER_COMMIT or size >= BYTES_PER_COMMIT:
            yield portion
            portion = []
            size = 0
    if portion:
        yield portion
