"""What goes wrong with Kafka, in the same words for every client."""

from collections.abc import Iterable

from consumers.errors import UserError
from consumers.kafka.client import Partition
from consumers.kafka.settings import KafkaSettings

TOO_LARGE = (10, 18)
TOPIC_DENIED, GROUP_DENIED, CLUSTER_DENIED, TRANSACTION_DENIED = 29, 30, 31, 53
INVALID_SESSION_TIMEOUT, INVALID_TRANSACTION_TIMEOUT = 26, 50
INVALID_TOPIC_SETTINGS = (17, 37, 38, 40, 44)


class Interrupted(UserError):
    """A failure that may pass: an outage, a time-out, or being fenced. The worker starts over."""


class Unreachable(Interrupted):
    def __init__(self, settings: KafkaSettings, cause: object) -> None:
        advice = "check kafka.bootstrap_servers and kafka.security_protocol"
        if settings.security_protocol != "PLAINTEXT":
            advice += ", the TLS files and the SASL user and password"
        super().__init__(
            f"cannot connect to Kafka at {settings.bootstrap_servers}: {advice} "
            f"({settings.redact(cause)})"
        )


def bad_options(settings: KafkaSettings, cause: object) -> UserError:
    return UserError(
        f"the {settings.client} client refuses its settings: check the TLS files and the "
        f"options under [kafka] ({settings.redact(cause)})"
    )


def _either(topics: Iterable[str]) -> str:
    return " or ".join(f"'{topic}'" for topic in sorted(set(topics)))


def reading(topics: Iterable[str]) -> str:
    return f"Read topic {_either(topics)}"


def writing(topics: Iterable[str]) -> str:
    return f"Write to topic {_either(topics)}"


def committing(partitions: Iterable[Partition]) -> str:
    return f"{reading(partition.topic for partition in partitions)} and commit its offsets"


def explain(settings: KafkaSettings, code: int | None, cause: object, action: str) -> UserError:
    """The error to raise for a Kafka protocol error code met while trying to do `action`."""
    group = settings.group
    advice = {
        TOPIC_DENIED: "grant this user that right",
        CLUSTER_DENIED: "grant this user that right",
        GROUP_DENIED: f"grant this user Read on group '{group}'",
        TRANSACTION_DENIED: f"grant this user Write on transactional ids prefixed '{group}-'",
        INVALID_SESSION_TIMEOUT: "set kafka.session_timeout_ms within the broker's limits",
        INVALID_TRANSACTION_TIMEOUT: "lower kafka.transaction_timeout_ms",
        **dict.fromkeys(INVALID_TOPIC_SETTINGS, "create the topic by hand"),
        **dict.fromkeys(
            TOO_LARGE, "set kafka.max_record_bytes below the topic's max.message.bytes"
        ),
    }.get(code or 0)
    if advice:
        return UserError(f"cannot {action}: {advice} ({settings.redact(cause)})")
    return Interrupted(f"cannot {action}: {settings.redact(cause)}")
