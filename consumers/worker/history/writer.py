"""Add to a group's history, one writer at a time.

Every writer uses the same transactional id, so a later one fences an earlier one. A writer that
finds that the history has changed since it looked starts again.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple
from zlib import crc32

import msgspec

from consumers.errors import UserError
from consumers.kafka.client import Client, Partition, Producer
from consumers.kafka.errors import Interrupted
from consumers.settings import Settings
from consumers.worker.history.catalogue import surplus
from consumers.worker.history.chunks import chunk_keys
from consumers.worker.history.view import GroupView, with_view
from consumers.worker.models import stored
from consumers.worker.models.definition import signature
from consumers.worker.models.stored import KeyTable, Stored
from consumers.worker.state import keys
from consumers.worker.state.records import Checkpoint, encode, pieces
from consumers.worker.state.store import HEADROOM, Output, tombstones

WRITER = "checkpoints"  # the end of the transactional id


class Draft(NamedTuple):
    """A checkpoint that is yet to be written."""

    version: int
    model: Stored
    reason: str
    installs: str | None = None
    forgets: bytes | None = None


def write(
    settings: Settings, client: Client, plan: Callable[[GroupView], Sequence[Draft]]
) -> list[Checkpoint]:
    """Write, in one transaction, what `plan` makes of the group as it is now."""
    return with_view(settings, client, partial(_attempt, settings, client, plan))


def _attempt(
    settings: Settings,
    client: Client,
    plan: Callable[[GroupView], Sequence[Draft]],
    view: GroupView,
) -> list[Checkpoint]:
    if any(each.journal_ends is None for each in view.group.progress.values()):
        raise UserError(
            f"group '{settings.kafka.group}' was last run by release 0.1.0; "
            "upgrade its workers and let them start first"
        )
    seen = view.group.version
    drafts = plan(view)
    if not drafts:
        return []
    contents = [_pack(view, draft) for draft in drafts]
    with closing(client.producer(f"{settings.kafka.group}-{WRITER}")) as producer:
        view.catch_up()
        if view.group.version != seen:
            raise Interrupted("another checkpoint was taken meanwhile; try again")
        return _commit(settings, client, producer, view, drafts, contents)


def _pack(view: GroupView, draft: Draft) -> tuple[Checkpoint, bytes]:
    """A version that exists keeps its time and its scores."""
    data = stored.pack(draft.model)
    words = signature(stored.classifier_of(draft.model))
    if isinstance(draft.model, KeyTable):
        words += f" for each of {len(draft.model.entries):,} values of {draft.model.per!r}"
    earlier = view.group.checkpoints.get(draft.version)
    checkpoint = Checkpoint(
        version=draft.version,
        time=earlier.time if earlier else time.time(),
        reason=draft.reason,
        model=words,
        labels=stored.labels_in(draft.model),
        scores=earlier.scores if earlier else view.scores(),
        installs=draft.installs,
        size=len(data),
        chunks=0,
        checksum=crc32(data),
        offset=0,
    )
    return checkpoint, data


def _commit(
    settings: Settings,
    client: Client,
    producer: Producer,
    view: GroupView,
    drafts: Sequence[Draft],
    contents: Sequence[tuple[Checkpoint, bytes]],
) -> list[Checkpoint]:
    topics = settings.internal_topics
    partition = Partition(topics.checkpoints, 0)
    end = client.spans([partition])[partition].end
    before = view.group.checkpoints
    chunks: list[Output] = []
    catalogue: list[Output] = []
    written = []
    for draft, (unplaced, data) in zip(drafts, contents, strict=True):
        parts = pieces(data, settings.kafka.max_record_bytes - HEADROOM)
        checkpoint = msgspec.structs.replace(unplaced, chunks=len(parts), offset=end)
        written.append(checkpoint)
        chunks.append(Output(topics.checkpoints, chunk_keys(checkpoint), parts, 0))
        if earlier := before.get(checkpoint.version):
            chunks += tombstones(topics.checkpoints, chunk_keys(earlier)[len(parts) :], 0)
        if draft.forgets:
            key = keys.make(keys.FORGET, draft.version)
            catalogue.append(Output(topics.models, [key], [draft.forgets], 0))
        catalogue.append(Output(topics.models, [_key(checkpoint)], [encode(checkpoint)], 0))

    after = before | {checkpoint.version: checkpoint for checkpoint in written}
    for checkpoint in surplus(after.values(), settings.checkpoints, time.time()):
        chunks += tombstones(topics.checkpoints, chunk_keys(checkpoint), 0)
        catalogue += tombstones(topics.models, [_key(checkpoint)], 0)

    # Workers cannot read past an open transaction in the models topic, so that part comes last.
    producer.begin()
    for outputs in (chunks, catalogue):
        for output in outputs:
            producer.send(*output)
        producer.flush()
    producer.commit()
    return written


def _key(checkpoint: Checkpoint) -> bytes:
    return keys.make(keys.CHECKPOINT, checkpoint.version)
