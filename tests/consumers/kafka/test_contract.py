"""One suite that both client adapters pass, on Apache Kafka."""

import signal
import threading
import time
import uuid
from contextlib import ExitStack, closing, suppress

import confluent_kafka as ck
import pytest
from confluent_kafka.admin import AdminClient, NewPartitions
from kafka.partitioner import murmur2
from kafka.record import MemoryRecords

from consumers.kafka import connect
from consumers.kafka.client import Partition, Span
from consumers.kafka.errors import Interrupted, RecordRefused, Refused, Unreachable
from consumers.kafka.settings import KafkaSettings
from tests.broker.server import free_port
from tests.consumers.worker.stage import wait_for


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


@pytest.fixture
def admin(broker):
    return AdminClient({"bootstrap.servers": broker.address})


def create(client, topic, config):
    client.create_topic(topic, 1, config)
    wait_for(lambda: topic in client.partition_counts())
    return topic


def read(client, topic):
    partitions = [Partition(topic, n) for n in range(client.partition_counts()[topic])]
    ends = {partition: span.end for partition, span in client.spans(partitions).items()}
    found = []
    with closing(client.consumer()) as reader:
        reader.start(dict.fromkeys(partitions, 0))

        def finished():
            found.extend(reader.poll(1000, 0.05))
            positions = reader.positions(partitions)
            return all(positions.get(partition, 0) >= end for partition, end in ends.items())

        wait_for(finished)
    return found


def stored_batches(broker, topic):
    for segment in (broker.data / f"{topic}-0").glob("*.log"):
        with suppress(FileNotFoundError):
            yield from MemoryRecords(segment.read_bytes())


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
    producer.send(
        name, [b"k", None, b"gone"], [b"1", b"", None], 2, times=[stamp, stamp, stamp + 1]
    )
    producer.flush()
    found = read(client, name)
    assert {records.partition for records in found} == {Partition(name, 2)}
    rows = [row for records in found for row in zip(*records[1:5], strict=True)]
    assert rows == [(0, b"k", b"1", stamp), (1, None, b"", stamp), (2, b"gone", None, stamp + 1)]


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


def test_a_member_that_has_lost_its_session_cannot_commit(broker, client_name, client, name, keep):
    """Silent for too long, a client falls back to generation -1, which the broker lets pass."""
    limit = {"confluent": "max.poll.interval.ms", "kafka-python": "max_poll_interval_ms"}
    settings = KafkaSettings(
        bootstrap_servers=broker.address,
        client=client_name,
        group=name,
        session_timeout_ms=2000,
        consumer_options={limit[client_name]: 2000},
    )
    silent = joined(keep(keep(connect(settings)).consumer(member=True)), name)
    successor = joined(keep(client.consumer(member=True)), name)
    assert len(successor.owned) == 3
    producer = keep(client.producer(name))
    producer.begin()
    with pytest.raises(Interrupted):
        producer.send_offsets({Partition(name, 0): 9}, silent.membership())


def test_headers_come_back_with_their_own_records(client, name, keep):
    headers = [[("a", b"1"), ("b", b"")], None, [("a", b"2")]]
    producer = keep(client.producer())
    producer.send(name, [None] * 3, [b"x"] * 3, 0, headers)
    producer.flush()
    consumer = joined(keep(client.consumer(member=True)), name)
    consumer.start(dict.fromkeys(consumer.owned, 0))
    (records,) = wait_for(lambda: consumer.poll(10, 0.1))
    assert records.headers == headers


def test_a_transaction_marker_that_compaction_has_emptied_is_read(broker, client, name, keep):
    eager = {"segment.ms": "100", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "0"}
    topic = create(client, f"{name}-compacted", {"cleanup.policy": "compact"} | eager)
    killed = keep(client.producer(name))
    killed.begin()
    killed.send(topic, [b"k"], [b"aborted"])
    killed.flush()
    keep(client.producer(name))
    later = keep(client.producer())

    def emptied():
        later.send(topic, [b"k"], [b"kept"])
        later.flush()
        time.sleep(0.2)
        return any(
            b.is_control_batch and not b.records_count for b in stored_batches(broker, topic)
        )

    wait_for(emptied)
    assert {value for records in read(client, topic) for value in records.values} == {b"kept"}


def test_added_partitions_are_assigned_without_a_restart(client, admin, name, keep):
    consumer = joined(keep(client.consumer(member=True)), name)
    admin.create_partitions([NewPartitions(name, 5)])[name].result()
    # These polls are too short for a rebalance, and most of the time passes between them.
    wait_for(lambda: not consumer.poll(1, 0.001) and len(consumer.owned or ()) == 5, seconds=30)


def test_a_topic_made_again_has_another_id_for_either_client(broker, client, admin, name, keep):
    first = client.topic_id(name)
    assert first == keep(connect(KafkaSettings(bootstrap_servers=broker.address))).topic_id(name)
    admin.delete_topics([name])[name].result()
    wait_for(lambda: name not in client.partition_counts())
    create(client, name, {})
    assert client.topic_id(name) not in (first, None)


@pytest.mark.parametrize(
    ("config", "keyless", "reason", "advice"),
    [
        ({"max.message.bytes": "1000"}, 0, "too_large", "kafka.max_record_bytes"),
        ({"cleanup.policy": "compact"}, 1, "invalid", "cleanup.policy"),
        ({"cleanup.policy": "compact"}, 2, "invalid", "cleanup.policy"),
    ],
)
def test_a_refused_record_is_told_from_a_passing_failure(
    client, name, keep, config, keyless, reason, advice
):
    strict = create(client, f"{name}-strict", config)
    producer = keep(client.producer(name))
    producer.begin()
    with pytest.raises(RecordRefused, match=advice) as refused:
        producer.send(name, [None], [b"fine"])
        producer.send(strict, [b"k"] + [None] * keyless, [b"x" * 5000] * (1 + keyless))
        producer.flush()
    assert refused.value.reason == reason
    assert strict in refused.value.topics


def test_a_group_that_another_kind_of_consumer_uses_is_refused(broker, client, name, keep):
    options = {"group.id": name, "partition.assignment.strategy": "roundrobin"}
    other = keep(ck.Consumer({"bootstrap.servers": broker.address} | options))
    other.subscribe([name])
    wait_for(lambda: other.poll(0.1) or other.assignment())
    consumer = keep(client.consumer(member=True))
    with pytest.raises(Refused, match=r"change kafka\.group"):
        consumer.subscribe([name])
        wait_for(lambda: consumer.poll(1, 0.1), seconds=60)


def test_an_unreachable_broker_is_named(client_name):
    address = f"127.0.0.1:{free_port()}"
    settings = KafkaSettings(bootstrap_servers=address, client=client_name, connect_timeout_ms=300)
    with pytest.raises(Unreachable, match=f"{address}: check kafka.bootstrap_servers"):
        connect(settings)
