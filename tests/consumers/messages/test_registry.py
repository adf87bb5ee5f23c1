import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pytest
from pydantic import ValidationError

from consumers.messages import Decoder, MessageSettings, RegistrySettings, RegistryUnavailable
from tests.consumers.messages.registry_mock import avro_bytes, avro_record, running_registry

FEATURES = avro_record("Features", amount=["null", "double"], country="string")
EVENT = avro_record("Event", id="string", features=FEATURES, label=["null", "string"])
RECORD = {"id": "e1", "features": {"amount": 12.5, "country": "DE"}, "label": "ok"}


def decoder(registry, **settings):
    return Decoder(MessageSettings(), RegistrySettings(url=registry.url, **settings))


def reasons(batch):
    return [rejection.reason for rejection in batch.rejected.values()]


def test_avro_json_schema_and_plain_json_mix_in_one_batch(registry):
    plain = json.dumps(RECORD).encode()
    avro = registry.add(EVENT) + avro_bytes(EVENT, RECORD)
    described = registry.add({"type": "object"}, "JSON") + plain
    events = decoder(registry).events([avro, described, plain] * 5)
    assert events.rejected == {}
    assert (events.ids, events.labels) == (["e1"] * 15, ["ok"] * 15)
    assert events.features == [RECORD["features"]] * 15
    assert len(registry.requests) == 2


def test_labels_in_avro(registry):
    schema = avro_record("Label", id="long", label="int")
    labels = decoder(registry).labels(
        [registry.add(schema) + avro_bytes(schema, {"id": 7, "label": 1})]
    )
    assert (labels.ids, labels.labels) == ([7], [1])


