"""The client interface on kafka-python."""

import logging
import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat
from typing import Any

import kafka
from kafka import errors
from kafka.admin import ConfigResource, OffsetSpec
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.net.sasl.oauth import AbstractTokenProvider

from consumers.errors import UserError
from consumers.kafka import kafka_python_internals as internals
from consumers.kafka.bounded import bounded
from consumers.kafka.client import (
    ABORT_SECONDS,
    METADATA_REFRESH_MS,
    Headers,
    Partition,
    Records,
    Span,
)
from consumers.kafka.errors import (
    ADVICE,
    Interrupted,
    Refused,
    Unreachable,
    bad_options,
    committing,
    explain,
    reading,
    writing,
)
from consumers.kafka.settings import KafkaSettings, reveal
from consumers.kafka.tokens import TokenSource

FLUSH_EVERY = 50_000
JOIN_SECONDS = 2.0  # that one poll may wait for a rebalance to end

# Its failures arrive here as exceptions, and its debug lines quote whole records.
logging.getLogger("kafka").setLevel(logging.CRITICAL)
internals.read_empty_control_batches()


class _TokenProvider(AbstractTokenProvider):
    def __init__(self, tokens: TokenSource, extensions: dict[str, str]) -> None:
        self._tokens = tokens
        self._extensions = extensions

    def token(self) -> str:
        return self._tokens.fetch().value

    def extensions(self) -> dict[str, str]:
        return self._extensions


def _login(settings: KafkaSettings, tokens: TokenSource | None) -> dict[str, Any]:
    if tokens:
        provider = _TokenProvider(tokens, settings.oauth_extensions)
        return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": provider}
    return {
        "sasl_mechanism": settings.sasl_mechanism,
        "sasl_plain_username": settings.sasl_username,
        "sasl_plain_password": reveal(settings.sasl_password),
    }


def _code(error: Exception) -> int | None:
    """A broker's error is often wrapped, and then only the text has its code."""
    quoted = re.search(r"\[Error (\d+)\]", str(error))
    return int(quoted[1]) if quoted else getattr(error, "errno", None)


class _Handle:
    """One kafka-python client, with the shared settings and error handling."""

    def __init__(
        self, settings: KafkaSettings, tokens: TokenSource | None, kind: Any, config: dict[str, Any]
    ) -> None:
        self._settings = settings
        self._tokens = tokens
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
            **_login(settings, tokens),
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
            raise explain(self._settings, _code(error), str(error) or "timed out", action) from None

    def _bounded(self, action: str, call: Callable[..., Any], *arguments: Any) -> Any:
        """Give up on a call that takes no time-out, and would wait for ever in an outage."""
        with self._trying(action):
            return bounded(self._patience, call, *arguments)


def _native(partitions: Iterable[Partition]) -> list[Any]:
    return [kafka.TopicPartition(*partition) for partition in partitions]


