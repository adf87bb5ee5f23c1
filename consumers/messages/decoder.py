"""Bytes to events and labels.

Typed msgspec decoders read the common shapes in one call. Whatever they refuse is parsed again and
goes through `records`, which has the full rules and names the fault.
"""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
from pydantic_core import from_json

from consumers.errors import UserError
from consumers.messages import records
from consumers.messages.errors import BadMessage, Rejection
from consumers.messages.records import Features, Id, Label
from consumers.messages.settings import MessageSettings, RegistrySettings

_Int = Annotated[int, msgspec.Meta(ge=records.INT64[0], le=records.INT64[-1])]
_IdText = Annotated[str, msgspec.Meta(min_length=1, max_length=records.MAX_ID_LENGTH)]
_LabelText = Annotated[str, msgspec.Meta(min_length=1, max_length=records.MAX_LABEL_LENGTH)]
_Flat = dict[str, float | _Int | str | bool | None]
_NOT_PLAIN = (msgspec.DecodeError, ValueError, RecursionError)
_CONFLUENT_MAGIC = b"\0"


@dataclass(slots=True)
class Labels:
    """Parallel lists of the good messages, with each one's position in the batch."""

    ids: list[Any] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    positions: list[int] = field(default_factory=list)
    rejected: dict[int, Rejection] = field(default_factory=dict)


@dataclass(slots=True)
class Events(Labels):
    """The same, with features. An absent id or label is None."""

    features: list[Features] = field(default_factory=list)


class Decoder:
    """Reads batches of messages. Each gives a result or a rejection, whatever its bytes.

    `RegistryUnavailable` is the only error, and the batch can be passed again after it.
    """

    def __init__(self, messages: MessageSettings, registry: RegistrySettings | None = None) -> None:
        self._settings = messages
        self._read_framed = _registry_reader(registry)
        self._read_envelope = _envelope_reader(messages)
        self._read_flat = msgspec.json.Decoder(_Flat).decode

    def events(self, values: Sequence[bytes]) -> Events:
        out = Events()
        read, settings = self._read_envelope, self._settings
        max_bytes, max_attributes = settings.max_bytes, settings.max_attributes
        for position, value in enumerate(values):
            try:
                event = read(value) if read and len(value) <= max_bytes else None
            except _NOT_PLAIN:
                event = None
            if event is not None and 0 < len(event.features) <= max_attributes:
                id_, features, label = event.id, event.features, event.label
            else:
                try:
                    id_, features, label = self._other_event(value, event)
                except BadMessage as bad:
                    out.rejected[position] = bad.rejection
                    continue
            out.ids.append(id_)
            out.features.append(features)
            out.labels.append(label)
            out.positions.append(position)
        return out

    def labels(self, values: Sequence[bytes]) -> Labels:
        out = Labels()
        read, max_bytes = self._read_envelope, self._settings.max_bytes
        for position, value in enumerate(values):
            try:
                message = read(value) if read and len(value) <= max_bytes else None
            except _NOT_PLAIN:
                message = None
            if message is not None and message.id is not None and message.label is not None:
                id_, label = message.id, message.label
            else:
                try:
                    id_, label = records.read_label(self._parse(value), self._settings)
                except BadMessage as bad:
                    out.rejected[position] = bad.rejection
                    continue
            out.ids.append(id_)
            out.labels.append(label)
            out.positions.append(position)
        return out

    def _other_event(self, value: bytes, checked: Any) -> tuple[Id | None, Features, Label | None]:
        """Read what is not a plain envelope. `checked` holds its id and label, if they are good."""
        settings = self._settings
        if checked is not None:
            try:
                flat = self._read_flat(value)
            except _NOT_PLAIN:
                flat = {}
            flat.pop(settings.id_field, None)
            flat.pop(settings.label_field, None)
            if 0 < len(flat) <= settings.max_attributes:
                return checked.id, flat, checked.label
        return records.read_event(self._parse(value), settings)

    def _parse(self, value: bytes) -> Any:
        limit = self._settings.max_bytes
        if len(value) > limit:
            raise BadMessage(
                "too_large", f"{len(value)} bytes is over the limit of {limit} (messages.max_bytes)"
            )
        if value.startswith(_CONFLUENT_MAGIC):
            return self._read_framed(value)
        try:
            return from_json(value.removeprefix(BOM_UTF8))
        except ValueError as error:
            reason = "too_deep" if "recursion limit" in str(error) else "bad_json"
            raise BadMessage(reason, str(error)) from None


def _envelope_reader(settings: MessageSettings) -> Callable[[bytes], Any] | None:
    """The one-call reader, or None if the settings need the full rules for every message."""
    names = {
        "id": settings.id_field,
        "features": settings.features_field,
        "label": settings.label_field,
    }
    if settings.ignore or not all(n.replace("-", "_").isidentifier() for n in names.values()):
        return None
    fields: list[Any] = [
        ("id", _IdText | _Int | None, None),
        ("features", _Flat, {}),
        ("label", _LabelText | _Int | float | bool | None, None),
    ]
    return msgspec.json.Decoder(
        msgspec.defstruct("Envelope", fields, rename=names, gc=False)
    ).decode


def _registry_reader(settings: RegistrySettings | None) -> Callable[[bytes], Any]:
    if settings is None or settings.url is None:
        return _refuse_framed
    try:
        from consumers.messages.registry import RegistryReader
    except ImportError as error:
        raise UserError(
            f"registry.url needs the registry extra ({error}): pip install '.[registry]'"
        ) from None
    return RegistryReader(settings).read


def _refuse_framed(value: bytes) -> Any:
    raise BadMessage(
        "bad_json",
        "the message starts with a zero byte; to read Avro or JSON Schema, set registry.url",
    )
