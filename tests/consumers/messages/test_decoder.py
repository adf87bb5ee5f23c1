import json
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from consumers.messages import Decoder, MessageSettings, passed_headers


def decode(*records, **settings):
    values = [r if isinstance(r, bytes) else json.dumps(r).encode() for r in records]
    return Decoder(MessageSettings(**settings)).events(values)


def test_enveloped_and_flat_events_keep_their_order_around_a_bad_one():
    events = decode(
        {"id": "e1", "features": {"amount": 12.5, "country": "DE"}, "label": "ok", "other": [1]},
        b"{",
        {"id": 2, "amount": 3, "card": {"kind": "debit", "holder": {"new": True}}},
        {"amount": None, "label": False},
    )
    assert events.positions == [0, 2, 3]
    assert events.ids == ["e1", 2, None]
    assert events.labels == ["ok", None, False]
    assert events.features == [
        {"amount": 12.5, "country": "DE"},
        {"amount": 3, "card.kind": "debit", "card.holder.new": True},
        {"amount": None},
    ]
    assert list(events.rejected) == [1]


@pytest.mark.parametrize("label", ["1", 1, 1.5, True])
def test_labels_keep_their_type(label):
    events = decode({"features": {"a": 1}, "label": label}, {"a": {"b": 1}, "label": label})
    assert [(type(found), found) for found in events.labels] == [(type(label), label)] * 2


def test_field_names_are_settings_and_may_be_nested():
    record = {"key": "k", "after": {"row": {"a": 1, "class": "x", "tags": []}}}
    events = decode(
        record,
        id_field="key",
        features_field="after.row",
        label_field="after.row.class",
        ignore=["tags"],
    )
    assert (events.ids, events.features, events.labels) == (["k"], [{"a": 1}], ["x"])
    assert decode({"id": 1, "y": "x"}, label_field="y", id_field="key").features == [{"id": 1}]


def test_numbers_that_are_not_finite_are_missing_and_huge_integers_stay_exact():
    events = decode(b'{"a": NaN, "b": -Infinity, "c": 1e999, "d": 100000000000000000001}')
    assert events.features == [{"a": None, "b": None, "c": None, "d": "100000000000000000001"}]


def test_values_reach_the_model_as_written():
    row = {"tags": ["a", "b"], "vector": [0.5, 1, None], "price": " $12.50", "gap": "NA"}
    row["items"] = [{"sku": "x"}]
    assert decode(row, {"features": row}).features == [row, row]


@pytest.mark.parametrize("ignore", [[], ["card"]])
def test_copied_features_are_set_aside_even_if_ignored(ignore):
    flat = {"card": "c1", "amount": 5, "other": 1}
    events = decode(flat, b"{", {"features": {"other": 1}}, copy=["card", "amount"], ignore=ignore)
    assert events.copied == [{"card": "c1", "amount": 5}, {}]
    assert ("card" in events.features[0]) == (not ignore)
    nested = decode({"card": {"id": 1, "kind": "debit"}, "a": 1}, copy=["card.id"], ignore=ignore)
    assert nested.copied == [{"card.id": 1}]


