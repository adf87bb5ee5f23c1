"""Several workers on Apache Kafka: accuracy, staleness, merge traffic and recovery."""

import time
from collections.abc import Sequence
from contextlib import closing
from statistics import median
from typing import Any

import httpx

import streambayes as sb
from benchmarks.measure import cpu_seconds, print_table
from benchmarks.workers import http_address, paced, start_workers, stream_events, wait_until_read
from tests.broker.server import Broker
from tests.consumers.worker.stage import Process, Stage, examples, labels_of, unlabelled, wait_for

STREAMS = ("weather", "elec2", "insects_gradual")
WORKERS = (1, 2, 4)
PARTITIONS = 4
RATE = 2000
DELAY = 100
PROBES = 10


def replay(stage: Stage, events: list[dict], rate: float, delay: int = DELAY) -> None:
    bare, labels = unlabelled(events), labels_of(events)
    for due in paced(len(events) + delay, rate):
        stage.send("events", bare[due.start : due.stop], flush=False)
        stage.send(
            "labels", labels[max(0, due.start - delay) : max(0, due.stop - delay)], flush=False
        )
    stage.producer.flush()
    wait_until_read(stage, 2 * len(events))


def accuracy_and_traffic(address: str, events: list[dict], workers: int, rate: float) -> list[Any]:
    """Accuracy in percent; one worker's shared kB a second; the ms to take in one snapshot."""
    with closing(Stage(address, PARTITIONS, PARTITIONS)) as stage:
        start_workers(stage, workers)
        replay(stage, events, rate)
        answers = stage.predictions()
        right = sum(answer["prediction"] == events[answer["id"]]["label"] for answer in answers)
        shared = sum(len(m.value() or b"") for m in stage.read(f"{stage.name}-models"))
        model = stage.export()
    data = model.to_bytes()
    merge = cpu_seconds(lambda: model.merge(*(sb.from_bytes(data) for _ in range(10)))) / 10
    return [100 * right / len(events), shared / 1000 / workers / (len(events) / rate), merge * 1000]


def staleness(stage: Stage, workers: Sequence[Process]) -> list[float]:
    """Seconds from sending a label of a new class until every worker's answers include it."""
    delays = []
    with httpx.Client(trust_env=False) as http:
        for probe in examples(PROBES):
            label, question = f"class-{probe['id']}", {"features": probe["features"]}
            began = time.monotonic()
            stage.send("events", [*examples(200), probe | {"label": label}])
            for worker in workers:
                url = http_address(worker) + "predict"
                wait_for(lambda u=url, q=question, y=label: y in http.post(u, json=q).text)
            delays.append(time.monotonic() - began)
    return delays


def recovery(stage: Stage, victim: Process, sent: int) -> float:
    """Seconds from `kill -9` until new events on every partition are committed."""
    victim.kill()
    began = time.monotonic()
    stage.send("events", examples(200))
    wait_until_read(stage, sent + 200)
    return time.monotonic() - began


def main(streams: Sequence[str] = STREAMS, rate: float = RATE) -> None:
    accuracy, traffic = [], []
    with Broker() as broker:
        for name in streams:
            events = stream_events(name)
            runs = [accuracy_and_traffic(broker.address, events, n, rate) for n in WORKERS]
            accuracy.append([name, *(run[0] for run in runs), f"{runs[-1][0] - runs[0][0]:+.1f}"])
            _, kilobytes, merge_ms = runs[-1]
            traffic.append(
                [name, kilobytes, merge_ms, int(100 / merge_ms), int((1e5 / kilobytes) ** 0.5)]
            )
        print_table(
            f"Accuracy in percent, at {rate:,} events a second, with labels {DELAY} events late.",
            ["Stream", *(f"{n} workers" for n in WORKERS), "last - first"],
            accuracy,
        )
        print_table(
            "Merge traffic. Every worker reads all snapshots, and spends at most a tenth of its "
            "time on merging them. The last two columns are how many workers that carries.",
            [
                "Stream",
                "kB/s from each worker",
                "ms to load and merge one",
                "workers merged each second",
                "workers at 100 MB/s in all",
            ],
            traffic,
        )
        with closing(Stage(broker.address, PARTITIONS)) as stage:
            workers = start_workers(stage, WORKERS[-1])
            delays = staleness(stage, workers)
            recovered = recovery(stage, workers[0], PROBES * 201)
        print_table(
            f"{WORKERS[-1]} workers with default settings.",
            ["Measure", "seconds"],
            [
                ["from a label to every worker's answers, median", median(delays)],
                ["the same, worst", max(delays)],
                ["recovery from kill -9, with the 10 s session time-out", recovered],
            ],
        )


if __name__ == "__main__":
    main()
