"""Bytes to events and labels.

Typed msgspec decoders read the common shapes in one call. Whatever they refuse is parsed again and
goes through `envelopes` and `records`, which have the full rules and name the fault.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec

from consumers.kafka.client import Headers
from consumers.messages import envelopes, records
from consumers.messages.envelopes import Unwrapped
from consumers.messages.errors import BadMessage, Rejection
from consumers.messages.headers import cloud_event_id
from consumers.messages.parser import Parser
from consumers.messages.records import Features, Id, Int64, Label, PlainFields
from consumers.messages.settings import MessageSettings, RegistrySettings
from streambayes.limits import LONGEST_LABEL

_IdText = Annotated[str, msgspec.Meta(min_length=1, max_length=records.MAX_ID_LENGTH)]
_LabelText = Annotated[str, msgspec.Meta(min_length=1, max_length=LONGEST_LABEL)]
_NOT_PLAIN = (msgspec.DecodeError, ValueError, RecursionError)


@dataclass(slots=True)
class Labels:
    """Parallel lists of the good messages, with each one's position in the batch.

    A message that is neither here nor rejected says nothing, as the deletion of a row does not.
    """

    ids: list[Any] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    rejected: dict[int, Rejection] = field(default_factory=dict)

    def add(self, position: int, id_: Id | None, label: Label | None) -> None:
        self.ids.append(id_)
        self.labels.append(label)
        self.positions.append(position)


@dataclass(slots=True)
class Events(Labels):
    """The same, with features. An absent id or label is None."""

    features: list[Features] = field(default_factory=list)
    copied: list[Features] = field(default_factory=list)  # empty without `messages.copy`
    late: Labels = field(default_factory=Labels)  # from updates of rows that came earlier
    await_labels: bool = False  # there are rows of a table, which an update may label


class Decoder:
    """Reads batches of messages. No bytes make it fail.

    `RegistryUnavailable` is the only error, and the batch can be passed again after it. The topics
    tell a registry with contexts which schema an id means.
    """

    def __init__(
        self,
        messages: MessageSettings,
        registry: RegistrySettings | None = None,
        events_topic: str | None = None,
        labels_topic: str | None = None,
    ) -> None:
        self._settings = messages
        self._parser = Parser(messages, registry)
        self._events_topic = events_topic
        self._labels_topic = labels_topic
        self._read_parts = _parts_reader(messages)
        self._read_flat = msgspec.json.Decoder(PlainFields).decode

    def events(
        self,
        values: Sequence[bytes],
        keys: Sequence[bytes | None] = (),
        headers: Sequence[Headers | None] = (),
        every_row: bool = False,
    ) -> Events:
        """With `every_row`, an update is an event too, and a message with no row is rejected."""
        out = Events()
        read, settings = self._read_parts, self._settings
        max_bytes, max_attributes = settings.max_bytes, settings.max_attributes
        copied = settings.copied
        for position, value in enumerate(values):
            try:
                parts = read(value) if read and len(value) <= max_bytes else None
            except _NOT_PLAIN:
                parts = None
            features = parts and (parts.features or self._flat_features(value))
            if parts and features and len(features) <= max_attributes:
                id_ = parts.id
                if id_ is None and headers and (own := headers[position]):
                    id_ = cloud_event_id(own, settings)
                out.ids.append(id_)
                out.labels.append(parts.label)
                out.positions.append(position)
                out.features.append(features)
                if copied:
                    out.copied.append({name: features[name] for name in copied if name in features})
                continue
            try:
                message = self._open(self._events_topic, position, values, keys, headers)
                self._add_event(
                    out, position, message._replace(role="event") if every_row else message
                )
            except BadMessage as bad:
                out.rejected[position] = bad.rejection
        return out

    def labels(
        self,
        values: Sequence[bytes],
        keys: Sequence[bytes | None] = (),
        headers: Sequence[Headers | None] = (),
    ) -> Labels:
        out = Labels()
        read, max_bytes = self._read_parts, self._settings.max_bytes
        for position, value in enumerate(values):
            try:
                parts = read(value) if read and len(value) <= max_bytes else None
            except _NOT_PLAIN:
                parts = None
            if parts and parts.id is not None and parts.label is not None:
                out.add(position, parts.id, parts.label)
                continue
            try:
                message = self._open(self._labels_topic, position, values, keys, headers)
                self._add_label(out, position, message)
            except BadMessage as bad:
                out.rejected[position] = bad.rejection
        return out

    def _flat_features(self, value: bytes) -> Features | None:
        settings = self._settings
        try:
            flat = self._read_flat(value)
        except _NOT_PLAIN:
            return None
        if settings.features_field in flat or not flat.keys().isdisjoint(envelopes.MARKS):
            return None
        flat.pop(settings.id_field, None)
        flat.pop(settings.label_field, None)
        return flat

    def _open(
        self,
        topic: str | None,
        position: int,
        values: Sequence[bytes],
        keys: Sequence[bytes | None],
        headers: Sequence[Headers | None],
    ) -> Unwrapped:
        """Parse and unwrap a message. An id that it lacks may be in its key or its headers."""
        settings = self._settings
        message = envelopes.unwrap(self._parser.value(values[position], topic), settings)
        if message.role == "skip" or not isinstance(message.row, dict):
            return message
        for part in (message.row, message.outer):
            if records.find(part, settings.id_field) is not None:
                return message
        id_: Any = None
        if message.is_change and keys and (key := keys[position]):
            id_ = _take_primary_key(message.row, self._parser.key(key, topic))
        elif headers and (own := headers[position]):
            id_ = cloud_event_id(own, settings)
        return message._replace(outer={**message.outer, settings.id_field: id_})

    def _add_event(self, out: Events, position: int, message: Unwrapped) -> None:
        if message.role != "event":
            self._add_label(out.late, position, message)
            return
        settings = self._settings
        id_, features, label = records.read_event(message.row, settings, message.outer)
        if settings.copied:
            out.copied.append(records.read_copies(message.row, settings))
        out.add(position, id_, label)
        out.features.append(features)
        out.await_labels |= message.is_change

    def _add_label(self, out: Labels, position: int, message: Unwrapped) -> None:
        if message.role == "skip":
            return
        settings = self._settings
        id_, label = records.take_id_and_label(message.row, settings, message.outer)
        if label is None and message.is_change:
            return  # the row is yet to be labelled
        if id_ is None:
            raise BadMessage("bad_id", f"the message has no {settings.id_field!r}")
        if label is None:
            raise BadMessage("bad_label", f"the message has no {settings.label_field!r}")
        out.add(position, id_, label)


def _take_primary_key(row: dict[str, Any], key: Any) -> Any:
    """A change record's key holds these columns. One alone is no feature; parts of several are."""
    if not isinstance(key, dict):
        return key
    if len(key) != 1:
        return "/".join(map(str, key.values())) or None
    ((column, value),) = key.items()
    row.pop(column, None)
    return value


def _parts_reader(settings: MessageSettings) -> Callable[[bytes], Any] | None:
    """The one-call reader, or None if the settings need the full rules for every message."""
    names = {
        "id": settings.id_field,
        "features": settings.features_field,
        "label": settings.label_field,
    }
    if settings.ignore or not all(n.replace("-", "_").isidentifier() for n in names.values()):
        return None
    fields: list[Any] = [
        ("id", _IdText | Int64 | None, None),
        ("features", PlainFields, {}),
        ("label", _LabelText | Int64 | float | bool | None, None),
    ]
    return msgspec.json.Decoder(msgspec.defstruct("Parts", fields, rename=names, gc=False)).decode
