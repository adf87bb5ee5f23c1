"""A model for each key, on Apache Kafka."""

import json
import time

import httpx
import pytest

import streambayes as sb
from consumers.errors import UserError
from consumers.web import serve
from consumers.worker.history import operations
from tests.consumers.worker.stage import (
    assert_same_statistics,
    examples,
    labels_of,
    learn,
    unlabelled,
    wait_for,
    wait_until_shared,
)

PER_SHOP = {"kind": "naive", "per": "shop"}
SHOPS = [f"shop{n}" for n in range(8)]


def shop_events(count, seed=0, first=0):
    """Every other shop has classes of its own."""
    events = examples(count, seed, first=first)
    for number, event in enumerate(events):
        event["features"]["shop"] = shop = SHOPS[number % len(SHOPS)]
        event["label"] += f"-{shop}" * (number % 2)
    return events


def of_shop(events, shop):
    return [event for event in events if event["features"]["shop"] == shop]


def assert_learned(model, events):
    assert sorted(model.models) == sorted({event["features"]["shop"] for event in events})
    for shop, found in model.models.items():
        learn(expected := sb.NaiveBayes(), of_shop(events, shop))
        assert_same_statistics(found, expected)


@pytest.mark.parametrize(("client", "kind"), [("confluent", "adaptive"), ("kafka-python", "naive")])
def test_each_keys_answers_are_exactly_the_librarys_as_workers_come_and_go(
    make_stage, client, kind
):
    loss = {"bad": {"ok": 5}}
    stage = make_stage(client, 3, model={"kind": kind, "per": "shop", "loss": loss})
    events = shop_events(800)

    def send(part):
        for event in part:
            stage.send("events", [event], flush=False, key=event["features"]["shop"])
        stage.producer.flush()

    with stage.running() as first:
        send(events[:200])
        with stage.running() as second:
            send(events[200:400])
            wait_for(lambda: second.process.events)
        send(events[400:600])
        wait_for(lambda: first.group().events == 600)
    send(events[600:])
    stage.drain()

    predictions = {prediction["id"]: prediction for prediction in stage.predictions()}
    assert len(predictions) == len(stage.predictions()) == 800
    for shop in SHOPS:
        model = sb.MinimumRisk(sb.MODELS[kind](), loss)
        for event in of_shop(events, shop):
            found = predictions[event["id"]]
            assert found["probabilities"] == model.predict_proba_one(event["features"])
            assert found["decision"] == model.predict_one(event["features"])
            model.learn_one(event["features"], event["label"])


def test_events_keyed_otherwise_late_labels_and_post_predict(make_stage, client_name):
    stage, events = make_stage(client_name, 4, 3, model=PER_SHOP), shop_events(400)
    learn(expected := sb.PerKey(sb.NaiveBayes(), "shop"), events)
    asked = [event["features"] for event in events[:8]] + [{"shop": "new", "x0": 1}]
    with stage.running() as first, stage.running() as second:
        wait_until_shared(first, second)
        stage.send("events", [*events[:100], *unlabelled(events[100:]), {"id": "x", "x0": 1}])
        stage.send("labels", labels_of(events[100:]))
        wait_for(lambda: first.group().labels == 400)
        assert first.process.labels and second.process.labels

        monitor, served = stage.monitor(first), stage.worker(first).served
        with serve(stage.settings(), monitor, served) as address:

            def post(body):
                return httpx.post(f"{address}predict?explain=1", json=body, trust_env=False)

            wanted = [pytest.approx(expected.predict_proba_one(row)) for row in asked]
            wait_for(lambda: [reply["probabilities"] for reply in post(asked).json()] == wanted)
            assert post(asked[1]).json()["explanation"].keys() == {"ok-shop1", "bad-shop1"}
            assert post({"x0": 1}).status_code == 422
    assert_learned(stage.export(), events)
    (letter,) = stage.read("dead_letters")
    assert b"no 'shop'" in dict(letter.headers())["detail"]


