"""A model per key on Apache Kafka: memory, restore, throughput, and the work of more workers."""

import random
import re
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import psutil

from benchmarks.measure import print_table
from benchmarks.service import cpu_seconds
from benchmarks.workers import start_workers
from tests.broker.server import Broker
from tests.consumers.worker.stage import Process, Stage, examples

TENANTS = 10_000
ACTIVE = 1000
ROWS_EACH = 20
EVENTS = 200_000
PARTITIONS = 8
KINDS = ("adaptive", "naive")


class Feed:
    """Sends labelled events of 8 numbers, keyed by tenant, and waits for their predictions."""

    def __init__(self, stage: Stage, tenants: int) -> None:
        self._stage = stage
        self._tenants = tenants
        self._reader, _ = stage.reader(stage.topics["predictions"])
        self._sent = 0
        self._answered = 0

    def send(self, count: int) -> None:
        events = examples(count, self._sent, attributes=8, first=self._sent)
        tenants = [f"tenant{number % self._tenants}" for number in range(count)]
        random.Random(self._sent).shuffle(tenants)
        for event, tenant in zip(events, tenants, strict=True):
            event["features"]["tenant"] = tenant
            self._stage.send("events", [event], flush=False, key=tenant)
        self._stage.producer.flush()
        self._sent += count

    def wait(self) -> None:
        while self._answered < self._sent:
            for process in self._stage.processes:
                assert not process.poll(), process.output
            self._answered += sum(not m.error() for m in self._reader.consume(10_000, 0.2))

    def close(self) -> None:
        self._reader.close()


def microseconds(
    address: str, model: dict[str, Any], workers: int, tenants: int, events: int
) -> float:
    """CPU time of all workers for an event of a backlog, once every tenant has a model."""
    with (
        closing(
            Stage(address, PARTITIONS, model=model, kafka={"session_timeout_ms": 60_000})
        ) as stage,
        closing(Feed(stage, tenants)) as feed,
    ):
        processes = start_workers(stage, workers)
        feed.send(tenants * ROWS_EACH)
        feed.wait()
        for process in processes:
            psutil.Process(process.pid).suspend()
        feed.send(events)
        before = sum(map(cpu_seconds, processes))
        for process in processes:
            psutil.Process(process.pid).resume()
        feed.wait()
        return (sum(map(cpu_seconds, processes)) - before) / events * 1e6


def megabytes(workers: Sequence[Process]) -> float:
    return max(psutil.Process(worker.pid).memory_info().rss for worker in workers) / 1e6


def many_tenants(address: str, kind: str, tenants: int) -> list[Any]:
    with (
        closing(Stage(address, PARTITIONS, model={"kind": kind, "per": "tenant"})) as stage,
        closing(Feed(stage, tenants)) as feed,
    ):
        workers = start_workers(stage, 2)
        empty = megabytes(workers)
        feed.send(tenants * ROWS_EACH)
        feed.wait()
        time.sleep(20)  # for the snapshots
        full = megabytes(workers)
        for worker in workers:
            worker.stop()
        workers = start_workers(stage, 2)
        restores = [re.findall(r"restored in ([\d.]+) s", worker.output) for worker in workers]
        restore = max(float(seconds) for each in restores for seconds in each)
        return [kind, empty, full, megabytes(workers), restore]


def throughputs(address: str, kind: str, tenants: int, events: int) -> list[Any]:
    one = microseconds(address, {"kind": kind}, 1, tenants, events)
    keyed = microseconds(address, {"kind": kind, "per": "tenant"}, 1, tenants, events)
    return [kind, 1e6 / one, 1e6 / keyed, one / keyed]


def main(tenants: int = TENANTS, active: int = ACTIVE, events: int = EVENTS) -> None:
    with Broker() as broker:
        print_table(
            f"{tenants:,} tenants of {ROWS_EACH} labels on two workers. The larger one's MB.",
            ["Model", "empty", "all active", "after a restart", "seconds to restore"],
            (many_tenants(broker.address, kind, tenants) for kind in KINDS),
        )
        print_table(
            f"Events per CPU-second of one worker, with {active:,} active tenants.",
            ["Model", "one model", "a model each", "ratio"],
            (throughputs(broker.address, kind, active, events) for kind in KINDS),
        )
        model = {"per": "tenant"}
        costs = ((n, microseconds(broker.address, model, n, active, events)) for n in (2, 4, 8))
        print_table(
            f"CPU time for the same {events:,} events of {active:,} tenants, by default.",
            ["Workers", "seconds for each worker", "us an event, in all"],
            ([workers, cost * events / workers / 1e6, cost] for workers, cost in costs),
        )


if __name__ == "__main__":
    main()
