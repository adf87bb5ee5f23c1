"""Checkpoints, and the installing of a model, on Apache Kafka."""

import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

import streambayes as sb
from consumers.errors import UserError
from consumers.settings import CheckpointSettings
from consumers.worker.history import operations
from consumers.worker.history.catalogue import SCHEDULED, find, format_time, surplus
from consumers.worker.state.records import Checkpoint, Scores
from tests.consumers.worker.stage import (
    assert_same_statistics,
    examples,
    labels_of,
    learn,
    unlabelled,
    wait_for,
    wait_until_shared,
)

NAIVE = {"kind": "naive"}
HOUR = 3600


def trained(model, *parts):
    for events in parts:
        learn(model, events)
    return model


def swapped(events):
    return [event | {"label": {"ok": "bad", "bad": "ok"}[event["label"]]} for event in events]


def serve_version(stage, version, *workers):
    wait_for(lambda: all(f.ready and stage.current(f).version == version for f in workers))


def test_bad_labels_are_undone_under_running_workers_and_so_is_the_undoing(make_stage, client_name):
    stage = make_stage(client_name, 2, 1, model=NAIVE)
    good, waiting, bad = examples(200), examples(100, 1, first=200), examples(300, 2, first=300)
    bad = swapped(bad)
    with stage.running() as first, stage.running() as second:
        wait_until_shared(first, second)
        stage.send("events", [*good, *unlabelled(waiting)])
        wait_for(lambda: first.group().events == 300)
        assert stage.operate(operations.take_checkpoint).version == 1
        stage.send("events", bad)
        wait_for(lambda: first.group().events == 600)

        assert stage.operate(operations.rollback, "1").version == 3
        serve_version(stage, 3, first, second)
        assert_same_statistics(stage.served(second), trained(sb.NaiveBayes(), good))
        stage.send("labels", labels_of(waiting))
        stage.send("events", [{"id": "after", "x0": 1}])
        wait_for(lambda: first.group().labels == 600 and first.group().events == 601)
        assert_same_statistics(stage.export(), trained(sb.NaiveBayes(), good, waiting))

        stage.operate(operations.rollback, "2")
        serve_version(stage, 5, first, second)
    assert_same_statistics(stage.served(stage.drain()), trained(sb.NaiveBayes(), good, bad))
    assert_same_statistics(stage.export("4"), trained(sb.NaiveBayes(), good, waiting))
    versions = [(p["id"], p["model_version"]) for p in stage.predictions()]
    assert sorted(versions) == sorted([("after", 3)] + [(f"e{n}", 1) for n in range(600)])
    latest = {m.key(): m.value() for m in stage.read(f"{stage.name}-models")}
    live = {key.split(b"/")[2] for key, value in latest.items() if value and b"/chunk/" in key}
    assert live == {b"version-5"}


def test_a_model_of_another_kind_is_deployed_while_the_workers_are_stopped(make_stage, caplog):
    stage, events = make_stage(partitions=2, model=NAIVE), examples(300)
    stage.send("events", events[:100])
    stage.drain()
    offline = trained(sb.GaussianBayes(), events[100:200])
    stage.operate(operations.deploy, offline, "offline.sb")
    assert_same_statistics(stage.export(), offline)

    stage.send("events", events[200:])
    with caplog.at_level(logging.INFO):
        stage.drain()
    assert 'installed as version 2, in place of [model]: kind "gaussian"' in caplog.text
    assert_same_statistics(stage.served(stage.drain()), trained(offline, events[200:]))
    assert stage.export("1").kind == "naive"


def test_a_challenger_learns_from_the_whole_group_and_is_promoted_without_losing_a_label(
    make_stage, client_name
):
    stage = make_stage(client_name, 2, 1, model=NAIVE, challengers=[{"kind": "gaussian"}])
    events = examples(3000)
    stage.send("events", events[:200])
    stage.drain()

    def feed():
        for start in range(200, 3000, 40):
            stage.send("events", unlabelled(events[start : start + 40]))
            stage.send("labels", labels_of(events[start : start + 40]))
            time.sleep(0.05)

    with stage.running() as first, stage.running() as second, ThreadPoolExecutor(1) as feeder:
        fed = feeder.submit(feed)
        wait_for(lambda: first.group().labels > 400)
        stage.operate(operations.promote, "gaussian")
        serve_version(stage, 2, first, second)
        fed.result()
        wait_for(lambda: first.group().labels == 3000)
    served = stage.served(stage.drain(challengers=[]))
    assert_same_statistics(served, trained(sb.GaussianBayes(), events))
    assert sorted(p["id"] for p in stage.predictions()) == sorted(e["id"] for e in events)


def test_a_challenger_that_is_changed_or_removed_starts_afresh(make_stage):
    stage = make_stage(model=NAIVE, challengers=[NAIVE | {"name": "twin", "kinds": "count"}])
    stage.send("events", [{"x": count, "label": "ok"} for count in (1, -1, 2)])
    stage.drain()
    with pytest.raises(UserError, match=r"no challenger 'twins'.*they are twin"):
        stage.operate(operations.promote, "twins")
    stage.operate(operations.promote, "twin")
    assert stage.export().class_counts == {"ok": 2}

    stage.operate(operations.rollback, "1")
    stage.drain(challengers=[])
    with pytest.raises(UserError, match="no worker has run"):
        stage.operate(operations.promote, "twin")


