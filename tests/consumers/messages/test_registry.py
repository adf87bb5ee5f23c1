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


@pytest.fixture
def registry():
    with running_registry() as registry:
        yield registry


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
    strict = registry.add({"type": "object", "required": ["id"]}, "JSON")
    protobuf = registry.add("syntax = 'proto3';", "PROTOBUF")
    unknown = b"\0\0\0\1\0data"
    values = [avro[:-3], b"\0", strict + b'{"a": 1}', protobuf + b"x", unknown, unknown]
    assert reasons(decoder(registry).events(values)) == ["bad_payload"] * 3 + ["unknown_schema"] * 3
    assert registry.requests.count("/schemas/ids/256") == 1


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
