"""Models to and from the bytes of a snapshot or a checkpoint."""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any, NamedTuple

import msgspec
import zstandard

import streambayes as sb
from consumers.errors import UserError
from consumers.worker.state.records import encode


class KeyEntry(NamedTuple):
    labels: float
    data: bytes


class KeyTable(msgspec.Struct):
    """The stored form of a model per key. Each is packed by itself, and unpacked when needed."""

    per: str
    template: bytes  # what a new key starts from; its arguments hold for every key
    entries: dict[str, KeyEntry] = {}

    @classmethod
    def of(cls, model: sb.PerKey) -> "KeyTable":
        entries = {key: entry_of(sb.from_bytes(model.models.to_bytes(key))) for key in model.models}
        return cls(str(model.key), pack(model.model), entries)

    def to_model(self) -> sb.PerKey:
        template = unpack_classifier(self.template)
        model = sb.PerKey(template, self.per)
        model.max_keys = max(model.max_keys, len(self.entries))
        for key, entry in self.entries.items():
            model.models[key] = like(template, unpack_classifier(entry.data)).to_bytes()
        return model

    def without(self, digests: Iterable[bytes]) -> "KeyTable":
        forgotten = set(digests)
        kept = {key: each for key, each in self.entries.items() if digest(key) not in forgotten}
        return KeyTable(self.per, self.template, kept)


Stored = sb.BayesClassifier | KeyTable


def pack(model: Stored) -> bytes:
    if isinstance(model, KeyTable):
        return encode(model)
    return zstandard.compress(model.to_bytes(), 1)


def unpack(data: bytes) -> Stored:
    return (
        unpack_classifier(data) if data.startswith(zstandard.FRAME_HEADER) else unpack_table(data)
    )


def unpack_classifier(data: bytes) -> sb.BayesClassifier:
    try:
        return sb.from_bytes(zstandard.decompress(data))
    except sb.ModelFileError as error:
        raise UserError(
            f"cannot read the group's stored model ({error}); "
            "run the release that wrote it, or use a new kafka.group"
        ) from None


def unpack_table(data: bytes) -> KeyTable:
    return msgspec.msgpack.decode(data, type=KeyTable)


def from_file(model: Any, per: str | None, holder: str) -> Stored:
    """A model file's model, for a group with this `model.per`. A plain one starts every key."""
    if not isinstance(model, sb.PerKey):
        return model if per is None else KeyTable(per, pack(model))
    if model.key != per:
        group_has = "one model" if per is None else f"a model per {per!r}"
        raise UserError(f"{holder} has a model per {model.key!r}, but the group has {group_has}")
    return KeyTable.of(model)


def classifier_of(model: Stored) -> sb.BayesClassifier:
    """What tells its kind and arguments."""
    return unpack_classifier(model.template) if isinstance(model, KeyTable) else model


def labels_in(model: Stored) -> float:
    if isinstance(model, KeyTable):
        return sum(entry.labels for entry in model.entries.values())
    return sum(model.class_counts.values())


def entry_of(model: sb.BayesClassifier) -> KeyEntry:
    return KeyEntry(labels_in(model), pack(model))


def like(wanted: sb.BayesClassifier, model: sb.BayesClassifier) -> sb.BayesClassifier:
    """`model`, under the arguments of `wanted`."""
    return model if model.arguments == wanted.arguments else model.with_arguments(wanted.arguments)


def digest(key: str) -> bytes:
    """Names a forgotten key without keeping it."""
    return sha256(key.encode()).digest()
