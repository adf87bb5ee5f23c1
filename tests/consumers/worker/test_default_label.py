"""Silence is a label."""

import time

import numpy as np
import pytest

import streambayes as sb
from consumers.errors import UserError
from consumers.settings import load_settings
from consumers.worker.join import clock
from tests.consumers.worker.joins import LoneJoin
from tests.consumers.worker.stage import assert_same_statistics, learn, unlabelled, wait_for

DAY = 86_400_000
LOSS = {"fraud": {"ok": "amount"}, "ok": {"fraud": 5}}


def payments(count, rate=0.02):
    random = np.random.default_rng(1)
    is_fraud = random.random(count) < rate
    amounts = (50 + 10 * random.normal(size=count) + 20 * is_fraud).round(2).tolist()
    return [
        {"id": n, "features": {"amount": amount}, "label": "fraud" if is_fraud[n] else "ok"}
        for n, amount in enumerate(amounts)
    ]


def chargebacks(events):
    return [{"id": each["id"], "label": "fraud"} for each in events if each["label"] == "fraud"]


@pytest.fixture
def wall(monkeypatch):
    """Milliseconds that the join's clock has been put forward by."""
    ahead = [0]
    monkeypatch.setattr(clock, "wall_time", lambda: int(time.time() * 1000) + ahead[0])
    monkeypatch.setattr("consumers.worker.join.join.wall_time", clock.wall_time)
    return ahead


def test_each_event_is_learned_once_and_in_order_through_restarts(wall):
    join = LoneJoin(expire_seconds=100, default_label="ok")
    join.labels([3], [0])
    for n in range(300):
        join.events([n], [n * 1000])
        if n % 10 == 5:
            join.labels([n - 5, n - 5], [n * 1000] * 2)
        if n % 7 == 0:
            join.restart()
    join.labels([180], [300_000], "ok")
    wall[0] = 200_000
    join.restart()
    join.pass_time()
    join.labels([299], [500_000])
    expected = [(n, "fraud" if n % 10 == 0 or n == 3 else "ok", 1) for n in range(300)]
    assert join.learned == expected
    assert join.drops["duplicate_label"] >= 30
    assert join.drops["late_label"] == 1


def test_time_runs_on_when_a_replay_pauses_but_does_not_leap(wall):
    join = LoneJoin(expire_seconds=3600, default_label="ok")
    join.events(range(100), [DAY] * 100)
    wall[0] = 3_000_000
    join.pass_time()
    assert join.learned == []
    wall[0] = 3_601_000
    join.pass_time()
    assert len(join.learned) == 100


def test_a_held_label_is_learned_after_the_setting_is_removed():
    join = LoneJoin(expire_seconds=1, default_label="ok")
    join.events([1, 2], [0, 0])
    join.labels([1], [0])
    join.settings.join.default_label = None
    join.restart()
    join.events(range(10, 50), [5000] * 40)
    assert (join.learned, join.drops) == ([(1, "fraud", 1)], {"expired": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[join]\ndefault_label = ""', "join.default_label: the label is ''"),
        ('[join]\ndefault_label = "fine"\n[model]\nclasses = ["ok"]', "not one of model.classes"),
    ],
)
def test_a_default_that_could_not_be_learned_is_refused(tmp_path, text, message):
    path = tmp_path / "settings.toml"
    path.write_text(f'[kafka]\nbootstrap_servers = "unused"\n{text}')
    with pytest.raises(UserError, match=message):
        load_settings(path)


