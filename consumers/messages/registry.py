"""Confluent-framed Avro and JSON Schema, through confluent-kafka's deserialisers."""

from collections.abc import Callable
from typing import Any

from cachetools import TTLCache
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer

from consumers.errors import UserError
from consumers.messages.errors import BadMessage, RegistryUnavailable
from consumers.messages.settings import RegistrySettings

_HEADER_BYTES = 5
_SCHEMA_NOT_FOUND = 40403
_UNKNOWN_ID_SECONDS = 10


class _Client(SchemaRegistryClient):
    """Tells the registry's failures from a message's, also when a deserialiser makes the call."""

    def get_schema(self, *args: Any, **kwargs: Any) -> Any:
        return _ask(super().get_schema, *args, **kwargs)

    def get_version(self, *args: Any, **kwargs: Any) -> Any:
        return _ask(super().get_version, *args, **kwargs)


def _ask(call: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    try:
        return call(*args, **kwargs)
    except SchemaRegistryError as error:
        if error.error_code == _SCHEMA_NOT_FOUND:
            return None
        # The reply's body is left out, since a proxy may echo the request's credentials in it.
        status = error.http_status_code
        advice = {401: "username and password", 403: "username's rights", 404: "url"}
        hint = f"; check registry.{advice[status]}" if status in advice else ""
        raise RegistryUnavailable(f"the schema registry answered HTTP {status}{hint}") from None
    except Exception as error:
        raise RegistryUnavailable(
            f"cannot reach the schema registry at registry.url ({type(error).__name__}: {error})"
        ) from None


class RegistryReader:
    """Parses a message by the schema whose id it carries. Schemas are fetched once."""

    def __init__(self, settings: RegistrySettings) -> None:
        try:
            self._client = _Client(_client_options(settings))
        except (OSError, ValueError) as error:
            raise UserError(f"cannot use the [registry] settings: {error}") from None
        options = {"subject.name.strategy": lambda *_: None}  # the id alone finds the schema
        self._deserialisers: dict[str | None, Callable[[bytes], Any]] = {
            "AVRO": AvroDeserializer(self._client, conf=options),
            "JSON": JSONDeserializer(None, schema_registry_client=self._client, conf=options),
        }
        self._unknown_ids: TTLCache = TTLCache(maxsize=1_000, ttl=_UNKNOWN_ID_SECONDS)

    def read(self, value: bytes) -> Any:
        if len(value) <= _HEADER_BYTES:
            raise BadMessage("bad_payload", "the message is too short to hold a schema id and data")
        schema_id = int.from_bytes(value[1:_HEADER_BYTES])
        kind = self._schema(schema_id).schema_type
        if kind not in self._deserialisers:
            raise BadMessage("unknown_schema", f"schema {schema_id} is {kind}, not AVRO or JSON")
        try:
            return self._deserialisers[kind](value)
        except RegistryUnavailable:
            raise
        except Exception as error:  # on bad bytes the parsers raise errors of many types
            raise BadMessage(
                "bad_payload", f"the data does not fit schema {schema_id}: {error!r}"
            ) from None

    def _schema(self, schema_id: int) -> Schema:
        if schema_id < 2**31 and schema_id not in self._unknown_ids:
            schema = self._client.get_schema(schema_id)
            if schema is not None:
                return schema
            self._unknown_ids[schema_id] = True
        raise BadMessage("unknown_schema", f"the registry has no schema {schema_id}")


def _client_options(settings: RegistrySettings) -> dict[str, Any]:
    password = settings.password and settings.password.get_secret_value()
    if settings.password_file:
        password = settings.password_file.read_text("utf-8").rstrip("\r\n")
    options = {
        "url": settings.url,
        "timeout": settings.timeout_seconds,
        "max.retries": 0,
        "basic.auth.user.info": settings.username and f"{settings.username}:{password}",
        "ssl.ca.location": settings.ca_file and str(settings.ca_file),
        "ssl.certificate.location": settings.certificate_file and str(settings.certificate_file),
        "ssl.key.location": settings.key_file and str(settings.key_file),
        "ssl.key.password": settings.key_password and settings.key_password.get_secret_value(),
    }
    return {name: value for name, value in options.items() if value is not None}
