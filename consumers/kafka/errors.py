"""What goes wrong with Kafka, in the same words for every client."""

from collections.abc import Collection, Iterable

from consumers.errors import UserError
from consumers.kafka.client import Partition
from consumers.kafka.settings import KafkaSettings

# Error codes of the Kafka protocol.
TOPIC_DENIED = 29
INVALID_RECORD = 87
TOO_LARGE = (10, 18)
INVALID_RECORDS = (32, 43, INVALID_RECORD)
INVALID_TOPIC_SETTINGS = (37, 38, 39, 40, 44)

# Every refusal that trying again cannot mend, with what can. Any other failure may pass.
ADVICE = {
    **dict.fromkeys(TOO_LARGE, "set kafka.max_record_bytes below the topic's max.message.bytes"),
    **dict.fromkeys(INVALID_RECORDS, "check the topic's cleanup.policy and validation rules"),
    **dict.fromkeys(INVALID_TOPIC_SETTINGS, "the broker does not allow its settings"),
    **dict.fromkeys((TOPIC_DENIED, 31), "grant this user that right"),
    **dict.fromkeys((12, 28), "the broker limits the size of offset commits"),
    **dict.fromkeys((21, 42, 76), "check the options under [kafka]"),
    **dict.fromkeys((23, 24), "another kind of consumer uses group '{group}'; change kafka.group"),
    17: "the broker does not allow that name",
    26: "set kafka.session_timeout_ms within the broker's limits",
    30: "grant this user Read on group '{group}'",
    33: "set kafka.sasl_mechanism to one that the broker offers",
    35: "the broker lacks a part of the Kafka protocol that this needs",
    50: "lower kafka.transaction_timeout_ms",
    53: "grant this user Write on transactional ids prefixed '{group}-'",
    81: "the group is at the broker's group.max.size; run fewer workers",
    82: "give each worker a group instance id of its own",
}


class Interrupted(UserError):
    """A failure that may pass: an outage, a time-out, or being fenced. The worker starts over."""


class Unreachable(Interrupted):
    def __init__(self, settings: KafkaSettings, cause: object) -> None:
        advice = "check kafka.bootstrap_servers and kafka.security_protocol"
        if settings.sasl_mechanism == "AWS_MSK_IAM":
            advice += ", kafka.aws_region, and the AWS credentials and their rights"
        elif settings.security_protocol != "PLAINTEXT":
            advice += ", the TLS files and the SASL user and password"
        super().__init__(
            f"cannot connect to Kafka at {settings.bootstrap_servers}: {advice} "
            f"({settings.redact(cause)})"
        )


class Refused(UserError):
    """The broker will give the same answer however often it is asked."""


class RecordRefused(Refused):
    """A topic will not take some record, which is "too_large" or else "invalid".

    The broker refuses whole batches, and a failed transaction fails all that it still holds, so
    `topics` are those that may have refused. Nearly always there is one.
    """

    def __init__(self, message: str, reason: str, topics: Iterable[str]) -> None:
        super().__init__(message)
        self.reason = reason
        self.topics = frozenset(topics)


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


def explain(
    settings: KafkaSettings,
    code: int | None,
    cause: object,
    action: str,
    written: Collection[str] = (),
) -> UserError:
    """The error to raise for a code met while trying to do `action`, on the `written` topics."""
    if code not in ADVICE:
        return Interrupted(f"cannot {action}: {settings.redact(cause)}")
    advice = ADVICE[code].format(group=settings.group)
    message = f"cannot {action}: {advice} ({settings.redact(cause)})"
    if written and code in TOO_LARGE:
        return RecordRefused(message, "too_large", written)
    if written and code in INVALID_RECORDS:
        return RecordRefused(message, "invalid", written)
    return Refused(message)
