"""The client interface on confluent-kafka."""

import logging
import struct
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby, repeat
from typing import Any

import confluent_kafka as ck
from confluent_kafka import admin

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
    INVALID_RECORD,
    Interrupted,
    Unreachable,
    bad_options,
    committing,
    explain,
    reading,
    writing,
)
from consumers.kafka.settings import KafkaSettings, reveal
from consumers.kafka.tokens import TokenSource

log = logging.getLogger(__name__)

# librdkafka's failures arrive here as exceptions, so its own lines would only repeat them.
SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)
PURGED = (ck.KafkaError._PURGE_QUEUE, ck.KafkaError._PURGE_INFLIGHT, ck.KafkaError._STATE)
# librdkafka's serialised group metadata starts with a tag and the generation.
GROUP_METADATA = struct.Struct("=7si")


def _login(settings: KafkaSettings, tokens: TokenSource | None) -> dict[str, Any]:
    if tokens:
        extensions = settings.oauth_extensions
        return {
            "sasl.mechanism": "OAUTHBEARER",
            "oauth_cb": lambda _: (*tokens.fetch(), "streambayes", extensions),
        }
    return {
        "sasl.mechanism": settings.sasl_mechanism if "SASL" in settings.security_protocol else None,
        "sasl.username": settings.sasl_username,
        "sasl.password": reveal(settings.sasl_password),
    }


class _Handle:
    """One librdkafka instance, with the shared settings and error handling."""

    def __init__(
        self, settings: KafkaSettings, tokens: TokenSource | None, kind: Any, config: dict[str, Any]
    ) -> None:
        self._settings = settings
        self._tokens = tokens
        self._timeout = settings.transaction_timeout_ms / 1000
        self._last_error = "no answer"
        debug = "debug" in settings.options
        shared = {
            "bootstrap.servers": settings.bootstrap_servers,
            "client.id": "streambayes",
            "security.protocol": settings.security_protocol,
            "ssl.ca.location": settings.ssl_ca_file,
            "ssl.certificate.location": settings.ssl_certificate_file,
            "ssl.key.location": settings.ssl_key_file,
            "ssl.key.password": reveal(settings.ssl_key_password),
            "ssl.endpoint.identification.algorithm": None
            if settings.ssl_check_hostname
            else "none",
            **_login(settings, tokens),
            "allow.auto.create.topics": False,
            "socket.nagle.disable": True,
            "reconnect.backoff.max.ms": 1000,
            "retry.backoff.ms": 20,
            "log_level": 7 if debug else 0,
            "logger": None if debug else SILENT,
            "error_cb": self._note,
        }
        config = {k: v for k, v in shared.items() if v is not None} | settings.options | config
        try:
            self._handle = kind(config)
        except (ck.KafkaException, TypeError, ValueError) as error:
            if tokens:
                tokens.fetch()  # raises the real cause, if it was the want of a token
            raise bad_options(settings, error) from None

    def _note(self, error: ck.KafkaError) -> None:
        if error.code() != ck.KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error.str()
            log.debug("%s", self._settings.redact(error.str()))

    @contextmanager
    def _trying(self, action: str, written: Collection[str] = ()) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise Interrupted(f"cannot {action}: timed out") from None
        except (ck.KafkaException, SystemError) as raised:
            # A callback that runs after a fatal error wraps it in a SystemError, or loses it.
            cause: BaseException | None = raised
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if not isinstance(cause, ck.KafkaException):
                raise Interrupted(f"cannot {action}: the client has failed") from raised
            error = cause.args[0]
            raise explain(self._settings, _code(error), error.str(), action, written) from None


def _code(error: ck.KafkaError) -> int:
    """A good record in a batch with an invalid one has a code of librdkafka's own."""
    beside_invalid = error.code() == ck.KafkaError._INVALID_DIFFERENT_RECORD
    return INVALID_RECORD if beside_invalid else error.code()


def _headers(messages: list[Any]) -> list[Headers | None]:
    """None also where a name is not UTF-8. Asked again, such a message would give a broken list."""
    found: list[Any] = []
    unread = map(ck.Message.headers, messages)
    while len(found) < len(messages):
        try:
            found.extend(unread)
        except (SystemError, UnicodeDecodeError):
            found.append(None)
    return found


def _native(partitions: Iterable[Partition]) -> list[ck.TopicPartition]:
    return [ck.TopicPartition(*partition) for partition in partitions]