def test_a_backlog_gives_true_probabilities_and_no_flood(make_stage, client_name):
    join = {"expire_seconds": 1000, "default_label": "ok"}
    stage = make_stage(client_name, 3, 2, model={"kind": "gaussian", "loss": LOSS}, join=join)
    events = payments(10_000)
    start = int(time.time() * 1000) - 30 * DAY
    for event in events:
        stamp = start + event["id"] * 1000
        stage.send("events", unlabelled([event]), flush=False, timestamp=stamp)
        stage.send("labels", chargebacks([event]), flush=False, timestamp=stamp + 100_000)
    stage.producer.flush()
    figures = stage.drain()

    predictions = sorted(stage.predictions(), key=lambda each: each["id"])
    assert all(each["prediction"] is None for each in predictions[:1000])
    risks = [each["probabilities"]["fraud"] for each in predictions[2000:]]
    assert np.mean(risks) == pytest.approx(len(chargebacks(events)) / 10_000, rel=0.25)
    assert sum(each["decision"] == "fraud" for each in predictions[:2000]) < 100

    totals = figures.group()
    assert 8900 < totals.labels == 10_000 - figures.pending < 9100
    expected = sb.GaussianBayes()
    learn(expected, events[: totals.labels])
    assert_same_statistics(stage.export(), expected)

    def cost(event, prediction):
        if prediction["decision"] == event["label"]:
            return 0
        return event["features"]["amount"] if event["label"] == "fraud" else 5

    pairs = zip(events[: totals.labels], predictions, strict=False)
    costs = [cost(*pair) for pair in pairs if pair[1]["prediction"] is not None]
    assert totals.tally.summary()["cost"] == pytest.approx(np.mean(costs))


def test_two_workers_learn_a_live_stream_once_when_it_goes_idle(make_stage):
    join = {"expire_seconds": 8, "default_label": "ok"}
    stage = make_stage("confluent", 4, 2, model={"kind": "gaussian"}, join=join)
    events = payments(1000, rate=0.1)
    with stage.running() as figures:
        with stage.running(kafka={"client": "kafka-python"}):
            stage.send("labels", chargebacks(events[:900]))
            stage.send("events", unlabelled(events[:900]))
            inline = [e if e["label"] == "fraud" else e | {"label": None} for e in events[900:]]
            stage.send("events", inline)
            wait_for(lambda: figures.group().events == 1000)
        wait_for(lambda: figures.group().labels == 1000)
        stage.send("labels", [{"id": 0, "label": "fraud"}])
    expected = sb.GaussianBayes()
    learn(expected, events)
    stage.drain()
    assert_same_statistics(stage.export(), expected)


def test_inline_positives_wait_with_the_rest_and_need_no_id(make_stage):
    join = {"expire_seconds": 1000, "default_label": "ok"}
    stage = make_stage(model={"kind": "gaussian"}, join=join)
    events = payments(500, rate=0.1)
    start = int(time.time() * 1000) - DAY
    sent = [{"amount": e["features"]["amount"], "label": e["label"]} for e in events]
    sent = [each if each["label"] == "fraud" else {"amount": each["amount"]} for each in sent]
    stage.send("events", sent, timestamp=start)
    assert stage.drain().group().labels == 0
    stage.send("events", [{"amount": 1}] * 40)
    stage.drain()
    expected = sb.GaussianBayes()
    learn(expected, events)
    assert_same_statistics(stage.export(), expected)


def test_the_model_and_the_scores_get_the_weights_of_a_sample(make_stage):
    join = {"expire_seconds": 10_000, "default_label": "ok", "max_pending": 1000}
    stage = make_stage("confluent", 1, 1, model={"kind": "gaussian"}, join=join)
    events = payments(5000)
    start = int(time.time() * 1000) - DAY
    for event in events:
        stamp = start + event["id"] * 1000
        stage.send("events", unlabelled([event]), flush=False, timestamp=stamp)
        stage.send("labels", chargebacks([event]), flush=False, timestamp=stamp + 50_000)
    stage.producer.flush()
    assert stage.drain().group().dropped == {"evicted": 4000}
    stage.send("events", [{"id": f"later{n}", "amount": 1} for n in range(40)])
    stage.drain(join={"max_pending": 2000})
    frauds = len(chargebacks(events))
    assert stage.export().class_counts == {"ok": 5000 - frauds, "fraud": frauds}
