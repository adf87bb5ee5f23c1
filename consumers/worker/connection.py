"""What lasts from one connection to Kafka until the next failure, through rebalances."""

from collections.abc import Collection
from dataclasses import dataclass

from consumers.kafka.client import Client, Consumer, Producer
from consumers.messages import Decoder
from consumers.settings import Settings
from consumers.worker.history.schedule import Schedule
from consumers.worker.models.definitions import Definitions
from consumers.worker.models.served import Served
from consumers.worker.observer import Observer
from consumers.worker.state.follower import Follower


@dataclass(frozen=True)
class Connection:
    settings: Settings
    client: Client
    consumer: Consumer  # the member of the group
    follower: Follower
    decoder: Decoder
    definitions: Definitions
    schedule: Schedule
    served: Served
    observer: Observer
    keyed_topics: Collection[str]

    def producer(self, task: str) -> Producer:
        """Making it aborts whatever an earlier owner of the task has left open."""
        return self.client.producer(f"{self.settings.kafka.group}-{task}")
