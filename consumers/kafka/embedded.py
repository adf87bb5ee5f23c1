"""librdkafka's mock cluster, inside this process."""

from typing import Any, Self

import confluent_kafka as ck

from consumers.settings import Settings


class EmbeddedCluster:
    """A stand-in for Kafka that needs no Java and no network, for one worker.

    Every topic has four partitions, and each keeps only its last 5 MiB, so a feeder must stay
    close to the worker. It fences nobody and shows aborted records: it proves no guarantee.
    """

    def __init__(self) -> None:
        self._host: Any = ck.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        (broker,) = self._host.list_topics(timeout=10).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def settings(self, **tables: Any) -> Settings:
        """Settings for a worker on this cluster, with its topics made."""
        kafka = tables.pop("kafka", {}) | {"bootstrap_servers": self.address, "embedded": True}
        settings = Settings.model_validate({"kafka": kafka, **tables})
        for topic in (*settings.topics.names, *settings.internal_topics):
            self._host.list_topics(topic, timeout=10)
        return settings

    def close(self) -> None:
        self._host = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
