"""Messages in Confluent's framing, read by the schema whose id they carry."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from cachetools import LRUCache, TTLCache
from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.error import SchemaRegistryError

from consumers.errors import UserError
from consumers.messages import avro, logical_types, protobuf
from consumers.messages.errors import BadMessage, RegistryUnavailable
from consumers.messages.records import parse_json
from consumers.messages.settings import RegistrySettings

Reader = Callable[[bytes], Any]

_HEADER_BYTES = 5
_NOT_FOUND = (40401, 40402, 40403)  # the subject, its version, the schema
_UNUSABLE_SECONDS = 10
_DESCRIPTORS = "serialized"  # the format in which the registry gives Protobuf schemas compiled


class Registry:
    """Schemas are fetched once. One that cannot be used is asked for again after a while."""

    def __init__(self, settings: RegistrySettings) -> None:
        try:
            # A client caches a schema whatever its format, so each format has its own.
            self._clients = {
                form: SchemaRegistryClient(_client_options(settings))
                for form in (None, _DESCRIPTORS)
            }
        except (OSError, ValueError) as error:
            raise UserError(f"cannot use the [registry] settings: {error}") from None
        self._readers: LRUCache = LRUCache(maxsize=1_000)
        self._unusable: TTLCache = TTLCache(maxsize=1_000, ttl=_UNUSABLE_SECONDS)

    def read(self, data: bytes, subject: str | None) -> Any:
        """Ids are unique only within a context. The registry finds that by the subject."""
        if len(data) <= _HEADER_BYTES:
            raise BadMessage("bad_payload", "the message is too short to hold a schema id and data")
        schema_id = int.from_bytes(data[1:_HEADER_BYTES])
        read = self._reader(schema_id, subject)
        try:
            return read(data[_HEADER_BYTES:])
        except Exception as error:  # on bad bytes the parsers raise errors of many types
            raise BadMessage(
                "bad_payload", f"the data does not fit schema {schema_id}: {error!r}"
            ) from None

    def _reader(self, schema_id: int, subject: str | None) -> Reader:
        key = (schema_id, subject)
        if reader := self._readers.get(key):
            return reader
        if not (fault := self._unusable.get(key)):
            try:
                reader = self._readers[key] = self._build_reader(schema_id, subject)
                return reader
            except RegistryUnavailable:
                raise
            except Exception as error:  # so do the parsers of schemas
                fault = self._unusable[key] = f"cannot use schema {schema_id}: {error}"
        raise BadMessage("unknown_schema", fault)

    def _build_reader(self, schema_id: int, subject: str | None) -> Reader:
        schema = self._schema(schema_id, subject, None)
        if schema.schema_type == "JSON":
            return _json_reader(schema.schema_str)
        if schema.schema_type == "AVRO":
            build, form = avro.reader, None
        elif schema.schema_type == "PROTOBUF":
            build, form = protobuf.reader, _DESCRIPTORS
            schema = self._schema(schema_id, subject, form)
        else:
            raise ValueError(f"it is {schema.schema_type}, not AVRO, PROTOBUF or JSON")
        context = self._context(schema_id, subject) if schema.references else ""
        return build(schema.schema_str, self._referenced(schema, context, form))

    def _schema(self, schema_id: int, subject: str | None, form: str | None) -> Any:
        """Under another naming strategy the subject is not the topic's, so try also without it."""
        for hint in dict.fromkeys((subject, None)) if schema_id < 2**31 else ():
            if schema := _ask(self._clients[form].get_schema, schema_id, hint, form):
                return schema
        raise LookupError("the registry does not have it")

    def _context(self, schema_id: int, subject: str | None) -> str:
        """The prefix, such as ":.staging:", under which the schema's references are registered."""
        versions = _ask(self._clients[None].get_schema_versions, schema_id, subject)
        return _context_of(versions[0].subject) if versions else ""

    def _referenced(self, schema: Schema, context: str, form: str | None) -> Mapping[str, str]:
        """By name, all that the schema refers to, each after those that it refers to itself."""
        found: dict[Any, Any] = {}
        for reference in schema.references or ():
            subject = str(reference.subject)
            subject = subject if _context_of(subject) else context + subject
            version = _ask(self._clients[form].get_version, subject, reference.version, True, form)
            if version is None:
                raise LookupError(
                    f"it refers to version {reference.version} of subject {subject!r}, "
                    "which the registry does not have"
                )
            found |= self._referenced(version.schema, _context_of(subject), form)
            found[reference.name] = version.schema.schema_str
        return found


def _context_of(subject: str) -> str:
    return subject[: subject.find(":", 1) + 1] if subject.startswith(":.") else ""


def _json_reader(schema: str) -> Reader:
    """It does not validate, as Java's does not: rounding makes 19.99 no multiple of 0.01."""
    convert = logical_types.for_json_schema(json.loads(schema))
    return (lambda data: convert(parse_json(data))) if convert else parse_json


def _ask(call: Callable[..., Any], *arguments: Any) -> Any:
    """The registry's answer, or None if it says that there is no such thing."""
    try:
        return call(*arguments)
    except SchemaRegistryError as error:
        if error.error_code in _NOT_FOUND:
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
