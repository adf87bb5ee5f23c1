"""The private parts of kafka-python that the adapter uses are still what it takes them for.

The contract's test of added partitions covers the two that finish a rebalance.
"""

import threading
from contextlib import closing

from kafka.consumer.fetcher import Fetcher

from consumers.kafka import connect
from consumers.kafka.settings import KafkaSettings
from tests.consumers.worker.stage import wait_for


def test_the_reader_of_batches_calls_the_method_that_is_replaced():
    """What the replacement does is in the contract's test of an emptied transaction marker."""
    assert "_contains_abort_marker" in Fetcher.PartitionRecords._unpack_records.__code__.co_names


def test_closing_a_producer_with_unsent_records_ends_its_thread(broker):
    options = {"producer_options": {"linger_ms": 60_000}}
    settings = KafkaSettings(bootstrap_servers=broker.address, client="kafka-python", **options)
    with closing(connect(settings)) as client:
        client.create_topic("unsent", 1, {})
        wait_for(lambda: "unsent" in client.partition_counts())
        before = set(threading.enumerate())
        producer = client.producer()
        producer.send("unsent", [None], [b"x"])
        started = set(threading.enumerate()) - before
        producer.close()
        assert started
        wait_for(lambda: not any(thread.is_alive() for thread in started), seconds=30)
