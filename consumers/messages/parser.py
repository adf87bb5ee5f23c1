"""Bytes to a record, as JSON or by a schema from the registry."""

from typing import Any

from consumers.errors import UserError
from consumers.messages import connect
from consumers.messages.errors import BadMessage
from consumers.messages.records import parse_json
from consumers.messages.settings import MessageSettings, RegistrySettings

_CONFLUENT_MAGIC = b"\0"


class Parser:
    def __init__(self, messages: MessageSettings, registry: RegistrySettings | None) -> None:
        self._max_bytes = messages.max_bytes
        opens_connect = messages.unwrap and messages.named_fields.isdisjoint(("schema", "payload"))
        self._parse_json = connect.parse_applying_schema if opens_connect else parse_json
        self._registry = _connect_registry(registry) if registry and registry.url else None

    def value(self, data: bytes, topic: str | None) -> Any:
        return self._parse(data, topic and f"{topic}-value")

    def key(self, data: bytes, topic: str | None) -> Any:
        """Out of Connect's envelope. A key that is plain text is itself."""
        if not data.startswith((b"{", b'"', _CONFLUENT_MAGIC)):
            return data.decode(errors="replace")
        key = self._parse(data, topic and f"{topic}-key")
        return connect.payload(key) if connect.is_envelope(key) else key

    def _parse(self, data: bytes, subject: str | None) -> Any:
        if len(data) > self._max_bytes:
            raise BadMessage(
                "too_large",
                f"{len(data)} bytes is over the limit of {self._max_bytes} (messages.max_bytes)",
            )
        if not data.startswith(_CONFLUENT_MAGIC):
            return self._parse_json(data)
        if self._registry is None:
            raise BadMessage(
                "bad_json",
                "the message starts with a zero byte; "
                "to read Avro, Protobuf or JSON Schema, set registry.url",
            )
        return self._registry.read(data, subject)


def _connect_registry(settings: RegistrySettings) -> Any:
    try:
        from consumers.messages.registry import Registry
    except ImportError as error:
        raise UserError(
            f"registry.url needs the registry extra ({error}): pip install '.[registry]'"
        ) from None
    return Registry(settings)
