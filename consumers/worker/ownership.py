"""What the group has assigned to this worker."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter

from consumers.kafka.client import Partition
from consumers.worker.topics import Layout


@dataclass(frozen=True)
class Ownership:
    layout: Layout
    partitions: list[Partition]

    @cached_property
    def tasks(self) -> list[str]:
        """Empty for a standby. The worker's state is stored under the first."""
        return self.layout.tasks(self.partitions)

    @property
    def is_whole(self) -> bool:
        """Whether no other worker owns anything."""
        return len(self.partitions) == len(self.layout.inputs)

    def with_role(self, role: str) -> list[Partition]:
        return [p for p in self.partitions if self.layout.roles[p.topic] == role]

    def __str__(self) -> str:
        by_topic = groupby(self.partitions, attrgetter("topic"))
        names = [f"{topic}{[partition.number for partition in same]}" for topic, same in by_topic]
        return ", ".join(names) or "no partition, as a standby"
