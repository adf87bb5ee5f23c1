"""Kafka behind one small interface, with an adapter for each client library."""

from importlib import import_module

from consumers.kafka.client import Client
from consumers.kafka.settings import KafkaSettings
from consumers.kafka.tokens import token_source

ADAPTERS = {
    "confluent": "consumers.kafka.confluent",
    "kafka-python": "consumers.kafka.kafka_python",
}


def connect(settings: KafkaSettings) -> Client:
    """Reach the cluster with the chosen library, or raise `Unreachable`. Close it after use."""
    adapter = import_module(ADAPTERS[settings.client])
    return adapter.Client(settings, token_source(settings))
