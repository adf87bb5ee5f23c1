"""What it costs to decode an event, in each envelope and format."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from msgspec.json import encode

from benchmarks.measure import cpu_seconds, print_table
from consumers.messages import Decoder, MessageSettings, RegistrySettings
from tests.consumers.messages.registry_mock import avro_bytes, avro_record, running_registry
from tests.consumers.messages.wrappers import change, cloud_event, connect

WIDTHS = (8, 100)
Writer = Callable[[dict[str, Any]], bytes]


def rows(count: int, width: int) -> list[dict[str, Any]]:
    names = [f"x{n}" for n in range(width)]
    table = np.random.default_rng(0).normal(size=(count, width)).round(5).tolist()
    return [
        {"id": f"e{n}", "label": "ok"} | dict(zip(names, values, strict=True))
        for n, values in enumerate(table)
    ]


def protobuf_writer(registry: Any, example: dict[str, Any]) -> Writer:
    file = FileDescriptorProto(name="row.proto", syntax="proto3")
    message = file.message_type.add(name="Row")
    kinds = {str: FieldDescriptorProto.TYPE_STRING, float: FieldDescriptorProto.TYPE_DOUBLE}
    for number, (name, value) in enumerate(example.items(), 1):
        message.field.add(name=name, number=number, type=kinds[type(value)])
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    kind = message_factory.GetMessageClass(pool.FindMessageTypeByName("Row"))
    header = registry.add(file, "PROTOBUF") + b"\0"
    return lambda row: header + kind(**row).SerializeToString()


def writers(registry: Any, example: dict[str, Any]) -> Iterator[tuple[str, Writer]]:
    def parts(row: dict[str, Any]) -> dict[str, Any]:
        features = dict(row)
        return {"id": features.pop("id"), "label": features.pop("label"), "features": features}

    yield "JSON with `features`", lambda row: encode(parts(row))
    yield "JSON, flat", encode
    yield "JSON, nested", lambda row: encode({"order": row})
    yield "CloudEvents", lambda row: encode(cloud_event(row))
    yield "Debezium", lambda row: encode(change("c", after=row))
    yield "Kafka Connect", lambda row: encode(connect(row))
    yield "Debezium in Kafka Connect", lambda row: encode(connect(change("c", after=row)))
    described = registry.add({"type": "object"}, "JSON")
    yield "JSON Schema", lambda row: described + encode(row)
    types = {name: "string" if type(value) is str else "double" for name, value in example.items()}
    schema = avro_record("Row", **types)
    header = registry.add(schema)
    yield "Avro", lambda row: header + avro_bytes(schema, row)
    yield "Protobuf", protobuf_writer(registry, example)


def microseconds(count: int, width: int) -> Iterator[tuple[str, float]]:
    sample = rows(count, width)
    with running_registry() as registry:
        decoder = Decoder(MessageSettings(), RegistrySettings(url=registry.url))
        for name, write in writers(registry, sample[0]):
            values = list(map(write, sample))
            assert len(decoder.events(values).features) == count
            yield name, cpu_seconds(lambda v=values: decoder.events(v), 5) / count * 1e6


def main(count: int = 2000) -> None:
    columns = [dict(microseconds(count, width)) for width in WIDTHS]
    print_table(
        f"Microseconds of CPU to decode one event, in batches of {count:,}.",
        ["Message", *(f"{width} features" for width in WIDTHS)],
        ([name, *(column[name] for column in columns)] for name in columns[0]),
    )


if __name__ == "__main__":
    main()
