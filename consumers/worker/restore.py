"""Rebuild, from Kafka alone, all that belongs to the owned partitions."""

from contextlib import ExitStack, closing

from consumers.kafka.client import Partition, Producer
from consumers.worker.assignment import Assignment
from consumers.worker.commit import commit
from consumers.worker.connection import Connection
from consumers.worker.inputs import Inputs
from consumers.worker.join import Join, migration
from consumers.worker.join.restore import JoinRestore
from consumers.worker.models.lineup import Lineup
from consumers.worker.offsets import check_state_topics, starting_offsets, topic_ids
from consumers.worker.outbox import Outbox
from consumers.worker.ownership import Ownership
from consumers.worker.pipeline import Pipeline
from consumers.worker.stages.forward import Forwarder
from consumers.worker.state.progress import ProgressStore
from consumers.worker.state.reader import Waiter


def restore_standby(connection: Connection, ownership: Ownership, waiting: Waiter) -> Lineup:
    group = connection.follower.catch_up(waiting)
    connection.observer.restore_totals([], group.totals_apart_from(()))
    connection.observer.pending(0, 0)
    return _restore_models(connection, ownership, waiting)


def restore(
    connection: Connection, ownership: Ownership, resources: ExitStack, waiting: Waiter
) -> Assignment:
    """The join is only begun here. What must be closed afterwards goes into `resources`."""
    settings = connection.settings
    client = connection.client
    consumer = connection.consumer
    topics = settings.internal_topics

    producer = resources.enter_context(closing(connection.producer(ownership.tasks[0])))
    group = connection.follower.catch_up(waiting)
    ids = topic_ids(client, [*ownership.layout.roles, topics.state, topics.waiting])
    check_state_topics(settings, group, ids)
    offsets = starting_offsets(settings, client, consumer, group, ids)

    progress = ProgressStore(topics.models, ownership.tasks)
    for key, value in group.progress_records.items():
        progress.apply(key, value)
    peers = group.totals_apart_from(ownership.tasks)
    connection.observer.restore_totals(progress.restored_totals, peers)

    lineup = _restore_models(connection, ownership, waiting)

    _migrate_join(connection, ownership, producer, offsets, waiting)
    slots = [partition.number for partition in ownership.with_role("join")]
    join = Join(settings, ownership.layout.counts[topics.join], slots)
    join_restore = resources.enter_context(closing(JoinRestore(settings, client, join, slots)))

    outbox = Outbox(settings, connection.observer, connection.keyed_topics)
    resources.callback(outbox.log_losses)
    per = settings.model.per
    pipeline = Pipeline(
        settings=settings,
        layout=ownership.layout,
        decoder=connection.decoder,
        lineup=lineup,
        join=join,
        outbox=outbox,
        observer=connection.observer,
        forwarder=Forwarder(settings, per, ownership.layout, slots) if per else None,
    )
    return Assignment(
        connection=connection,
        ownership=ownership,
        producer=producer,
        membership=consumer.membership(),
        topic_ids=ids,
        inputs=Inputs(settings, consumer, ownership, offsets),
        pipeline=pipeline,
        progress=progress,
        join_restore=join_restore,
    )


def _restore_models(connection: Connection, ownership: Ownership, waiting: Waiter) -> Lineup:
    group = connection.follower.group
    return Lineup(
        connection.settings, connection.definitions, ownership, group, connection.client, waiting
    )


def _migrate_join(
    connection: Connection,
    ownership: Ownership,
    producer: Producer,
    offsets: dict[Partition, int],
    waiting: Waiter,
) -> None:
    """A slot may hold entries of version 1 unless its last owner is known to have been newer."""
    stored = connection.follower.group.offsets()
    slots = [
        partition.number
        for partition in ownership.with_role("join")
        if stored and (partition not in stored or stored[partition].from_version_1)
    ]
    for outputs in migration.moves(connection.settings, connection.client, slots, waiting):
        commit(producer, outputs, offsets, connection.consumer.membership())
