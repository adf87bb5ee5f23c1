import base64
import json
import random
from itertools import pairwise

import pytest

from consumers.messages import Decoder, MessageSettings
from tests.consumers.messages.wrappers import change, cloud_event, connect

ROW = {"id": 7, "amount": 12.5, "card": {"country": "DE"}, "label": "ok"}
FEATURES = {"amount": 12.5, "card.country": "DE"}


def encoded(*records):
    return [json.dumps(record, separators=",:").encode() for record in records]


def decode(*records, keys=(), **settings):
    return Decoder(MessageSettings(**settings)).events(encoded(*records), keys)


def in_base64(row):
    event = cloud_event(None, data_base64=base64.b64encode(*encoded(row)).decode())
    del event["data"]
    return event


WRAPPERS = {
    "debezium": lambda row: change("c", after=row),
    "snapshot": lambda row: change("r", after=row),
    "mongodb": lambda row: change("c", after=json.dumps(row)),
    "flattened": lambda row: row | {"__op": "c", "__deleted": "false", "__table": "orders"},
    "connect": connect,
    "connect without a schema": lambda row: {"schema": None, "payload": row},
    "connect with text": lambda row: connect(json.dumps(row)),
    "debezium in connect": lambda row: connect(change("c", after=row)),
    "debezium in a bare payload": lambda row: {"payload": change("c", after=row)},
    "cloud event": cloud_event,
    "cloud event with text": lambda row: cloud_event(json.dumps(row)),
    "cloud event in base64": in_base64,
    "all three": lambda row: cloud_event(connect({"before": None, "after": row}), iodebeziumop="c"),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapped_row_reads_as_the_bare_one(wrap):
    own = {"id": 7, "features": FEATURES, "label": "ok"}
    events = decode(wrap(ROW), wrap(own))
    assert (events.ids, events.labels, events.features) == ([7, 7], ["ok"] * 2, [FEATURES] * 2)
    labels = Decoder(MessageSettings()).labels(encoded(wrap({"id": 7, "label": "ok"})))
    assert (labels.ids, labels.labels) == ([7], ["ok"])
    renamed = decode(wrap(ROW), label_field="card.country", ignore=["label"])
    assert (renamed.labels, renamed.features) == (["DE"], [{"amount": 12.5}])


def test_mongodbs_extended_json_gives_plain_values():
    row = {
        "_id": {"$oid": "65f0"},
        "card": {"limit": {"$numberDecimal": "12.50"}},
        "at": {"$date": 1500},
        "born": {"$date": {"$numberLong": "-2000"}},
        "seen": {"$date": "1970-01-01T00:01:00Z"},
        "label": {"$numberLong": "1"},
    }
    rows = [row, row | {"at": {"$numberLong": "soon"}}]
    events = decode(*(change("c", after=json.dumps(each)) for each in rows), id_field="_id")
    assert (events.ids, events.labels) == (["65f0"], [1])
    assert events.features == [{"card.limit": 12.5, "at": 1.5, "born": -2, "seen": 60}]
    assert list(events.rejected) == [1]


def life_of_a_row(whole_before=True):
    states = [{"id": 1, "amount": a, "label": y} for a, y in enumerate([None, None, "bad", "bad"])]
    updates = [change("u", old if whole_before else None, new) for old, new in pairwise(states)]
    return [change("c", after=states[0]), *updates, change("d", states[-1]), change("t")]


def test_a_row_is_an_event_when_created_and_a_label_when_it_first_has_one():
    events = decode(*life_of_a_row(), {"schema": None, "payload": None})
    assert (events.positions, events.labels, events.features) == ([0], [None], [{"amount": 0}])
    assert (events.late.positions, events.late.ids, events.late.labels) == ([2], [1], ["bad"])
    assert events.rejected == {}
    assert events.await_labels
    assert not decode(connect(ROW)).await_labels


def test_without_the_old_row_every_labelled_update_goes_to_the_join():
    assert decode(*life_of_a_row(whole_before=False)).late.positions == [2, 3]


def test_a_table_of_labels_gives_each_once():
    labels = Decoder(MessageSettings()).labels(encoded(*life_of_a_row()))
    assert (labels.positions, labels.labels, labels.rejected) == ([2], ["bad"], {})


def test_a_question_may_be_any_change_that_has_a_row():
    events = Decoder(MessageSettings()).events(encoded(*life_of_a_row()), every_row=True)
    assert events.positions == [0, 1, 2, 3]
    assert list(events.rejected) == [4, 5]


@pytest.mark.parametrize(
    ("key", "id_", "features"),
    [
        (b'{"order_no": 5}', 5, {"shop": "a"}),
        (*encoded(connect({"order_no": 5})), 5, {"shop": "a"}),
        (b'{"shop": "a", "order_no": 5}', "a/5", {"shop": "a", "order_no": 5}),
        (b"5", "5", {"shop": "a", "order_no": 5}),
        (None, None, {"shop": "a", "order_no": 5}),
    ],
)
def test_a_table_with_no_id_column_is_joined_by_its_key(key, id_, features):
    events = decode(change("c", after={"shop": "a", "order_no": 5}), keys=[key])
    assert (events.ids, events.features) == ([id_], [features])


def test_a_cloud_events_own_id_serves_where_its_data_has_none():
    assert decode(cloud_event({"a": 1})).ids == ["ce-1"]
    assert decode(cloud_event({"a": 1}, subject="s"), id_field="subject").ids == ["s"]
    binary = [("ce_specversion", b"1.0"), ("ce_id", b"ce-2")]
    values = encoded({"a": 1}, {"a": {"b": 1}}, {"a": 1, "id": 3})
    assert Decoder(MessageSettings()).events(values, (), [binary] * 3).ids == ["ce-2", "ce-2", 3]


@pytest.mark.parametrize(
    ("name", "sent", "read"),
    [
        ("org.apache.kafka.connect.data.Decimal", "BOI=", 12.5),
        ("org.apache.kafka.connect.data.Decimal", "+x4=", -12.5),
        ("org.apache.kafka.connect.data.Decimal", 12.5, 12.5),
        ("org.apache.kafka.connect.data.Decimal", None, None),
        ("io.debezium.data.VariableScaleDecimal", {"scale": 1, "value": "BOI="}, 125),
        ("org.apache.kafka.connect.data.Date", 2, 172_800),
        ("org.apache.kafka.connect.data.Timestamp", 1500, 1.5),
        ("io.debezium.time.MicroTimestamp", 1_500_000, 1.5),
        ("io.debezium.time.NanoTime", 1_500_000_000, 1.5),
        ("io.debezium.time.ZonedTimestamp", "1970-01-01T01:01:00.5+01:00", 60.5),
        ("io.debezium.time.ZonedTimestamp", "infinity", None),
        ("io.debezium.time.ZonedTime", "00:01:00Z", 60),
        ("io.debezium.data.Enum", "red", "red"),
    ],
)
def test_logical_types(name, sent, read):
    schema = {"type": "bytes", "name": name, "parameters": {"scale": "2"}}
    record = connect(change("c", after={"a": sent}), a=schema)
    reordered = dict(reversed(record.items()))  # whose schema is not taken from the cache
    assert decode(record, reordered).features == [{"a": read}] * 2


def test_settings_that_reach_into_an_envelope_keep_it_closed():
    update = connect(change("u", {"a": 1, "y": "x"}, {"a": 2, "y": "x"}))
    events = decode(update, features_field="payload.after", label_field="payload.after.y")
    assert (events.features, events.labels) == ([{"a": 2}], ["x"])
    assert decode(update, features_field="before").features == [{"a": 1, "y": "x"}]
    assert decode(cloud_event({"a": 1}), unwrap=False).features[0]["data.a"] == 1


@pytest.mark.parametrize(
    "row",
    [
        {"op": "c", "before": 1, "after": 2},
        {"op": "d", "source": {"kind": "web"}},
        {"op": ["c"], "after": {"a": 1}},
        {"schema": "public", "payload": 512},
        {"data": {"a": 1}, "source": "web"},
    ],
)
def test_features_that_share_a_name_with_an_envelope_stay_features(row):
    assert decode(row).features == decode(row, unwrap=False).features != []


def test_damaged_envelopes_are_read_skipped_or_rejected():
    rng = random.Random(0)
    price = {"name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    junk = [None, 1, -1e300, 10**400, "", "x", "{", [], [1], {}, {"a": {}}, True]

    def damaged(value):
        if rng.random() < 0.04:
            return rng.choice(junk)
        if isinstance(value, dict):
            return {name: damaged(item) for name, item in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    rows = [wrap({"amount": "BOI=", "label": 1}) for wrap in WRAPPERS.values()]
    rows.append(connect(change("u", after={"id": "BOI=", "label": "BOI="}), id=price, label=price))
    values = encoded(*map(damaged, rows * 300))
    keys = encoded(*map(damaged, [connect({"amount": "BOI="}, amount=price)] * len(values)))
    decoder = Decoder(MessageSettings(copy=["amount"]))
    events = decoder.events(values, keys)
    assert len(events.ids) == len(events.features) == len(events.copied) > 0
    assert events.rejected.keys().isdisjoint(events.positions + events.late.positions)
    assert decoder.labels(values, keys).rejected
    json.dumps([events.ids, events.features, events.labels, events.copied], allow_nan=False)
