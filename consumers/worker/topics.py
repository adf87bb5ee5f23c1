"""Find the user's topics, make the internal ones, and name the seats."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from consumers.errors import UserError
from consumers.kafka.client import Admin, Partition
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings

HOUR_MS = 3_600_000
COMPACTED = {
    "cleanup.policy": "compact",
    "segment.bytes": str(32 << 20),
    "segment.ms": str(HOUR_MS),
    "min.cleanable.dirty.ratio": "0.3",
    "delete.retention.ms": str(HOUR_MS // 4),
    "max.message.bytes": "1048588",
}
TRANSIENT = {
    "cleanup.policy": "delete",
    "retention.ms": str(7 * 24 * HOUR_MS),
    "retention.bytes": "-1",
    "max.message.bytes": "1048588",
}


@dataclass(frozen=True)
class Layout:
    """The topics that the group reads, by role, and the partition count of every topic."""

    roles: dict[str, str]
    counts: dict[str, int]

    @property
    def inputs(self) -> list[Partition]:
        return [Partition(topic, n) for topic in self.roles for n in range(self.counts[topic])]

    def seat(self, partition: Partition) -> str:
        return f"{self.roles[partition.topic]}-{partition.number}"

    def seats(self, partitions: Iterable[Partition]) -> list[str]:
        """With events first, so that the first seat is "events-0" wherever that one is owned."""
        ordered = sorted(partitions, key=lambda p: (self.roles[p.topic], p.number))
        return [self.seat(partition) for partition in ordered]


def prepare_topics(admin: Admin, settings: Settings) -> Layout:
    topics, internal = settings.topics, settings.internal_topics
    counts = admin.partition_counts()
    for name, setting in topics.names.items():
        if name in internal:
            raise UserError(f"'{name}' is an internal topic of this group; change topics.{setting}")
        if name not in counts and topics.create_partitions:
            counts = _create(admin, name, topics.create_partitions, {})
    if missing := [
        f"'{name}' (topics.{k})" for name, k in topics.names.items() if name not in counts
    ]:
        raise UserError(
            f"no topic {', '.join(missing)}: correct the name, create the topic, grant this user "
            "Describe on it, or set topics.create_partitions = 1 to have it created"
        )
    if internal.models in counts and internal.state not in counts:
        raise lost_state(settings, internal.state)
    if internal.state not in counts:
        counts = _create(admin, internal.state, counts[topics.events], COMPACTED)
    if internal.models not in counts:
        counts = _create(admin, internal.models, 1, COMPACTED)
    if topics.labels and internal.join not in counts:
        counts = _create(admin, internal.join, counts[internal.state], TRANSIENT)
    if topics.labels and counts[internal.join] != counts[internal.state]:
        raise UserError(f"'{internal.join}' and '{internal.state}' need equally many partitions")
    for name in () if settings.kafka.embedded else (internal.models, internal.state):
        if (policy := admin.cleanup_policy(name)) != "compact":
            raise UserError(f"topic '{name}' has cleanup.policy={policy}; set it to compact")
    labelled = {internal.join: "join", topics.labels: "labels"} if topics.labels else {}
    return Layout({topics.events: "events"} | labelled, counts)


def lost_state(settings: Settings, topic: str) -> UserError:
    return UserError(
        f"group '{settings.kafka.group}' has run before, but its state in topic '{topic}' is gone "
        "or hidden from this user; bring it back, or start afresh under a new kafka.group"
    )


def _create(admin: Admin, name: str, partitions: int, config: dict[str, str]) -> dict[str, int]:
    admin.create_topic(name, partitions, config)
    for _ in range(100):
        if name in (counts := admin.partition_counts()):
            return counts
        time.sleep(0.1)
    raise Interrupted(f"topic '{name}' was created but is not listed; grant Describe on it")
