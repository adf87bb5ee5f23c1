"""One suite that both client adapters pass, on Apache Kafka."""

import signal
import threading
import time
import uuid
from contextlib import ExitStack, closing

import confluent_kafka as ck
import pytest
from kafka.partitioner import murmur2

from consumers.errors import UserError
from consumers.kafka import connect
from consumers.kafka.client import Partition, Span
from consumers.kafka.errors import Interrupted, Unreachable
from consumers.kafka.settings import KafkaSettings
from consumers.worker.state import read_to_end
from tests.broker.server import free_port


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield lambda resource: stack.enter_context(closing(resource))


@pytest.fixture
def client(broker, client_name, name, keep):
    settings = KafkaSettings(bootstrap_servers=broker.address, client=client_name, group=name)
    client = keep(connect(settings))
    client.create_topic(name, 3, {})
    while name not in client.partition_counts():
        time.sleep(0.05)
    return client


def read(client, topic):
    with closing(client.consumer()) as reader:
        partitions = [Partition(topic, n) for n in range(3)]
        return list(read_to_end(client, reader, partitions, lambda stalled: None))


def joined(consumer, topic):
    consumer.subscribe([topic])
    while consumer.owned is None:
        assert consumer.poll(10, 0.1) == []
    return consumer


def test_topics_are_created_once_with_their_settings(client, name):
    client.create_topic(name, 7, {"cleanup.policy": "compact"})
    assert client.partition_counts()[name] == 3
    assert client.cleanup_policy(name) == "delete"


def test_records_come_back_whole(client, name, keep):
    producer = keep(client.producer())
    stamp = int(time.time() * 1000) - 5000
    producer.send(name, [b"k", None, b"gone"], [b"1", b"", None], partition=2, time=stamp)
    producer.flush()
    found = read(client, name)
    assert {records.partition for records in found} == {Partition(name, 2)}
    rows = [row for records in found for row in zip(*records[1:], strict=True)]
    assert rows == [(0, b"k", b"1", stamp), (1, None, b"", stamp), (2, b"gone", None, stamp)]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_records_are_read(broker, client, name, codec):
    producer = ck.Producer({"bootstrap.servers": broker.address, "compression.type": codec})
    producer.produce(name, b"a" * 5000)
    producer.flush()
    assert [records.values for records in read(client, name)] == [[b"a" * 5000]]


def test_keys_are_hashed_as_the_java_client_does(client, name, keep):
    producer = keep(client.producer())
    keys = [str(n).encode() for n in range(30)]
    producer.send(name, keys, keys)
    producer.flush()
    placed = {key: r.partition.number for r in read(client, name) for key in r.keys}
    assert placed == {key: (murmur2(key) & 0x7FFFFFFF) % 3 for key in keys}


def test_a_new_producer_aborts_and_fences_the_old_one(client, name, keep):
    old = keep(client.producer(name))
    old.begin()
    old.send(name, [None], [b"aborted"], 0)
    old.flush()
    assert client.spans([Partition(name, 0)]) == {Partition(name, 0): Span(0, 1)}
    new = keep(client.producer(name))
    new.begin()
    new.send(name, [None], [b"kept"], 0)
    new.commit()
    with pytest.raises(Interrupted):
        old.send(name, [None] * 5, [b"zombie"] * 5, 0)
        time.sleep(0.5)
        old.flush()
    with pytest.raises(Interrupted):
        old.commit()
    assert [value for records in read(client, name) for value in records.values] == [b"kept"]


def test_a_member_reads_nothing_before_start_and_then_from_the_given_offset(client, name, keep):
    producer = keep(client.producer())
    producer.send(name, [None] * 3, [b"a", b"b", b"c"], 1)
    producer.flush()
    consumer = joined(keep(client.consumer(member=True)), name)
    assert consumer.owned == [Partition(name, n) for n in range(3)]
    assert consumer.poll(10, 0.3) == []
    consumer.start(dict(zip(consumer.owned, (0, 2, 0), strict=True)))
    while not (found := consumer.poll(10, 0.1)):
        pass
    assert found[0].values == [b"c"]
    assert consumer.known_end(Partition(name, 1)) == 3


def test_a_member_that_starts_during_a_slow_request_never_goes_back(broker, client, name, keep):
    producer = keep(client.producer())
    producer.send(name, [None] * 3, [b"a", b"b", b"c"], 1)
    producer.flush()
    consumer = keep(client.consumer(member=True))
    consumer.subscribe([name])
    while consumer.owned is None:
        consumer.poll(1, 0)
    broker.process.send_signal(signal.SIGSTOP)
    threading.Timer(1.0, broker.process.send_signal, [signal.SIGCONT]).start()
    time.sleep(0.7)
    consumer.start(dict(zip(consumer.owned, (0, 2, 0), strict=True)))
    values, deadline = [], time.monotonic() + 2
    while not values or time.monotonic() < deadline:
        values += [value for records in consumer.poll(10, 0.1) for value in records.values]
    assert values == [b"c"]


def test_offsets_commit_only_for_the_current_generation(client, name, keep):
    first = joined(keep(client.consumer(member=True)), name)
    membership, place = first.membership(), Partition(name, 0)
    producer = keep(client.producer(name))
    producer.begin()
    producer.send_offsets({place: 5}, membership)
    producer.commit()
    first.close()
    second = joined(keep(client.consumer(member=True)), name)
    producer.begin()
    with pytest.raises(Interrupted):
        producer.send_offsets({place: 9}, membership)
    producer.abort()
    assert second.committed(second.owned) == {place: 5}


def test_a_record_that_the_topic_refuses_names_the_setting(client, name, keep):
    client.create_topic(f"{name}-small", 1, {"max.message.bytes": "1000"})
    producer = keep(client.producer())
    with pytest.raises(UserError, match=r"kafka\.max_record_bytes"):
        producer.send(f"{name}-small", [None], [b"x" * 5000])
        producer.flush()


def test_an_unreachable_broker_is_named(client_name):
    address = f"127.0.0.1:{free_port()}"
    settings = KafkaSettings(bootstrap_servers=address, client=client_name, connect_timeout_ms=300)
    with pytest.raises(Unreachable, match=f"{address}: check kafka.bootstrap_servers"):
        connect(settings)
