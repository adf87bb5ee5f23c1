"""A failure at each step of the commit, and a short seeded run through real faults."""

from collections import Counter
from importlib import import_module

import pytest

import streambayes as sb
from consumers.kafka import ADAPTERS
from consumers.kafka.errors import Interrupted
from consumers.worker import loop
from tests.consumers.worker.fault_run import FAULTS, fault_run
from tests.consumers.worker.stage import (
    assert_same_statistics,
    examples,
    labels_of,
    learn,
    unlabelled,
    wait_for,
)


class Crash(Exception):
    """Ends a worker with no abort, so its transaction stays open as after `kill -9`."""


def fail_after(monkeypatch, client_name, step, error):
    """Let the next call of a producer's step take effect, and then fail."""
    producer = import_module(ADAPTERS[client_name]).Producer
    original = getattr(producer, step)

    def failing(self, *arguments):
        setattr(producer, step, original)
        original(self, *arguments)
        raise error

    monkeypatch.setattr(producer, step, failing)


@pytest.mark.parametrize("step", ["begin", "send", "flush", "send_offsets", "commit"])
def test_a_failure_after_each_step_of_the_commit(make_stage, client_name, step, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_SECONDS", 0)
    stage = make_stage(client_name, 2, 1, model={"kind": "gaussian"})
    events = examples(400)

    def send(part):
        stage.send("events", [b"{", *part[:100], *unlabelled(part[100:])])
        stage.send("labels", labels_of(part[100:]))

    with pytest.raises(Crash), stage.running() as figures:
        fail_after(monkeypatch, client_name, step, Interrupted("cut off"))
        send(events[:200])
        wait_for(lambda: figures.group().labels == 200 and figures.ready)
        fail_after(monkeypatch, client_name, step, Crash())
        send(events[200:])
        wait_for(lambda: not figures.ready)
    totals = stage.drain().group()

    assert Counter(p["id"] for p in stage.predictions()) == Counter(e["id"] for e in events)
    assert len(list(stage.read("dead_letters"))) == 2
    assert (totals.events, totals.labels, totals.dead_letters) == (400, 400, {"bad_json": 2})
    learn(single := sb.GaussianBayes(), events)
    assert_same_statistics(stage.export(), single)


def test_a_client_that_goes_back_repeats_nothing(make_stage, client_name, monkeypatch):
    monkeypatch.setattr(loop, "RETRY_SECONDS", 0)
    stage, events = make_stage(client_name, model={"kind": "naive"}), examples(40)
    stage.send("events", events[:20])
    stage.drain()
    consumer = import_module(ADAPTERS[client_name]).Consumer
    start = consumer.start

    def from_the_beginning(self, offsets):
        if self.owned:
            consumer.start, offsets = start, dict.fromkeys(offsets, 0)
        start(self, offsets)

    monkeypatch.setattr(consumer, "start", from_the_beginning)
    stage.send("events", events[20:])
    stage.drain()
    assert consumer.start is start
    assert [p["id"] for p in stage.predictions()] == [event["id"] for event in events]


@pytest.mark.parametrize(
    "options",
    [{}, {"per_key": True}, {"default_label": "ok"}],
    ids=["shared", "per key", "default label"],
)
def test_kills_freezes_restarts_joins_leaves_and_installs_lose_and_repeat_nothing(java, options):
    run, plan = fault_run(events=14_000, faults=len(FAULTS), seed=1, **options)
    assert run.sent == 14_000
    assert plan == Counter(FAULTS)
