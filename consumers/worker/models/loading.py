"""Models to and from their stored form."""

from collections.abc import Iterable
from contextlib import closing

import zstandard

import streambayes as sb
from consumers.errors import UserError
from consumers.kafka.client import Client
from consumers.worker.models.learning import learn
from consumers.worker.models.shard import ShardStore
from consumers.worker.state import keys
from consumers.worker.state.keys import ShardId
from consumers.worker.state.reader import TopicReader, Waiter


def pack(model: sb.BayesClassifier) -> bytes:
    return zstandard.compress(model.to_bytes(), 1)


def unpack(data: bytes) -> sb.BayesClassifier:
    try:
        return sb.from_bytes(zstandard.decompress(data))
    except sb.ModelFileError as error:
        raise UserError(
            f"cannot read the group's stored model ({error}); "
            "run the release that wrote it, or use a new kafka.group"
        ) from None


def read_journals(client: Client, stores: Iterable[ShardStore], waiting: Waiter) -> None:
    """Apply their journals' records to these stores."""
    wanted = {store.id: store for store in stores if store.journal.needs_reading}
    partitions = sorted({store.journal.partition for store in wanted.values()})
    if not partitions:
        return
    with closing(TopicReader(client, partitions)) as reader:
        for records in reader.read_to_end(waiting):
            for key, value in zip(records.keys, records.values, strict=True):
                kind, rest = keys.split(key)
                if kind == keys.JOURNAL and (store := wanted.get(ShardId.of(rest))):
                    store.apply(key, value)


def load_shard(store: ShardStore) -> sb.BayesClassifier | None:
    """A shard as of its last commit, if it has had one."""
    if store.snapshot is None:
        return None
    model = unpack(store.snapshot.data)
    for examples in store.journal.take_restored():
        learn(model, examples)
    return model


def merged(models: Iterable[sb.BayesClassifier]) -> sb.BayesClassifier:
    """The first model itself, unless another has learned something."""
    first, *others = models
    others = [model for model in others if model.classes]
    return first.merge(*others) if others else first
