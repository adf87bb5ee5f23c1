"""Protobuf by the descriptors that the registry serves, so that no generated code is needed."""

from base64 import b64decode
from collections.abc import Callable, Mapping
from datetime import date
from functools import cache
from typing import Any

# Importing it puts the files that a registry takes for granted into the default pool.
import confluent_kafka.schema_registry.protobuf  # noqa: F401
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from consumers.messages import logical_types
from consumers.messages.logical_types import Converter

_ROOT_FILE = "the message's own schema"
_WRAPPERS = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")

# The messages that stand for one value.
_WELL_KNOWN: dict[str, Converter] = {
    **{f"google.protobuf.{kind}Value": lambda wrapper: wrapper.value for kind in _WRAPPERS},
    "google.protobuf.Timestamp": lambda time: time.seconds + time.nanos / 1e9,
    "google.protobuf.Duration": lambda time: time.seconds + time.nanos / 1e9,
    "google.protobuf.Struct": json_format.MessageToDict,
    "google.protobuf.Value": json_format.MessageToDict,
    "google.protobuf.ListValue": json_format.MessageToDict,
    "google.type.Date": lambda d: date(d.year or 1970, d.month or 1, d.day or 1),
    "google.type.TimeOfDay": lambda t: t.hours * 3600 + t.minutes * 60 + t.seconds + t.nanos / 1e9,
    "confluent.type.Decimal": lambda number: logical_types.decimal(number.value, number.scale),
}


def reader(schema: str, referenced: Mapping[str, str]) -> Callable[[bytes], Any]:
    """The schemas are file descriptors in base64, each after those that it imports."""
    pool = descriptor_pool.DescriptorPool()
    for name, text in {**referenced, _ROOT_FILE: schema}.items():
        file = FileDescriptorProto.FromString(b64decode(text, validate=True))
        file.name = name
        _add(pool, file)

    @cache
    def for_message(descriptor: Descriptor) -> Converter:
        return _WELL_KNOWN.get(descriptor.full_name) or _for_fields(descriptor, for_message)

    @cache
    def for_path(path: tuple[int, ...]) -> Callable[[bytes], Any]:
        descriptor = pool.FindMessageTypeByName(_message_name(file, path))
        parse = message_factory.GetMessageClass(descriptor).FromString
        convert = for_message(descriptor)
        return lambda data: convert(parse(data))

    def read(data: bytes) -> Any:
        path, start = _message_path(data)
        return for_path(path)(data[start:])

    return read


def _add(pool: descriptor_pool.DescriptorPool, file: FileDescriptorProto) -> None:
    for name in file.dependency:
        try:
            pool.FindFileByName(name)
        except KeyError:
            built_in = descriptor_pool.Default().FindFileByName(name)
            _add(pool, FileDescriptorProto.FromString(built_in.serialized_pb))
    pool.Add(file)


def _message_path(data: bytes) -> tuple[tuple[int, ...], int]:
    """Which of the file's messages this is, by its index at each level, and where it starts.

    Confluent's framing has the number of levels and then the indexes. No levels means the first.
    """
    levels, start = _zigzag_varint(data, 0)
    path = []
    for _ in range(levels):
        index, start = _zigzag_varint(data, start)
        path.append(index)
    return tuple(path or [0]), start


def _zigzag_varint(data: bytes, start: int) -> tuple[int, int]:
    """A count or an index, which is never negative, and the position after it."""
    number = 0
    for length, byte in enumerate(data[start : start + 5], 1):
        number |= (byte & 0x7F) << (7 * (length - 1))
        if byte < 0x80 and number % 2 == 0:
            return number // 2, start + length
    raise ValueError("the index of the message type is damaged")


def _message_name(file: FileDescriptorProto, path: tuple[int, ...]) -> str:
    names = [file.package] if file.package else []
    choices = file.message_type
    for index in path:
        names.append(choices[index].name)
        choices = choices[index].nested_type
    return ".".join(names)


def _for_fields(message: Descriptor, for_message: Callable[[Descriptor], Converter]) -> Converter:
    """A field that can be unset is then None. Any other has its default, such as 0."""
    fields = [(f.name, f.has_presence, _for_field(f, for_message)) for f in message.fields]

    def convert(parsed: Any) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for name, may_be_unset, converter in fields:
            if may_be_unset and not parsed.HasField(name):
                record[name] = None
            else:
                value = getattr(parsed, name)
                record[name] = converter(value) if converter else value
        return record

    return convert


def _for_field(
    field: FieldDescriptor, for_message: Callable[[Descriptor], Converter]
) -> Converter | None:
    entry = field.message_type
    if entry and entry.GetOptions().map_entry:
        of_value = _for_value(entry.fields_by_name["value"], for_message) or _unchanged
        return lambda entries: {str(key): of_value(entries[key]) for key in entries}
    converter = _for_value(field, for_message)
    if field.is_repeated:
        return (lambda items: list(map(converter, items))) if converter else list
    if field.type == FieldDescriptor.TYPE_STRING and not field.has_presence:
        return lambda text: text or None
    return converter


def _for_value(
    field: FieldDescriptor, for_message: Callable[[Descriptor], Converter]
) -> Converter | None:
    if message := field.message_type:
        return lambda value: for_message(message)(value)  # late, as a message may hold itself
    if field.enum_type:
        names = {value.number: value.name for value in reversed(field.enum_type.values)}
        if names.get(0, "").endswith("UNSPECIFIED"):  # the style guide's name for "not set"
            names[0] = None
        return lambda number: names.get(number, str(number))
    return None


def _unchanged(value: Any) -> Any:
    return value
