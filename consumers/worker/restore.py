"""Rebuild, from Kafka alone, what belongs to some partitions, or the whole group's model."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

import streambayes as sb
from consumers.errors import UserError
from consumers.kafka.client import Client, Consumer, Partition
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings
from consumers.worker import stored
from consumers.worker.join import Join
from consumers.worker.models import Blueprint, SharedModel, load_shard, merged
from consumers.worker.outbox import Output
from consumers.worker.shard import ShardWriter
from consumers.worker.state import Board, Ledger, Waiter, read_to_end
from consumers.worker.topics import Layout

# A broker looks for timed-out transactions every ten seconds by default.
SWEEP_SECONDS = 30


@dataclass
class Reading:
    """Reads the internal topics. `waiting` is as in `read_to_end`, and may raise to give up."""

    settings: Settings
    client: Client
    waiting: Waiter = lambda stalled: None

    def board(self, reader: Consumer) -> Board:
        board = Board()
        partitions = [Partition(self.settings.internal_topics.models, 0)]
        for records in read_to_end(self.client, reader, partitions, self._wait):
            board.apply(records)
        board.check_whole()
        return board

    def ledger(self, count: int, seats: Iterable[str], slots: Iterable[int] = ()) -> Ledger:
        ledger = Ledger(frozenset(slots))
        numbers = ledger.slots | {stored.seat_partition(seat, count) for seat in seats}
        partitions = [Partition(self.settings.internal_topics.state, n) for n in numbers]
        if partitions:
            with closing(self.client.consumer()) as reader:
                for records in read_to_end(self.client, reader, partitions, self._wait):
                    ledger.apply(records)
        return ledger

    def _wait(self, stalled: float) -> None:
        self.waiting(stalled)
        if stalled > self.settings.kafka.transaction_timeout_ms / 1000 + SWEEP_SECONDS:
            raise Interrupted(
                f"reading the group's state made no progress for {stalled:.0f} s; if the broker is "
                "up, look for a hanging transaction with kafka-transactions.sh find-hanging"
            )


def committed_model(settings: Settings, client: Client) -> sb.BayesClassifier:
    """Every shard as of its last commit, merged."""
    topics, counts = settings.internal_topics, client.partition_counts()
    reading, board = Reading(settings, client), Board()
    if topics.models in counts and topics.state in counts:
        with closing(client.consumer()) as reader:
            board = reading.board(reader)
    if not board.snapshots:
        raise UserError(
            f"group '{settings.kafka.group}' has no model in topic '{topics.models}'; "
            "check kafka.group, or start a worker first"
        )
    ledger = reading.ledger(counts[topics.state], board.snapshots)
    return merged(load_shard(settings, seat, board, ledger) for seat in sorted(board.snapshots))


@dataclass
class Restored:
    model: SharedModel
    writer: ShardWriter
    join: Join | None
    tombstones: list[Output]  # for the seats that were absorbed; they go with the first snapshot


def restore(
    reading: Reading, blueprint: Blueprint, layout: Layout, owned: list[Partition], board: Board
) -> Restored:
    """Fold the shards of all owned seats into the first, so that none lingers and goes stale."""
    settings, topics = reading.settings, reading.settings.internal_topics
    count = layout.counts[topics.state]
    seat, *others = seats = layout.seats(owned)
    absorbed = [other for other in others if other in board.snapshots]
    slots = [partition.number for partition in owned if partition.topic == topics.join]
    ledger = reading.ledger(count, [seat, *absorbed], slots)
    own = merged(
        blueprint.checked(load_shard(settings, each, board, ledger))
        if each in board.snapshots
        else blueprint.new_shard(each)
        for each in (seat, *absorbed)
    )
    writer = ShardWriter(
        settings,
        own,
        seat,
        stored.seat_partition(seat, count),
        previous=board.snapshots[seat].manifest if seat in board.snapshots else None,
        journal=list(ledger.journals[seat]),
        absorbs=absorbed,
        followed=len(owned) < len(layout.inputs),
    )
    tombstones = []
    for each in absorbed:
        rows = [stored.key(stored.ROWS, each, part) for part in ledger.journals[each]]
        keys = sorted(board.keys[each])
        tombstones += [
            Output(topics.state, rows, [None] * len(rows), stored.seat_partition(each, count)),
            Output(topics.models, keys, [None] * len(keys), 0),
        ]
    join = Join(settings, count, ledger) if settings.topics.labels else None
    return Restored(SharedModel(blueprint, own, seats), writer, join, tombstones)