class Consumer(_Handle):
    def __init__(self, settings: KafkaSettings, tokens: TokenSource | None, member: bool) -> None:
        tuning = {"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 250}
        if member:
            tuning["topic.metadata.refresh.interval.ms"] = METADATA_REFRESH_MS
            tuning["metadata.max.age.ms"] = 900_000  # or it would shrink with the interval
        fixed = {
            "group.id": settings.group,
            "session.timeout.ms": settings.session_timeout_ms,
            "heartbeat.interval.ms": min(500, settings.session_timeout_ms // 4),
            "partition.assignment.strategy": "range",
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "auto.offset.reset": "error",
        }
        super().__init__(settings, tokens, ck.Consumer, tuning | settings.consumer_options | fixed)
        self.owned: list[Partition] | None = None
        self.rebalances = 0
        self._member = member
        self._membership = b""
        self._reading = reading(())

    def subscribe(self, topics: Sequence[str]) -> None:
        self._reading = reading(topics)
        self._handle.subscribe(list(topics), on_assign=self._assigned, on_revoke=self._revoked)

    def _assigned(self, handle: Any, partitions: list[Any]) -> None:
        self.owned = sorted(Partition(p.topic, p.partition) for p in partitions)
        self.rebalances += 1
        self._membership = handle.consumer_group_metadata()
        # `start` assigns them. Seeking instead would race with the look-up of a first offset.
        handle.assign([])

    def _revoked(self, handle: Any, partitions: list[Any]) -> None:
        self.owned = None
        self.rebalances += 1

    def start(self, offsets: Mapping[Partition, int]) -> None:
        places = [ck.TopicPartition(*partition, offset) for partition, offset in offsets.items()]
        self._reading = reading(partition.topic for partition in offsets)
        with self._trying(self._reading):
            self.resume(list(offsets))  # a pause outlasts its assignment
            self._handle.assign(places)
        if self.positions(list(offsets)):
            raise Interrupted("the client has kept a position from before the rebalance")

    def poll(self, limit: int, timeout: float) -> list[Records]:
        message: Any = ck.Message
        with self._trying(self._reading):
            messages = self._handle.consume(limit, timeout)
            for error in filter(None, map(message.error, messages)):
                raise ck.KafkaException(error)
        batches = []
        first = 0
        places = zip(map(message.topic, messages), map(message.partition, messages), strict=True)
        for place, same in groupby(places):
            run = messages[first : first + len(list(same))]
            first += len(run)
            records = Records(
                Partition(*place),
                offsets=list(map(message.offset, run)),
                keys=list(map(message.key, run)),
                values=list(map(message.value, run)),
                times=[time for _, time in map(message.timestamp, run)],
                headers=_headers(run) if self._member else (),
            )
            batches.append(records)
        return batches

    def pause(self, partitions: Sequence[Partition]) -> None:
        self._handle.pause(_native(partitions))

    def resume(self, partitions: Sequence[Partition]) -> None:
        self._handle.resume(_native(partitions))

    def positions(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        found = self._handle.position(_native(partitions))
        return {Partition(p.topic, p.partition): p.offset for p in found if p.offset >= 0}

    def known_end(self, partition: Partition) -> int | None:
        _, end = self._handle.get_watermark_offsets(ck.TopicPartition(*partition), cached=True)
        return end if end >= 0 else None

    def committed(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        with self._trying("read the group's offsets"):
            found = self._handle.committed(_native(partitions), self._timeout)
            for error in filter(None, (p.error for p in found)):
                raise ck.KafkaException(error)
        return {Partition(p.topic, p.partition): p.offset for p in found if p.offset >= 0}

    def membership(self) -> object:
        _, generation = GROUP_METADATA.unpack_from(self._membership)
        if generation < 0:
            raise Interrupted("the group's session ended during the assignment")
        return self._membership

    def close(self) -> None:
        self._handle.close()


class Producer(_Handle):
    def __init__(
        self, settings: KafkaSettings, tokens: TokenSource | None, transactional_id: str | None
    ) -> None:
        tuning = {"linger.ms": 20, "batch.size": settings.max_record_bytes}
        fixed: dict[str, Any] = {
            "enable.idempotence": True,
            # After a re-bootstrap, sending offsets waits on the broker that it has discarded.
            "metadata.recovery.strategy": "none",
            "partitioner": "murmur2_random",
            "message.max.bytes": 1 << 20,
            "message.timeout.ms": settings.transaction_timeout_ms,
            "delivery.report.only.error": True,
            "on_delivery": self._failed,
        }
        if transactional_id:
            fixed["transactional.id"] = transactional_id
            fixed["transaction.timeout.ms"] = settings.transaction_timeout_ms
        super().__init__(settings, tokens, ck.Producer, tuning | settings.producer_options | fixed)
        self._failures: dict[tuple[str, int], ck.KafkaError] = {}  # by topic and code
        self._topics: set[str] = set()
        self._transactional = bool(transactional_id)
        if transactional_id:
            with self._trying("start transactions"):
                self._handle.init_transactions(self._timeout)

    def _failed(self, error: ck.KafkaError, message: ck.Message) -> None:
        self._failures.setdefault((str(message.topic()), _code(error)), error)

    def _raise_failure(self) -> None:
        """A failed transaction purges its records, and gives the cause to its next call."""
        for (topic, code), error in self._failures.items():
            if code in ADVICE:
                raise explain(self._settings, code, error.str(), writing([topic]), [topic])
        error = next(iter(self._failures.values()))
        topics = {topic for topic, _ in self._failures}
        with self._trying(writing(topics), topics):
            if self._transactional and error.code() in PURGED:
                self._handle.begin_transaction()
            raise ck.KafkaException(error)

    def send(
        self,
        topic: str,
        keys: Iterable[bytes | None],
        values: Iterable[bytes | None],
        partition: int | None = None,
        headers: Iterable[Headers | None] | None = None,
        times: Iterable[int] | None = None,
    ) -> None:
        produce = self._handle.produce
        place = -1 if partition is None else partition
        if topic not in self._topics:
            # Left to itself, librdkafka looks a new topic up only after as much as a second.
            with self._trying(writing([topic])):
                self._handle.list_topics(topic, self._timeout)
            self._topics.add(topic)
        try:
            records = zip(keys, values, headers or repeat(None), times or repeat(0), strict=False)
            for key, value, own_headers, time in records:
                try:
                    # The two callbacks stand between, and keywords would double the call's cost.
                    produce(topic, value, key, place, None, None, time, own_headers)
                except BufferError:
                    self.flush()
                    produce(topic, value, key, place, None, None, time, own_headers)
        except ck.KafkaException as error:
            self._failures.setdefault((topic, _code(error.args[0])), error.args[0])
            self.flush()

    def flush(self) -> None:
        with self._trying("deliver records"):
            self._handle.flush()
        if self._failures:
            self._raise_failure()

    def begin(self) -> None:
        with self._trying("begin a transaction"):
            self._handle.begin_transaction()

    def send_offsets(self, offsets: Mapping[Partition, int], membership: object) -> None:
        places = [ck.TopicPartition(*p, offset) for p, offset in offsets.items()]
        # When the group's coordinator leaves the cluster, librdkafka may wait for it for ever,
        # whatever the time-out (librdkafka issues 5456 and 5511).
        patience = self._settings.session_timeout_ms / 1000
        send = self._handle.send_offsets_to_transaction
        with self._trying(committing(offsets)):
            bounded(patience, send, places, membership, self._timeout)

    def commit(self) -> None:
        with self._trying("commit a transaction"):
            self._handle.commit_transaction(self._timeout)

    def abort(self) -> None:
        with self._trying("abort a transaction"):
            self._handle.abort_transaction(ABORT_SECONDS)

    def close(self) -> None:
        # Dropping the handle frees it at once; its own close() would wait for the broker.
        self._handle = None


class Client(_Handle):
    def __init__(self, settings: KafkaSettings, tokens: TokenSource | None) -> None:
        super().__init__(settings, tokens, admin.AdminClient, {})
        self._timeout = settings.connect_timeout_ms / 1000
        try:
            self._handle.list_topics(timeout=self._timeout)
        except ck.KafkaException:
            self._handle.poll(0)
            self.close()
            raise Unreachable(settings, self._last_error) from None

    def consumer(self, member: bool = False) -> Consumer:
        return Consumer(self._settings, self._tokens, member)

    def producer(self, transactional_id: str | None = None) -> Producer:
        return Producer(self._settings, self._tokens, transactional_id)

    def partition_counts(self) -> dict[str, int]:
        with self._trying("list topics"):
            topics = self._handle.list_topics(timeout=self._timeout).topics
        return {name: len(topic.partitions) for name, topic in topics.items() if topic.partitions}

    def create_topic(
        self, name: str, partitions: int, config: Mapping[str, str], dry_run: bool = False
    ) -> None:
        topic = admin.NewTopic(name, partitions, config=dict(config))
        with self._trying(f"Create topic '{name}'"):
            error = self._handle.create_topics([topic], validate_only=dry_run)[name].exception()
            if error and error.args[0].code() != ck.KafkaError.TOPIC_ALREADY_EXISTS:
                raise error

    def topic_id(self, topic: str) -> str | None:
        if self._settings.embedded:
            return None
        with self._trying(f"Describe topic '{topic}'"):
            wanted = ck.TopicCollection([topic])
            answer = self._handle.describe_topics(wanted, request_timeout=self._timeout)
            id_ = answer[topic].result(self._timeout).topic_id
        bits = struct.pack(">qq", id_.get_most_significant_bits(), id_.get_least_significant_bits())
        return str(uuid.UUID(bytes=bits)) if any(bits) else None

    def cleanup_policy(self, topic: str) -> str:
        resource = admin.ConfigResource(admin.ResourceType.TOPIC, topic)
        with self._trying(f"DescribeConfigs of topic '{topic}'"):
            answer = self._handle.describe_configs([resource], request_timeout=self._timeout)
            return answer[resource].result(self._timeout)["cleanup.policy"].value

    def spans(self, partitions: Sequence[Partition]) -> dict[Partition, Span]:
        def ask(spec: Any) -> list[int]:
            answers = self._handle.list_offsets(
                dict.fromkeys(places, spec),
                isolation_level=ck.IsolationLevel.READ_UNCOMMITTED,
                request_timeout=self._timeout,
            )
            return [answers[place].result(self._timeout).offset for place in places]

        places = _native(partitions)
        with self._trying("list offsets"):
            starts, ends = ask(admin.OffsetSpec.earliest()), ask(admin.OffsetSpec.latest())
        # While a leader changes, librdkafka may answer with an invalid offset and no error.
        if min(starts + ends, default=0) < 0:
            raise Interrupted("cannot list offsets: a partition's leader is not ready")
        return dict(zip(partitions, map(Span, starts, ends), strict=True))

    def close(self) -> None:
        self._handle = None
