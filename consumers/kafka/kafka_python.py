"""The client interface on kafka-python."""

import logging
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any

import kafka
from kafka import errors
from kafka.admin import ConfigResource, OffsetSpec
from kafka.coordinator.assignors.range import RangePartitionAssignor

from consumers.kafka.client import ABORT_SECONDS, Headers, Partition, Records, Span
from consumers.kafka.errors import Unreachable, bad_options, committing, explain, reading, writing
from consumers.kafka.settings import KafkaSettings, reveal

FLUSH_EVERY = 50_000

# Its failures arrive here as exceptions, and its debug lines quote whole records.
logging.getLogger("kafka").setLevel(logging.CRITICAL)


class _Handle:
    """One kafka-python client, with the shared settings and error handling."""

    def __init__(self, settings: KafkaSettings, kind: Any, config: dict[str, Any]) -> None:
        self._settings = settings
        # A transaction's request is lost if its coordinator is down, so do not wait long for one.
        self._patience = settings.session_timeout_ms / 1000
        shared = {
            "bootstrap_servers": settings.bootstrap_servers.replace(" ", "").split(","),
            "client_id": "streambayes",
            "api_version": (2, 3) if settings.embedded else None,
            "bootstrap_timeout_ms": settings.connect_timeout_ms,
            "reconnect_backoff_max_ms": 1000,
            "retry_backoff_ms": 50,
            "security_protocol": settings.security_protocol,
            "ssl_cafile": settings.ssl_ca_file,
            "ssl_certfile": settings.ssl_certificate_file,
            "ssl_keyfile": settings.ssl_key_file,
            "ssl_password": reveal(settings.ssl_key_password),
            "ssl_check_hostname": settings.ssl_check_hostname,
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.sasl_username,
            "sasl_plain_password": reveal(settings.sasl_password),
        }
        try:
            self._handle = kind(**shared | settings.options | config)
        except (errors.KafkaConfigurationError, TypeError, ValueError) as error:
            raise bad_options(settings, error) from None
        except (errors.KafkaError, OSError) as error:
            raise Unreachable(settings, error) from None

    @contextmanager
    def _trying(self, action: str) -> Iterator[None]:
        try:
            yield
        except (errors.KafkaError, TimeoutError) as error:
            # A broker's error is often wrapped, and then only the text has its code.
            quoted = re.search(r"\[Error (\d+)\]", str(error))
            code = int(quoted[1]) if quoted else getattr(error, "errno", None)
            raise explain(self._settings, code, str(error) or "timed out", action) from None

    def _bounded(self, action: str, call: Callable[..., Any], *arguments: Any) -> Any:
        """Give up on a call that takes no time-out, and would wait for ever in an outage."""
        outcome: Future[Any] = Future()

        def run() -> None:
            try:
                outcome.set_result(call(*arguments))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        with self._trying(action):
            return outcome.result(self._patience)


def _native(partitions: Iterable[Partition]) -> list[Any]:
    return [kafka.TopicPartition(*partition) for partition in partitions]


