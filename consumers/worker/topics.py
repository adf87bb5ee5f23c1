"""Find the user's topics, make the internal ones, and name the tasks."""

from collections.abc import Iterable
from dataclasses import dataclass

from consumers.errors import UserError
from consumers.kafka.client import Admin, Partition
from consumers.kafka.topics import Topic, ensure_topics
from consumers.settings import Settings

HOUR_MS = 3_600_000
COMPACTED_TUNING = {
    "segment.bytes": str(50 << 20),  # the least that Confluent Cloud allows
    "segment.ms": str(HOUR_MS),
    "min.cleanable.dirty.ratio": "0.3",
    "delete.retention.ms": str(HOUR_MS // 4),
    "max.message.bytes": "1048588",
}
TRANSIENT_TUNING = {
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

    @property
    def sources(self) -> list[str]:
        """The tasks that read events or labels."""
        return self.tasks(p for p in self.inputs if self.roles[p.topic] != "join")

    def task(self, partition: Partition) -> str:
        return f"{self.roles[partition.topic]}-{partition.number}"

    def tasks(self, partitions: Iterable[Partition]) -> list[str]:
        """With events first, so that the first task is "events-0" wherever that one is owned."""
        ordered = sorted(partitions, key=lambda p: (self.roles[p.topic], p.number))
        return [self.task(partition) for partition in ordered]


def require_topics(
    admin: Admin, settings: Settings, keys: Iterable[str], tuning: dict[str, str] | None = None
) -> dict[str, int]:
    """Make sure of the user's topics that these keys of `[topics]` name.

    Returns the partition count of every topic.
    """
    topics = settings.topics
    names = {getattr(topics, key): key for key in keys}
    for name, key in names.items():
        if name in settings.internal_topics:
            raise UserError(f"'{name}' is an internal topic of this group; change topics.{key}")
    if topics.create_partitions:
        wanted = [Topic(name, topics.create_partitions, tuning=tuning or {}) for name in names]
        return ensure_topics(admin, settings.kafka, wanted)
    counts = admin.partition_counts()
    if missing := [f"'{name}' (topics.{key})" for name, key in names.items() if name not in counts]:
        raise UserError(
            f"no topic {', '.join(missing)}: correct the name, create the topic, grant this user "
            "Describe on it, or set topics.create_partitions = 1 to have it created"
        )
    return counts


def prepare_topics(admin: Admin, settings: Settings) -> Layout:
    topics, internal = settings.topics, settings.internal_topics
    counts = require_topics(admin, settings, topics.names.values())
    if internal.models in counts and internal.state not in counts:
        raise lost_state(settings, internal.state)
    slots = counts.get(internal.state, counts[topics.events])
    wanted = [
        Topic(internal.state, slots, "compact", COMPACTED_TUNING),
        Topic(internal.models, 1, "compact", COMPACTED_TUNING),
        Topic(internal.waiting, slots, "compact", COMPACTED_TUNING),
        Topic(internal.checkpoints, 1, "compact", COMPACTED_TUNING),
        Topic(internal.join, slots, "delete", TRANSIENT_TUNING),
    ]
    counts = ensure_topics(admin, settings.kafka, wanted)
    for name in (internal.waiting, internal.join):
        if counts[name] != counts[internal.state]:
            raise UserError(f"'{name}' and '{internal.state}' need equally many partitions")
    roles = {topics.events: "events", internal.join: "join"}
    return Layout(roles | ({topics.labels: "labels"} if topics.labels else {}), counts)


def lost_state(settings: Settings, topic: str) -> UserError:
    return UserError(
        f"group '{settings.kafka.group}' has run before, but its state in topic '{topic}' is gone "
        "or hidden from this user; bring it back, or start afresh under a new kafka.group"
    )