def test_an_argument_changes_and_what_was_learned_stays(make_stage):
    stage, events = make_stage(model={"kind": "gaussian"}), examples(200)
    stage.send("events", events[:100])
    with stage.running() as figures:
        wait_for(lambda: figures.process.labels == 100)
        for wrong in ({"halflife": 5}, {"half_life": -1}, {"kinds": "count"}):
            with pytest.raises(UserError, match="--set"):
                stage.operate(operations.change_arguments, wrong)
        stage.operate(operations.change_arguments, {"half_life": 50})
        serve_version(stage, 2, figures)
        stage.send("events", events[100:])
        wait_for(lambda: figures.process.labels == 200)
    expected = trained(sb.GaussianBayes(), events[:100])
    expected.mutate({"half_life": 50})
    assert_same_statistics(stage.served(stage.drain()), trained(expected, events[100:]))


def test_checkpoints_are_taken_by_the_clock_and_thinned(make_stage, client_name):
    limits = {"interval_seconds": 0.2, "max_count": 3}
    stage = make_stage(client_name, model=NAIVE, checkpoints=limits)
    with stage.running():
        for count in range(4):
            stage.send("events", examples(min(count, 1), first=count))
            wait_for(lambda n=count: n in [c.labels for c in stage.operate(operations.checkpoints)])
    kept = stage.operate(operations.checkpoints)
    assert [(c.version, c.reason) for c in kept[::2]] == [(1, "first"), (4, SCHEDULED)]
    latest = {m.key(): m.value() for m in stage.read(f"{stage.name}-checkpoints")}
    assert sum(value is not None for value in latest.values()) == len(kept) == 3


def test_writers_at_the_same_time_get_a_version_each(make_stage, client_name):
    stage = make_stage(client_name, model=NAIVE)
    stage.drain()
    with ThreadPoolExecutor(3) as pool:
        taken = list(pool.map(stage.operate, [operations.take_checkpoint] * 3))
    assert len({checkpoint.version for checkpoint in taken}) == 3


def test_the_commands(make_stage, tmp_path):
    stage = make_stage(model=NAIVE)
    stage.send("events", events := examples(100))
    stage.drain()
    assert json.loads(stage.command("checkpoint", "--json")) == {"version": 1}
    sb.NaiveBayes(half_life=9).save(tmp_path / "good")
    (tmp_path / "bad").write_bytes((tmp_path / "good").read_bytes()[:-1])
    sb.PerKey(sb.NaiveBayes(), "shop").save(tmp_path / "keyed")
    for arguments, complaint in [
        (["deploy", tmp_path / "bad"], "damaged"),
        (["deploy", tmp_path / "absent"], "cannot read"),
        (["deploy", tmp_path / "keyed"], "the group has one model"),
        (["deploy"], "either a model file or --set"),
        (["rollback", "--to", "7"], "no version 7"),
        (["rollback", "--to", "last week"], "neither a version nor a time"),
        (["promote", "naive"], "the settings have none"),
        (["forget", "shop"], "no keys"),
    ]:
        with pytest.raises(UserError, match=complaint):
            stage.command(*arguments)
    assert "rollback --to 2" in stage.command("deploy", tmp_path / "good")
    assert "half_life=5" in stage.command("deploy", "--set", "half_life=5")
    stage.command("rollback", "--to", "1")

    first, *_, last = entries = json.loads(stage.command("history", "--json"))
    assert [entry["labels"] for entry in entries] == [100, 100, 0, 0, 0, 0, 100]
    right = sum(
        p["prediction"] == e["label"] for p, e in zip(stage.predictions(), events, strict=True)
    )
    assert (first["scored"], first["accuracy"]) == (99, right / 99)
    assert (last["reason"], last["installed"], last["accuracy"]) == ("rollback to 1", True, None)
    assert "deploy good" in stage.command("history")
    stage.command("export", "--at", "3", "--out", tmp_path / "out")
    assert sb.load(tmp_path / "out").half_life == 9


def test_a_warm_start_that_is_ignored_says_so(make_stage, tmp_path, caplog):
    sb.NaiveBayes().save(tmp_path / "start")
    stage = make_stage(model=NAIVE, worker={"warm_start": tmp_path / "start"})
    stage.drain()
    assert "warm_start" not in caplog.text
    stage.drain()
    assert "worker.warm_start is ignored" in caplog.text


def entry(version, time, reason=SCHEDULED, installs=None):
    return Checkpoint(version, time, reason, "", 0, Scores(), installs, 1_000_000, 1, 0, 0)


def test_a_time_finds_the_last_checkpoint_before_it():
    kept = {n: entry(n, 1_800_000_000.5 + n * HOUR) for n in (1, 2, 4)}
    assert find(kept, format_time(kept[2].time)).version == 2
    assert find(kept, "2027-01-15T12:59+01:00").version == 2
    with pytest.raises(UserError, match="the first checkpoint is of 2027-01-15T09:00:00Z"):
        find(kept, "2026-01-01")
    with pytest.raises(UserError, match="the last before it is 2"):
        find(kept, "3")


@pytest.mark.parametrize("limit", [{"max_count": 60}, {"max_megabytes": 60}])
def test_thinning_leaves_gaps_in_proportion_to_age_and_keeps_what_undoes_an_install(limit):
    kept = []
    for hour in range(1, 2001):
        kept.append(entry(hour, hour * HOUR, installs="model" if hour == 500 else None))
        for removed in surplus(kept, CheckpointSettings(**limit), hour * HOUR):
            kept.remove(removed)
    versions = [each.version for each in kept]
    assert len(versions) == 60
    assert {1, 499, 500, 1997, 1998, 1999, 2000} <= set(versions)
    assert all(b - a <= max(1, 0.4 * (2000 - b)) for a, b in pairwise(versions))
