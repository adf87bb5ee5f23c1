"""Create topics with the settings that the broker allows, and check those that exist."""

import logging
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from consumers.errors import UserError
from consumers.kafka.client import Admin
from consumers.kafka.errors import Interrupted, Refused
from consumers.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

LISTED_WITHIN_SECONDS = 10


class Topic(NamedTuple):
    name: str
    partitions: int
    cleanup_policy: str | None = None  # a guarantee rests on it
    tuning: Mapping[str, str] = {}  # each key is left out if the broker refuses it

    @property
    def required(self) -> dict[str, str]:
        return {"cleanup.policy": self.cleanup_policy} if self.cleanup_policy else {}


def ensure_topics(admin: Admin, settings: KafkaSettings, topics: Sequence[Topic]) -> dict[str, int]:
    """Create, in order, those that are missing. Returns the partition count of every topic."""
    counts = admin.partition_counts()
    missing = [topic for topic in topics if topic.name not in counts]
    for topic in topics:
        if topic.name in counts and not settings.embedded:
            _check_cleanup_policy(admin, topic)
    for done, topic in enumerate(missing):
        try:
            _create(admin, topic)
        except Refused as error:
            commands = " && ".join(_command(settings, left) for left in missing[done:])
            raise Refused(f"{error}. To create what is missing by hand: {commands}") from None
        counts = _wait_until_listed(admin, topic.name)
    return counts


def _check_cleanup_policy(admin: Admin, topic: Topic) -> None:
    wanted = topic.cleanup_policy
    if wanted and (found := admin.cleanup_policy(topic.name)) != wanted:
        raise UserError(f"topic '{topic.name}' has cleanup.policy={found}; set it to {wanted}")


def _create(admin: Admin, topic: Topic) -> None:
    try:
        admin.create_topic(topic.name, topic.partitions, {**topic.tuning, **topic.required})
    except Refused:
        # Managed clusters word their refusals in many ways, so ask about each key by itself.
        allowed = {key: value for key, value in topic.tuning.items() if _allows(admin, topic, key)}
        admin.create_topic(topic.name, topic.partitions, allowed | topic.required)
        left_out = ", ".join(key for key in topic.tuning if key not in allowed)
        log.info("topic '%s' has the broker's own %s, as it demands", topic.name, left_out)


def _allows(admin: Admin, topic: Topic, key: str) -> bool:
    config = {key: topic.tuning[key], **topic.required}
    try:
        admin.create_topic(topic.name, topic.partitions, config, dry_run=True)
    except Refused:
        return False
    return True


def _wait_until_listed(admin: Admin, name: str) -> dict[str, int]:
    deadline = time.monotonic() + LISTED_WITHIN_SECONDS
    while name not in (counts := admin.partition_counts()):
        if time.monotonic() > deadline:
            raise Interrupted(f"topic '{name}' was created but is not listed; grant Describe on it")
        time.sleep(0.1)
    return counts


def _command(settings: KafkaSettings, topic: Topic) -> str:
    """With the required settings only, so that any cluster takes it."""
    words = ["kafka-topics.sh --bootstrap-server", settings.bootstrap_servers.replace(" ", "")]
    if settings.security_protocol != "PLAINTEXT":
        words.append("--command-config admin.properties")
    words.append(f"--create --topic {topic.name} --partitions {topic.partitions}")
    words += [f"--config {key}={value}" for key, value in topic.required.items()]
    return " ".join(words)