class Consumer(_Handle, kafka.ConsumerRebalanceListener):
    def __init__(self, settings: KafkaSettings, member: bool) -> None:
        tuning = {"metrics_enabled": False, "fetch_max_wait_ms": 500}
        fixed = {
            "group_id": settings.group if member else None,
            "session_timeout_ms": settings.session_timeout_ms,
            "heartbeat_interval_ms": min(1000, settings.session_timeout_ms // 4),
            "partition_assignment_strategy": [RangePartitionAssignor],
            "isolation_level": "read_committed",
            "enable_auto_commit": False,
            "auto_offset_reset": "none",
            "allow_auto_create_topics": False,
        }
        super().__init__(settings, kafka.KafkaConsumer, tuning | settings.consumer_options | fixed)
        self.owned: list[Partition] | None = None
        self.rebalances = 0
        self._subscribed = False
        self._reading = reading(())

    def subscribe(self, topics: Sequence[str]) -> None:
        self._subscribed, self._reading = True, reading(topics)
        self._handle.subscribe(list(topics), listener=self)
        # Without their metadata, a group's leader would assign these topics to nobody.
        for topic in topics:
            self._bounded("list topics", self._handle.partitions_for_topic, topic)

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        """Runs on the I/O thread, so it must not block."""
        for partition in assigned:
            self._handle.pause(partition)
            self._handle.seek(partition, 0)
        self.owned = sorted(Partition(*partition) for partition in assigned)
        self.rebalances += 1

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        self.owned = None
        self.rebalances += 1

    def start(self, offsets: Mapping[Partition, int]) -> None:
        if not self._subscribed:
            self._handle.assign(_native(offsets))
            self._reading = reading(partition.topic for partition in offsets)
        for partition, offset in zip(_native(offsets), offsets.values(), strict=True):
            self._handle.seek(partition, offset)
        self.resume(list(offsets))

    def poll(self, limit: int, timeout: float) -> list[Records]:
        with self._trying(self._reading):
            found = self._handle.poll(timeout * 1000, limit)
        return [
            Records(
                Partition(*partition),
                [record.offset for record in records],
                [record.key for record in records],
                [record.value for record in records],
                [record.timestamp for record in records],
            )
            for partition, records in found.items()
            if records
        ]

    def pause(self, partitions: Sequence[Partition]) -> None:
        self._handle.pause(*_native(partitions))

    def resume(self, partitions: Sequence[Partition]) -> None:
        self._handle.resume(*_native(partitions))

    def positions(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        with self._trying("find the position"):
            found = {Partition(*p): self._handle.position(p, 1000) for p in _native(partitions)}
        return {partition: offset for partition, offset in found.items() if offset is not None}

    def known_end(self, partition: Partition) -> int | None:
        return self._handle.highwater(kafka.TopicPartition(*partition))

    def committed(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        timeout = self._settings.transaction_timeout_ms
        with self._trying("read the group's offsets"):
            found = {p: self._handle.committed(p, False, timeout) for p in _native(partitions)}
        return {Partition(*p): offset for p, offset in found.items() if offset is not None}

    def membership(self) -> object:
        return self._handle.group_metadata()

    def close(self) -> None:
        with self._trying("leave the group"):
            self._handle.close(autocommit=False, timeout_ms=self._settings.connect_timeout_ms)


class Producer(_Handle):
    def __init__(self, settings: KafkaSettings, transactional_id: str | None) -> None:
        tuning = {
            "metrics_enabled": False,
            "linger_ms": 100,
            "batch_size": min(settings.max_record_bytes, 1 << 18),
        }
        fixed = {
            "enable_idempotence": True,
            "transactional_id": transactional_id,
            "transaction_timeout_ms": settings.transaction_timeout_ms,
            "max_block_ms": settings.transaction_timeout_ms,
            "allow_auto_create_topics": False,
        }
        super().__init__(settings, kafka.KafkaProducer, tuning | settings.producer_options | fixed)
        self._unconfirmed: list[tuple[str, list[Any]]] = []
        self._queued = 0
        if transactional_id:
            try:
                self._bounded("start transactions", self._handle.init_transactions)
            except Exception:
                self.close()
                raise

    def send(
        self,
        topic: str,
        keys: Iterable[bytes | None],
        values: Iterable[bytes | None],
        partition: int | None = None,
        headers: Headers | None = None,
        time: int | None = None,
    ) -> None:
        send = self._handle.send
        with self._trying(writing([topic])):
            sent = [
                send(topic, value, key, headers, partition, time)
                for key, value in zip(keys, values, strict=True)
            ]
        self._unconfirmed.append((topic, sent))
        self._queued += len(sent)
        if self._queued > FLUSH_EVERY:
            self.flush()

    def flush(self) -> None:
        with self._trying("deliver records"):
            self._handle.flush(self._patience)
        for topic, sent in self._unconfirmed:
            for failure in filter(None, [future.exception for future in sent]):
                with self._trying(writing([topic])):
                    raise failure
        self._unconfirmed, self._queued = [], 0

    def begin(self) -> None:
        with self._trying("begin a transaction"):
            self._handle.begin_transaction()

    def send_offsets(self, offsets: Mapping[Partition, int], membership: object) -> None:
        places = {
            kafka.TopicPartition(*partition): kafka.OffsetAndMetadata(offset)
            for partition, offset in offsets.items()
        }
        send = self._handle.send_offsets_to_transaction
        self._bounded(committing(offsets), send, places, membership)

    def commit(self) -> None:
        self._bounded("commit a transaction", self._handle.commit_transaction)

    def abort(self) -> None:
        self._patience = ABORT_SECONDS
        self._bounded("abort a transaction", self._handle.abort_transaction)

    def close(self) -> None:
        # With records unsent, close() raises before it stops the sending thread.
        self._handle._sender.force_close()
        with suppress(errors.KafkaError):
            self._handle.close(timeout=0)


class Client(_Handle):
    def __init__(self, settings: KafkaSettings) -> None:
        super().__init__(settings, kafka.KafkaAdminClient, {})

    def consumer(self, member: bool = False) -> Consumer:
        return Consumer(self._settings, member)

    def producer(self, transactional_id: str | None = None) -> Producer:
        return Producer(self._settings, transactional_id)

    def partition_counts(self) -> dict[str, int]:
        topics = self._bounded("list topics", self._handle.describe_topics)
        return {topic["name"]: len(topic["partitions"]) for topic in topics if topic["partitions"]}

    def create_topic(self, name: str, partitions: int, config: Mapping[str, str]) -> None:
        topic = {name: {"num_partitions": partitions, "configs": dict(config)}}
        with self._trying(f"Create topic '{name}'"), suppress(errors.TopicAlreadyExistsError):
            self._handle.create_topics(topic)

    def cleanup_policy(self, topic: str) -> str:
        action = f"DescribeConfigs of topic '{topic}'"
        resources = [ConfigResource("topic", topic)]
        answer = self._bounded(action, self._handle.describe_configs, resources, False, "all")
        if not (config := answer["topic"][topic]):
            with self._trying(action):
                raise errors.TopicAuthorizationFailedError(topic)
        return config["cleanup.policy"]["value"]

    def spans(self, partitions: Sequence[Partition]) -> dict[Partition, Span]:
        places, ask = _native(partitions), self._handle.list_partition_offsets
        starts, ends = (
            self._bounded("list offsets", ask, dict.fromkeys(places, spec))
            for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
        return {Partition(*p): Span(starts[p].offset, ends[p].offset) for p in places}

    def close(self) -> None:
        self._handle.close()
