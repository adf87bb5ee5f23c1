"""Groups as release 0.1.0 left them on Apache Kafka, ready to be put back on a broker.

Two workers on two partitions were killed while they ran. Each shard has a snapshot and a journal,
events and labels wait, and the events, labels and join topics all end in unread records.

`fixtures/v1-KIND.msgpack.gz` holds the committed records. `fixtures/v1-KIND.json` holds what
release 0.1.0 made of them:

    settings   the tables that the group ran with
    probes     rows, for which `stored.probabilities` has the exported model's answers
    stored     the exported model's counts, the waiting ids, the totals and the offsets
    drained    the same after one worker had run until idle, and the ids that it predicted
    labels     the true labels of the events that were still waiting then
"""

import gzip
import json
from contextlib import closing
from pathlib import Path

import confluent_kafka as ck
import msgspec
from confluent_kafka.admin import NewTopic

from tests.consumers.worker.stage import wait_for

FIXTURES = Path(__file__).with_name("fixtures")
KINDS = ("gaussian", "adaptive")
PARTITIONS = 2
EMPTY_PARCEL = (b"1/parcel/", msgspec.msgpack.encode({}))


def thaw(make_stage, kind, client="confluent", group_offsets=True):
    """A stage that holds the frozen group, and the facts about it.

    Without `group_offsets`, the broker's own offsets are absent, as if they had expired.
    """
    facts = json.loads((FIXTURES / f"v1-{kind}.json").read_text())
    stage = make_stage(client, PARTITIONS, PARTITIONS, **facts["settings"])
    _create_internal_topics(stage)
    packed = gzip.decompress((FIXTURES / f"v1-{kind}.msgpack.gz").read_bytes())
    # The stored offsets name their topics. All stages' names are equally long.
    frozen_name = msgspec.msgpack.decode(packed)["group"]
    frozen = msgspec.msgpack.decode(packed.replace(frozen_name.encode(), stage.name.encode()))
    offsets = facts["stored"]["offsets"]
    for role, records in frozen["topics"].items():
        for number in range(PARTITIONS):
            by_offset = {at: (key, value) for n, at, key, value in records if n == number}
            if role == "join":
                by_offset = _without_gaps(by_offset, offsets[f"join-{number}"])
            for key, value in by_offset.values():
                stage.producer.produce(f"{stage.name}-{role}", value, key, number)
    stage.producer.flush()
    if group_offsets:
        _commit_offsets(stage, offsets)
    return stage, facts


def _create_internal_topics(stage):
    compact = {"cleanup.policy": "compact"}
    topics = [
        NewTopic(f"{stage.name}-models", 1, config=compact),
        NewTopic(f"{stage.name}-state", PARTITIONS, config=compact),
        NewTopic(f"{stage.name}-join", PARTITIONS),
    ]
    for created in stage.admin.create_topics(topics).values():
        created.result()
    wait_for(lambda: stage.admin.list_topics().topics.keys() >= {t.topic for t in topics})


def _without_gaps(by_offset, committed):
    """Empty parcels stand where transaction markers were, so that every offset stays the same."""
    end = max(committed, max(by_offset) + 1)
    return {offset: by_offset.get(offset, EMPTY_PARCEL) for offset in range(end)}


def _commit_offsets(stage, offsets):
    places = []
    for name, offset in offsets.items():
        role, number = name.split("-")
        places.append(ck.TopicPartition(f"{stage.name}-{role}", int(number), offset))
    with closing(ck.Consumer(stage.client_config | {"group.id": stage.name})) as consumer:
        consumer.commit(offsets=places, asynchronous=False)