class Consumer(_Handle, kafka.ConsumerRebalanceListener):
    def __init__(self, settings: KafkaSettings, tokens: TokenSource | None, member: bool) -> None:
        tuning = {"metrics_enabled": False, "fetch_max_wait_ms": 500}
        if member:
            tuning["metadata_max_age_ms"] = METADATA_REFRESH_MS
        fixed = {
            "group_id": settings.group if member else None,
            "session_timeout_ms": settings.session_timeout_ms,
            "heartbeat_interval_ms": min(500, settings.session_timeout_ms // 4),
            "partition_assignment_strategy": [RangePartitionAssignor],
            "isolation_level": "read_committed",
            "enable_auto_commit": False,
            "auto_offset_reset": "none",
            "allow_auto_create_topics": False,
        }
        config = tuning | settings.consumer_options | fixed
        super().__init__(settings, tokens, kafka.KafkaConsumer, config)
        self.owned: list[Partition] | None = None
        self.rebalances = 0
        self._subscribed = False
        self._membership: object = None
        self._reading = reading(())

    def subscribe(self, topics: Sequence[str]) -> None:
        self._subscribed = True
        self._reading = reading(topics)
        self._handle.subscribe(list(topics), listener=self)
        # Without their metadata, a group's leader would assign these topics to nobody.
        for topic in topics:
            self._bounded("list topics", self._handle.partitions_for_topic, topic)

    def on_partitions_assigned(self, assigned: Iterable[Any]) -> None:
        """Runs on the I/O thread, so it must not block."""
        for partition in assigned:
            self._handle.pause(partition)
            self._handle.seek(partition, 0)
        self._membership = self._handle.group_metadata()
        self.owned = sorted(Partition(*partition) for partition in assigned)
        self.rebalances += 1

    def on_partitions_revoked(self, revoked: Iterable[Any]) -> None:
        internals.insist_on_rejoining(self._handle)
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
            try:
                found = self._handle.poll(timeout * 1000, limit)
            except (errors.CorruptRecordError, errors.UnsupportedCodecError) as error:
                raise Refused(
                    f"cannot {self._reading}: kafka-python cannot parse a record; "
                    f'try kafka.client = "confluent" ({error})'
                ) from None
            if self._subscribed and self.owned is None:
                internals.wait_to_join(self._handle, JOIN_SECONDS)
        return [
            Records(
                Partition(*partition),
                [record.offset for record in records],
                [record.key for record in records],
                [record.value for record in records],
                [record.timestamp for record in records],
                [record.headers or None for record in records] if self._subscribed else (),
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
        return self._membership

    def close(self) -> None:
        with self._trying("leave the group"):
            self._handle.close(autocommit=False, timeout_ms=self._settings.connect_timeout_ms)


class Producer(_Handle):
    def __init__(
        self, settings: KafkaSettings, tokens: TokenSource | None, transactional_id: str | None
    ) -> None:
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
        config = tuning | settings.producer_options | fixed
        super().__init__(settings, tokens, kafka.KafkaProducer, config)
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
        headers: Iterable[Headers | None] | None = None,
        times: Iterable[int] | None = None,
    ) -> None:
        send = self._handle.send
        absent: Iterable[Any] = repeat(None)
        records = zip(keys, values, headers or absent, times or absent, strict=False)
        sent: list[Any] = []
        self._unconfirmed.append((topic, sent))
        try:
            with self._trying(writing([topic])):
                sent.extend(
                    send(topic, value, key, own_headers, partition, time)
                    for key, value, own_headers, time in records
                )
        except UserError:
            self._raise_failure()  # a record that failed earlier is the cause, if there is one
            raise
        self._queued += len(sent)
        if self._queued > FLUSH_EVERY:
            self.flush()

    def flush(self) -> None:
        with self._trying("deliver records"):
            self._handle.flush(self._patience)
        self._raise_failure()
        self._unconfirmed = []
        self._queued = 0

    def _raise_failure(self) -> None:
        """Raise for the records that failed. A refusal goes before the failures that it caused."""
        failures = {
            (topic, _code(failure)): failure
            for topic, sent in self._unconfirmed
            for failure in filter(None, [future.exception for future in sent])
        }
        if not failures:
            return
        (_, code), failure = max(failures.items(), key=lambda item: item[0][1] in ADVICE)
        topics = {topic for topic, other in failures if other == code}
        raise explain(self._settings, code, failure, writing(topics), topics)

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
        internals.stop_sending(self._handle)
        with suppress(errors.KafkaError):
            self._handle.close(timeout=0)


class Client(_Handle):
    def __init__(self, settings: KafkaSettings, tokens: TokenSource | None) -> None:
        super().__init__(settings, tokens, kafka.KafkaAdminClient, {})

    def consumer(self, member: bool = False) -> Consumer:
        return Consumer(self._settings, self._tokens, member)

    def producer(self, transactional_id: str | None = None) -> Producer:
        return Producer(self._settings, self._tokens, transactional_id)

    def partition_counts(self) -> dict[str, int]:
        topics = self._bounded("list topics", self._handle.describe_topics)
        return {topic["name"]: len(topic["partitions"]) for topic in topics if topic["partitions"]}

    def create_topic(
        self, name: str, partitions: int, config: Mapping[str, str], dry_run: bool = False
    ) -> None:
        action = f"Create topic '{name}'"
        topic = {name: {"num_partitions": partitions, "configs": dict(config)}}
        with self._trying(action):
            answer = self._handle.create_topics(topic, validate_only=dry_run, raise_errors=False)
        (result,) = answer["topics"]
        if result["error_code"] not in (0, errors.TopicAlreadyExistsError.errno):
            raise explain(self._settings, result["error_code"], result["error_message"], action)

    def topic_id(self, topic: str) -> str | None:
        if self._settings.embedded:
            return None
        id_ = self._describe(topic).get("topic_id")
        return str(id_) if id_ and uuid.UUID(str(id_)).int else None

    def cleanup_policy(self, topic: str) -> str:
        action = f"DescribeConfigs of topic '{topic}'"
        resources = [ConfigResource("topic", topic)]
        answer = self._bounded(action, self._handle.describe_configs, resources, False, "all")
        if config := answer["topic"][topic]:
            return config["cleanup.policy"]["value"]
        # The answer drops its error: a want of rights, or a broker that has yet to hear of it.
        if "DESCRIBE_CONFIGS" in self._describe(topic)["authorized_operations"]:
            raise Interrupted(f"cannot {action}: a broker does not know it yet")
        raise explain(self._settings, errors.TopicAuthorizationFailedError.errno, "denied", action)

    def _describe(self, topic: str) -> dict[str, Any]:
        action = f"Describe topic '{topic}'"
        (found,) = self._bounded(action, self._handle.describe_topics, [topic])
        if code := found["error_code"]:
            raise explain(self._settings, code, errors.for_code(code).message, action)
        return found

    def spans(self, partitions: Sequence[Partition]) -> dict[Partition, Span]:
        places, ask = _native(partitions), self._handle.list_partition_offsets
        starts, ends = (
            self._bounded("list offsets", ask, dict.fromkeys(places, spec))
            for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
        return {Partition(*p): Span(starts[p].offset, ends[p].offset) for p in places}

    def close(self) -> None:
        self._handle.close()
