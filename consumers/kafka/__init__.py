"""Kafka behind one small interface, with an adapter for each client library."""

from importlib import import_module

from consumers.kafka.client import Client
from consumers.kafka.settings import KafkaSettings

ADAPTERS = {
    "confluent": "consumers.kafka.confluent",
    "kafka-python": "consumers.kafka.kafka_python",
}


def connect(settings: KafkaSettings) -> Client:
    """Reach the cluster with the chosen library, or raise `Unreachable`. Close it after use."""
    return import_module(ADAPTERS[settings.client]).Client(settings)
