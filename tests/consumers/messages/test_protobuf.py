"""Messages written by confluent-kafka's own Protobuf serialiser."""

import random
from unittest.mock import Mock

import pytest
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pool, message_factory, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from consumers.messages import Decoder, MessageSettings, RegistrySettings

CARD = text_format.Parse(
    """
    name: "shop/card.proto" package: "shop" syntax: "proto3"
    message_type { name: "Card"
      field { name: "country" number: 1 type: TYPE_STRING }
      field { name: "replaces" number: 2 type_name: ".shop.Card" } }
    """,
    FileDescriptorProto(),
)
ORDERS = text_format.Parse(
    """
    name: "shop/orders.proto" package: "shop" syntax: "proto3"
    dependency: ["shop/card.proto", "google/protobuf/timestamp.proto",
                 "google/protobuf/wrappers.proto", "confluent/type/decimal.proto"]
    enum_type { name: "Verdict"
      value { name: "VERDICT_UNSPECIFIED" number: 0 } value { name: "FRAUD" number: 1 } }
    message_type { name: "Order"
      field { name: "id" number: 1 type: TYPE_INT64 }
      field { name: "label" number: 2 type_name: ".shop.Verdict" }
      field { name: "item_count" number: 3 type: TYPE_INT32 }
      field { name: "note" number: 4 type: TYPE_STRING }
      field { name: "card" number: 5 type_name: ".shop.Card" }
      field { name: "at" number: 6 type_name: ".google.protobuf.Timestamp" }
      field { name: "tip" number: 7 type_name: ".google.protobuf.DoubleValue" }
      field { name: "price" number: 8 type_name: ".confluent.type.Decimal" }
      field { name: "tags" number: 9 type: TYPE_STRING label: LABEL_REPEATED }
      field { name: "counts" number: 10 type_name: "CountsEntry" label: LABEL_REPEATED }
      nested_type { name: "CountsEntry" options { map_entry: true }
        field { name: "key" number: 1 type: TYPE_INT32 }
        field { name: "value" number: 2 type: TYPE_INT32 } } }
    message_type { name: "Review"
      nested_type { name: "Label"
        field { name: "id" number: 1 type: TYPE_STRING }
        field { name: "label" number: 2 type: TYPE_STRING } } }
    """,
    FileDescriptorProto(),
)
descriptor_pool.Default().Add(CARD)
descriptor_pool.Default().Add(ORDERS)


@pytest.fixture
def write(registry):
    registry.add(CARD, "PROTOBUF", "card")
    reference = {"name": CARD.name, "subject": "card", "version": 1}
    header = registry.add(ORDERS, "PROTOBUF", references=[reference])
    registered = Mock(schema_id=int.from_bytes(header), guid=None, version=1)
    client = Mock(**{"lookup_schema.return_value": registered})
    options = {"auto.register.schemas": False, "subject.name.strategy": lambda *_: "orders-value"}

    def write(name, /, **fields):
        descriptor = descriptor_pool.Default().FindMessageTypeByName(name)
        kind = message_factory.GetMessageClass(descriptor)
        serialise = ProtobufSerializer(kind, client, options)
        return serialise(kind(**fields), SerializationContext("orders", "value"))

    return write


@pytest.fixture
def decoder(registry):
    return Decoder(MessageSettings(), RegistrySettings(url=registry.url))


def full_order(write):
    return write(
        "shop.Order",
        id=2**60,
        label="FRAUD",
        item_count=3,
        note="gift",
        card={"country": "DE", "replaces": {"country": "FR"}},
        at={"seconds": 60, "nanos": 500_000_000},
        tip={"value": 0},
        price={"value": (1250).to_bytes(2), "scale": 2},
        tags=["a", "b"],
        counts={7: 1},
    )


def test_a_message_gives_what_its_json_would(write, decoder):
    events = decoder.events([full_order(write)])
    assert (events.rejected, events.ids, events.labels) == ({}, [2**60], ["FRAUD"])
    assert events.features[0] == {
        "item_count": 3,
        "note": "gift",
        "card.country": "DE",
        "card.replaces.country": "FR",
        "card.replaces.replaces": None,
        "at": 60.5,
        "tip": 0,
        "price": 12.5,
        "tags": ["a", "b"],
        "counts.7": 1,
    }


def test_a_number_that_is_not_sent_is_zero_and_anything_else_is_missing(write, decoder):
    events = decoder.events([write("shop.Order")])
    assert events.labels == [None]
    missing = dict.fromkeys(["note", "card", "at", "tip", "price"])
    assert events.features == [{"item_count": 0, "tags": []} | missing]


def test_any_message_of_the_file_is_found_by_its_index(write, decoder):
    labels = decoder.labels([write("shop.Review.Label", id="e1", label="ok")])
    assert (labels.ids, labels.labels) == (["e1"], ["ok"])


def test_damaged_messages_are_read_or_rejected(write, decoder):
    whole, rng = full_order(write), random.Random(0)
    values = [
        whole[:5] + bytes(rng.randrange(256) if rng.random() < 0.03 else b for b in whole[5:])
        for _ in range(2_000)
    ]
    events = decoder.events(values)
    assert sorted([*events.positions, *events.rejected]) == list(range(2_000))
    assert events.positions and events.rejected