def test_only_tracing_and_named_headers_are_passed_on():
    kept = [("traceparent", b"00-1"), ("X-B3-TraceId", b"2"), ("tenant", b"a"), ("tenant", b"b")]
    others = [("Authorization", b"secret"), ("content-type", b"avro"), ("tracestate", None)]
    settings = MessageSettings(headers=["Tenant"])
    assert passed_headers([others + kept, None, others], settings) == [kept, None, []]
    assert passed_headers([None, None], settings) is None


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b"", "bad_json"),
        (b'{"a": "\xff"}', "bad_json"),
        (b'{"a": "\\ud800"}', "bad_json"),
        (b'{"a": 1} more', "bad_json"),
        ([1], "bad_shape"),
        (None, "bad_shape"),
        ({"id": 1, "label": "x"}, "bad_shape"),
        ({"features": [1]}, "bad_shape"),
        ({"features": None}, "bad_shape"),
        ({"a.b": 1, "a": {"b": 2}}, "bad_shape"),
        ({"a": [[[[[[[[[1]]]]]]]]]}, "too_deep"),
        ({"a": 1, "id": 1.5}, "bad_id"),
        ({"a": 1, "id": True}, "bad_id"),
        ({"a": 1, "id": "x" * 1_001}, "bad_id"),
        ({"a": 1, "label": {"x": 1}}, "bad_label"),
        ({"a": 1, "label": ""}, "bad_label"),
        ({"a": 1, "label": "x" * 1_001}, "bad_label"),
        ({"a": 1, "label": math.nan}, "bad_label"),
        ({"a": 1, "label": 2**64}, "bad_label"),
        pytest.param(b'{"a":' * 100_000, "too_deep", id="deep"),
        ({"k" * 2_000: {"a": 1}}, "too_deep"),
    ],
)
def test_rejections(record, reason):
    assert decode(record).rejected[0].reason == reason


@pytest.mark.parametrize("wrap", [lambda f: f, lambda f: {"features": f}], ids=["flat", "envelope"])
def test_each_limit_holds_exactly(wrap):
    record = wrap({"a": 1, "b": 2})
    nested = wrap({"a": {"b": 1}})
    size = len(json.dumps(record))
    for event, key, limit, reason in [
        (record, "max_bytes", size, "too_large"),
        (record, "max_attributes", 2, "too_many_attributes"),
        (nested, "max_depth", 2, "too_deep"),
    ]:
        assert decode(event, **{key: limit}).positions == [0]
        rejection = decode(event, **{key: limit - 1}).rejected[0]
        assert rejection.reason == reason
        assert f"messages.{key}" in rejection.detail


def test_a_label_message_needs_both_parts():
    values = [b'{"id": 1, "label": "x"}', b'{"id": 1}', b'{"label": "x"}', b"?"]
    labels = Decoder(MessageSettings()).labels(values)
    assert (labels.ids, labels.labels, labels.positions) == ([1], ["x"], [0])
    assert [r.reason for r in labels.rejected.values()] == ["bad_label", "bad_id", "bad_json"]


@pytest.mark.parametrize("settings", [{"lable_field": "y"}, {"label_field": "id"}])
def test_bad_settings(settings):
    with pytest.raises(ValidationError):
        MessageSettings(**settings)


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
keys = st.sampled_from(["id", "label", "features", "a", "b", "a.b", "__op", "payload", "schema"])
values = scalars | st.lists(scalars, max_size=2) | st.sampled_from(["c", "u"])
objects = st.dictionaries(keys, values | st.dictionaries(keys, values))


@given(st.lists(objects, min_size=10))
def test_the_quick_readers_agree_with_the_full_rules(records):
    assert repr(decode(*records)) == repr(decode(*records, ignore=["never sent"]))


def test_damaged_messages_are_read_or_rejected():
    rng = random.Random(0)
    seeds = [
        b'{"id": "e1", "features": {"a": 1.5e3, "b": "x\\u00e9", "c": null}, "label": 1}',
        b'{"id": 7, "a": {"b": {"c": true}}, "label": "ok"}',
    ]
    pieces = [b"{", b"}", b"[", b'"', b"\\", b",", b"9" * 5_000, b"e", b"\0", b"\xff", b"NaN", b""]
    values = []
    for _ in range(20_000):
        value = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(value) + 1)
            value[at : at + rng.randrange(4)] = rng.choice([*pieces, rng.randbytes(1)])
        values.append(bytes(value))
    decoder = Decoder(MessageSettings())
    events = decoder.events(values)
    for batch in (events, decoder.labels(values)):
        assert sorted([*batch.positions, *batch.rejected]) == list(range(len(values)))
        assert batch.positions and batch.rejected
    json.dumps([events.ids, events.features, events.labels], allow_nan=False)