def test_logical_types_become_numbers_and_text(registry):
    schema = avro_record(
        "Flat",
        id={"type": "string", "logicalType": "uuid"},
        at={"type": "long", "logicalType": "timestamp-millis"},
        day={"type": "int", "logicalType": "date"},
        price={"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
        gap="double",
    )
    record = {
        "id": UUID(int=5),
        "at": datetime(1970, 1, 1, 0, 1, tzinfo=UTC),
        "day": date(1970, 1, 2),
        "price": Decimal("12.50"),
        "gap": float("nan"),
    }
    events = decoder(registry).events([registry.add(schema) + avro_bytes(schema, record)])
    assert events.ids == [str(UUID(int=5))]
    assert events.features == [{"at": 60, "day": 86_400, "price": 12.5, "gap": None}]


def test_bad_messages_are_rejected_and_an_unknown_id_is_asked_for_once(registry):
    avro = registry.add(EVENT) + avro_bytes(EVENT, RECORD)
    described = registry.add({"type": "object"}, "JSON")
    other = registry.add({}, "XML")
    unknown = b"\0\0\0\1\0data"
    values = [avro[:-3], b"\0", described + b"{", other + b"x", unknown, unknown]
    assert reasons(decoder(registry).events(values)) == ["bad_payload"] * 3 + ["unknown_schema"] * 3
    assert registry.requests.count("/schemas/ids/256") == 1


DECIMAL = {"type": "bytes", "logicalType": "decimal", "precision": 38}


def read_avro(registry, schema, *records):
    header = registry.add(schema)
    events = decoder(registry).events([header + avro_bytes(schema, record) for record in records])
    assert events.rejected == {}
    return events


def test_decimal_ids_and_labels_are_numbers(registry):
    schema = avro_record("Row", id=DECIMAL, label=DECIMAL | {"scale": 1}, a="int")
    rows = [("7", "1.0"), ("1" + "0" * 30, "0.5")]
    records = [{"id": Decimal(id_), "label": Decimal(label), "a": 1} for id_, label in rows]
    events = read_avro(registry, schema, *records)
    assert repr((events.ids, events.labels)) == repr(([7, "1" + "0" * 30], [1, 0.5]))


def test_the_logical_types_of_debezium_and_of_nanoseconds(registry):
    variable = avro_record("VariableScaleDecimal", scale="int", value="bytes")
    schema = avro_record(
        "Row",
        id=variable | {"namespace": "io.debezium.data"},
        price=["null", "io.debezium.data.VariableScaleDecimal"],
        nanos=["null", {"type": "long", "logicalType": "timestamp-nanos"}],
        micros={"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"},
        days={"type": "array", "items": {"type": "int", "connect.name": "io.debezium.time.Date"}},
    )
    record = {
        "id": {"scale": 0, "value": b"\x07"},
        "price": {"scale": 2, "value": (-1250).to_bytes(2, signed=True)},
        "nanos": 1_500_000_000,
        "micros": 2_500_000,
        "days": [1],
    }
    events = read_avro(registry, schema, record)
    assert events.ids == [7]
    assert events.features == [{"price": -12.5, "nanos": 1.5, "micros": 2.5, "days": [86_400]}]


def test_json_schema_is_not_validated_but_its_logical_types_are_read(registry):
    cost = {"title": "org.apache.kafka.connect.data.Decimal", "connect.parameters": {"scale": "2"}}
    properties = {
        "price": {"type": "number", "multipleOf": 0.01},
        "cost": {"oneOf": [{"type": "null"}, cost]},
    }
    header = registry.add({"type": "object", "properties": properties}, "JSON")
    events = decoder(registry).events([header + b'{"price": 19.99, "cost": "BOI="}'])
    assert events.features == [{"price": 19.99, "cost": 12.5}]


def test_a_debezium_row_in_avro_takes_its_id_from_its_key(registry):
    key = avro_record("Key", order_no="long")
    row = avro_record("Value", order_no="long", amount="double")
    change = avro_record("Envelope", before=["null", row], after=["null", "Value"], op="string")
    record = {"before": None, "after": {"order_no": 5, "amount": 1.5}, "op": "c"}
    events = decoder(registry).events(
        [registry.add(change) + avro_bytes(change, record)],
        [registry.add(key) + avro_bytes(key, {"order_no": 5})],
    )
    assert (events.ids, events.features) == ([5], [{"amount": 1.5}])


def test_an_id_and_its_references_are_looked_up_in_the_topics_context(registry):
    reference = {"name": "Features", "subject": "features", "version": 1}
    referring = avro_record("Event", id="string", features="Features", label=["null", "string"])
    registry.add(avro_record("Other", a="int"), subject="other-value", id_=1)
    registry.add(avro_record("Features", b="int"), subject="features", id_=2)
    registry.add(FEATURES, subject=":.eu:features", id_=2)
    header = registry.add(referring, subject=":.eu:orders-value", references=[reference], id_=1)
    reader = Decoder(MessageSettings(), RegistrySettings(url=registry.url), "orders")
    assert reader.events([header + avro_bytes(EVENT, RECORD)]).features == [RECORD["features"]]


def test_a_missing_reference_is_a_rejection_and_no_outage(registry):
    reference = {"name": "Features", "subject": "gone", "version": 1}
    header = registry.add(avro_record("Event", features="Features"), references=[reference])
    events = decoder(registry).events([header + b"data"] * 3)
    assert reasons(events) == ["unknown_schema"] * 3
    assert "'gone'" in events.rejected[0].detail
    assert registry.requests.count("/subjects/gone/versions/1") == 1


@pytest.mark.parametrize("status", [500, 503, 429, 403, 404])
@pytest.mark.parametrize("failing", ["/schemas", "/subjects"])
def test_an_outage_rejects_nothing_and_passes(registry, status, failing):
    registry.add(FEATURES, subject="features")
    referring = avro_record("Event", id="string", features="Features", label=["null", "string"])
    reference = {"name": "Features", "subject": "features", "version": 1}
    value = registry.add(referring, references=[reference]) + avro_bytes(EVENT, RECORD)
    reader = decoder(registry)
    registry.status[failing] = status
    with pytest.raises(RegistryUnavailable, match=str(status)):
        reader.events([value])
    registry.status.clear()
    assert reader.events([value]).features == [RECORD["features"]]


def test_a_stopped_registry_is_an_outage():
    with running_registry() as registry:
        reader = decoder(registry)
    with pytest.raises(RegistryUnavailable, match="cannot reach"):
        reader.events([b"\0\0\0\0\1data"])


def test_the_password_is_sent_and_never_shown(registry, tmp_path):
    registry.login = "ann:right-secret"
    value = registry.add(EVENT) + avro_bytes(EVENT, RECORD)
    with pytest.raises(RegistryUnavailable, match="password") as refused:
        decoder(registry, username="ann", password="wrong-secret").events([value])
    with pytest.raises(ValidationError, match="not in the URL") as invalid:
        RegistrySettings(url="http://ann:url-secret@127.0.0.1:1")
    shown = [refused.value, invalid.value, RegistrySettings(username="a", password="my-secret")]
    assert not any("-secret" in f"{thing} {thing!r}" for thing in shown)
    (tmp_path / "password").write_text("right-secret\n")
    reader = decoder(registry, username="ann", password_file=tmp_path / "password")
    assert reader.events([value]).ids == ["e1"]


def test_a_framed_message_without_a_registry_names_the_setting():
    events = Decoder(MessageSettings(), RegistrySettings()).events([b"\0\0\0\0\1data"])
    assert "registry.url" in events.rejected[0].detail


def test_damaged_avro_is_read_or_rejected(registry):
    header, body = registry.add(EVENT), avro_bytes(EVENT, RECORD)
    rng = random.Random(0)
    values = [
        header + bytes(rng.randrange(256) if rng.random() < 0.15 else byte for byte in body)
        for _ in range(2_000)
    ]
    events = decoder(registry).events(values)
    assert sorted([*events.positions, *events.rejected]) == list(range(2_000))
    assert events.positions and events.rejected


def test_endless_nesting_under_a_recursive_schema_is_rejected(registry):
    header = registry.add(avro_record("Link", next=["null", "Link"]))
    events = decoder(registry).events([header + b"\2" * n + b"\0" for n in (1, 900_000)])
    assert events.features == [{"next.next": None}]
    assert list(events.rejected) == [1]