def test_rollback_promotion_and_a_deployed_template(make_stage):
    stage = make_stage(partitions=2, model=PER_SHOP, challengers=[{"kind": "gaussian"}])
    events = shop_events(240)
    stage.send("events", events[:80])
    with stage.running() as figures:
        wait_for(lambda: figures.process.labels == 80)
        stage.operate(operations.take_checkpoint)
        stage.send("events", events[80:160])
        wait_for(lambda: figures.process.labels == 160)
        stage.operate(operations.rollback, "1")
        wait_for(lambda: stage.current(figures).version == 3)
        stage.send("events", events[160:])
        wait_for(lambda: figures.process.labels == 240)
    assert_learned(stage.export(), events[:80] + events[160:])

    stage.operate(operations.promote, "gaussian")
    stage.operate(operations.change_arguments, {"half_life": 99})
    stage.drain()
    one = stage.operate(operations.exported, None, "shop3")
    assert (one.kind, one.half_life, sum(one.class_counts.values())) == ("gaussian", 99, 30)

    learn(template := sb.NaiveBayes(), examples(10))
    stage.operate(operations.deploy, template, "template")
    stage.send("events", events[:1])
    stage.drain()
    *_, again = (prediction for prediction in stage.predictions() if prediction["id"] == "e0")
    assert again["probabilities"] == template.predict_proba_one(events[0]["features"])
    assert sum(stage.export().models["shop0"].class_counts.values()) == 11


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
def test_a_forgotten_key_is_in_no_model_checkpoint_or_late_label(make_stage, running):
    stage, events = make_stage("confluent", 2, 1, model=PER_SHOP), shop_events(160)
    stage.send("events", [*events[:80], *unlabelled(events[80:])])
    stage.drain()
    stage.operate(operations.take_checkpoint)
    if running:
        with stage.running() as figures:
            stage.operate(operations.forget, "shop1")
            wait_for(lambda: stage.current(figures).version == 2)
    else:
        stage.operate(operations.forget, "shop1")
    stage.send("labels", labels_of(events[80:]))
    assert stage.drain().process.dropped == {"forgotten": 10}

    others = [event for event in events if event["features"]["shop"] != "shop1"]
    assert_learned(stage.export(), others)
    assert_learned(stage.export("1"), others[:70])
    for role in ("models", "state", "checkpoints"):
        latest = {m.key(): m.value() for m in stage.read(f"{stage.name}-{role}")}
        models = [value for key, value in latest.items() if value and b"/progress/" not in key]
        assert not any(b"shop1" in value for value in models)

    stage.send("events", of_shop(events, "shop1")[:3])
    stage.drain()
    stage.drain()
    assert sum(stage.export().models["shop1"].class_counts.values()) == 3


def test_past_the_limit_a_new_key_is_answered_and_not_learned(make_stage):
    stage, events = make_stage(model=PER_SHOP | {"max_keys": 5}), shop_events(80)
    for part in (events[:40], events[40:]):
        stage.send("events", part)
        totals = stage.drain().group()
    assert (totals.events, totals.dropped) == (80, {"refused_label": 30})
    assert_learned(stage.export(), [e for e in events if e["features"]["shop"] in SHOPS[:5]])


def test_a_label_does_not_expire_while_its_event_is_on_the_way_to_its_key(make_stage):
    stage = make_stage("confluent", 2, 1, model=PER_SHOP, join={"expire_seconds": 60})
    events, now = shop_events(400), int(time.time() * 1000)
    for hour in range(10):
        part, stamp = events[40 * hour : 40 * hour + 40], now - (10 - hour) * 3_600_000
        stage.send("events", unlabelled(part), timestamp=stamp)
        stage.send("labels", labels_of(part[1:]), timestamp=stamp + 1000)
    with stage.running() as figures:
        wait_for(
            lambda: figures.process.labels == 390 and figures.process.dropped.get("expired") == 9
        )
    assert figures.process.dropped == {"expired": 9}


def test_models_beyond_the_memory_are_packed_and_lose_nothing(make_stage):
    stage = make_stage(model=PER_SHOP, worker={"max_unpacked_megabytes": 0.01})
    events = shop_events(160)
    with stage.running() as figures:
        for end in (80, 160):
            stage.send("events", events[end - 80 : end])
            wait_for(lambda end=end: figures.process.labels == end)
            wait_for(lambda: 0 < len(stage.served(figures).models) < len(SHOPS) / 2)
        found = [stage.current(figures).model_for({"shop": shop}) for shop in SHOPS]
        assert [sum(model.class_counts.values()) for model in found] == [20] * len(SHOPS)
    assert_learned(stage.export(), events)


def test_an_event_too_large_to_forward_is_a_dead_letter(make_stage):
    stage = make_stage(model=PER_SHOP, kafka={"max_record_bytes": 16_384})
    large = {"id": "large", "shop": "a", "text": "x" * 15_000}
    stage.send("events", [*shop_events(300), large])
    assert stage.drain().process.events == 300
    (letter,) = stage.read("dead_letters")
    assert json.loads(letter.value()[:13] + b"}") == {"id": "large"}


@pytest.mark.parametrize(("first", "then"), [(None, "shop"), ("shop", None), ("shop", "city")])
def test_per_cannot_change_within_a_group(make_stage, first, then):
    stage = make_stage(model={"kind": "naive", "per": first})
    stage.drain()
    with pytest.raises(UserError, match="has run with"):
        stage.drain(model={"per": then})
