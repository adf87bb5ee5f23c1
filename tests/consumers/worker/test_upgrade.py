"""An upgrade in place from release 0.1.0, whose worker is taken from the git history."""

import io
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

import pytest

import streambayes as sb
from consumers.errors import UserError
from consumers.worker.history import operations
from tests.consumers.worker.stage import (
    assert_same_statistics,
    examples,
    labels_of,
    learn,
    unlabelled,
    wait_for,
)

RELEASE_0_1_0 = "4d0dcbf"


@pytest.fixture(scope="module")
def old_release(tmp_path_factory):
    command = ["git", "archive", RELEASE_0_1_0, "streambayes", "consumers"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True)
    if archive.returncode:
        pytest.skip(f"needs the git history: {archive.stderr.decode()}")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def start_old_worker(stage, folder):
    variables = stage.variables()
    del variables["STREAMBAYES_CHECKPOINTS"]
    program = (
        f"import sys; sys.path.insert(0, {str(folder)!r}); import consumers.cli as c; c.main()"
    )
    return stage.start([sys.executable, "-c", program, "run"], variables)


@pytest.mark.parametrize("rolling", [False, True], ids=["stopped first", "rolling"])
def test_an_upgrade_loses_and_repeats_nothing(make_stage, old_release, rolling):
    stage, events = make_stage("confluent", 4, 2, model={"kind": "naive"}), examples(1200)
    inline, early, waiting, during, after = (
        events[:300],
        events[300:400],
        events[400:700],
        events[700:1000],
        events[1000:],
    )
    old = [start_old_worker(stage, old_release).wait_to_say("serving") for _ in range(2)]
    stage.send("labels", labels_of(early))
    stage.send("events", [*inline, *unlabelled(waiting)])
    wait_for(lambda: len(stage.predictions()) == 600)
    with pytest.raises(UserError, match=r"last run by release 0\.1\.0"):
        stage.operate(operations.take_checkpoint)
    for worker in () if rolling else old:
        worker.stop()

    stage.send("events", unlabelled(during))
    with stage.running() as figures:
        stage.send("labels", labels_of(during))
        for worker in old if rolling else ():
            assert worker.wait(120) == 1
            assert "not of state version 1" in worker.output
        stage.send("events", [*after, *unlabelled(early)])
        stage.send("labels", labels_of(waiting))
        wait_for(lambda: figures.group().labels == 1200)
    assert start_old_worker(stage, old_release).wait(120) == 1

    figures = stage.drain()
    assert (figures.group().events, figures.group().labels, figures.pending) == (1200, 1200, 0)
    assert Counter(p["id"] for p in stage.predictions()) == Counter(e["id"] for e in events)
    learn(expected := sb.NaiveBayes(), events)
    assert_same_statistics(stage.export(), expected)
    for role in ("models", "state", "waiting"):
        latest = {m.key(): m.value() for m in stage.read(f"{stage.name}-{role}")}
        assert not [key for key, value in latest.items() if value and key.startswith(b"1/")]
