"""Where to go on reading each owned partition."""

import logging
from collections.abc import Mapping

from consumers.errors import UserError
from consumers.kafka.client import Admin, Consumer, Partition
from consumers.settings import Settings
from consumers.worker.state.group import GroupState
from consumers.worker.topics import lost_state

log = logging.getLogger(__name__)

TopicIds = Mapping[str, str]


def topic_ids(admin: Admin, topics: list[str]) -> dict[str, str]:
    """Of those topics that the broker gives an id."""
    return {topic: id_ for topic in topics if (id_ := admin.topic_id(topic))}


def check_state_topics(settings: Settings, group: GroupState, ids: TopicIds) -> None:
    """Refuse to go on from internal topics that were deleted and made again."""
    if settings.kafka.adopt_offsets:
        return
    for progress in group.progress.values():
        for topic in (settings.internal_topics.state, settings.internal_topics.waiting):
            if _recreated(progress.topic_ids.get(topic), ids.get(topic)):
                raise lost_state(settings, topic)


def starting_offsets(
    settings: Settings, admin: Admin, consumer: Consumer, group: GroupState, ids: TopicIds
) -> dict[Partition, int]:
    """The group's offsets; the stored ones where those have expired; else the earliest."""
    owned = consumer.owned or []
    committed = consumer.committed(owned)
    stored = group.offsets()
    if committed and not stored and not settings.kafka.adopt_offsets:
        raise UserError(
            f"{lost_state(settings, settings.internal_topics.models)}. To start a new model "
            "from the group's present offsets, set kafka.adopt_offsets"
        )
    offsets = {}
    for partition, (start, end) in admin.spans(owned).items():
        copy = stored.get(partition)
        offset = committed.get(partition, copy.offset if copy else start)
        adopted = partition in committed and settings.kafka.adopt_offsets
        if copy and offset != copy.offset:
            log.warning("%s was moved from offset %d to %d", partition, copy.offset, offset)
        elif copy and _recreated(copy.topic_id, ids.get(partition.topic)) and not adopted:
            log.warning("%s was deleted and made again; reading it from its start", partition)
            offset = start
        if not start <= offset <= end:
            fault = f"{partition} no longer has offset {offset}; it now runs from {start} to {end}"
            if not settings.kafka.skip_lost_offsets:
                raise UserError(f"{fault}. To go on from {start}, set kafka.skip_lost_offsets")
            log.error("%s. Going on from %d: messages were lost", fault, start)
            offset = start
        offsets[partition] = offset
    return offsets


def _recreated(stored_id: str | None, present_id: str | None) -> bool:
    return None not in (stored_id, present_id) and stored_id != present_id
