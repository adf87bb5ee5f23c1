"""A worker's peak memory: with a large model, and through a burst of one-off labels."""

import re
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import psutil

import streambayes as sb
from benchmarks.measure import print_table
from benchmarks.workers import start_workers, wait_until_read
from consumers.worker.history import operations
from tests.broker.server import Broker
from tests.consumers.worker.stage import Process, Stage, examples, wait_for

CATEGORIES = 98_000
BURST = 1000
AFTER = 5000
CLASSES = 110
ROWS_EACH = 3
ATTRIBUTES = 256
CHECKPOINTS = {"interval_seconds": 5}


def peak_megabytes(worker: Process) -> float:
    status = Path(f"/proc/{worker.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def large_model(address: str, workers: int) -> list[Any]:
    """A model that hardly compresses, in which every worker learns every class."""
    events = examples(ROWS_EACH * CLASSES, attributes=ATTRIBUTES)
    events = [event | {"label": number // ROWS_EACH} for number, event in enumerate(events)]
    model = sb.GaussianBayes()
    model.learn_many([event["features"] for event in events], [event["label"] for event in events])
    tables = {"model": {"kind": "gaussian"}, "checkpoints": CHECKPOINTS}
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := f"{folder}/large")
        with closing(Stage(address, 2, worker={"warm_start": path}, **tables)) as stage:
            processes = start_workers(stage, workers)
            for partition in range(2):
                stage.send("events", events, partition=partition)
            wait_until_read(stage, 2 * len(events))
            wait_for(
                lambda: 3 * len(events) in [c.labels for c in stage.operate(operations.checkpoints)]
            )
            time.sleep(30)  # for the snapshots
            return [workers, model.nbytes / 1e6, max(map(peak_megabytes, processes))]


def burst(address: str) -> list[list[Any]]:
    events = examples(CATEGORIES + BURST + AFTER)
    for number, event in enumerate(events):
        event["features"]["card"] = f"card{number % CATEGORIES}"
        if CATEGORIES <= number < CATEGORIES + BURST:
            event["label"] = event["id"]
    rows = []
    with closing(Stage(address, checkpoints=CHECKPOINTS)) as stage:
        (worker,) = start_workers(stage, 1)
        sent = 0
        for name, count in [
            ("idle", 1),
            ("before", CATEGORIES - 1),
            ("burst", BURST),
            ("after", AFTER),
        ]:
            stage.send("events", events[sent : sent + count])
            sent += count
            wait_until_read(stage, sent)
            time.sleep(12)  # for a snapshot and a checkpoint
            *_, last = stage.read("predictions")
            now = psutil.Process(worker.pid).memory_info().rss / 1e6
            rows.append([name, len(last.value()), now, peak_megabytes(worker)])
    return rows


def main() -> None:
    with Broker() as broker:
        print_table(
            f"GaussianBayes of {CLASSES} classes and {ATTRIBUTES} attributes, with checkpoints.",
            ["Workers", "model MB", "peak MB of a worker"],
            (large_model(broker.address, workers) for workers in (1, 2)),
        )
        print_table(
            f"Defaults: {CATEGORIES:,} categories, {BURST:,} one-off labels, {AFTER:,} more.",
            ["Phase", "bytes of a prediction", "MB", "peak MB"],
            burst(broker.address),
        )


if __name__ == "__main__":
    main()
