"""What operating a group costs its predictions: a rolling restart, and installing a model."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any

import msgspec

from benchmarks.measure import print_table
from benchmarks.workers import start_workers, wait_until_read
from consumers.worker.history import operations
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage, examples, unlabelled, wait_for

PENDING = 500_000
PARTITIONS = 4
WORKERS = 2
PROBE_SECONDS = 0.02
PART = 50_000


@contextmanager
def probing(stage: Stage, skip: int) -> Iterator[list[tuple[float, float, int]]]:
    """Keeps sending an event to each partition. Fills a list of (sent, arrived, model version)."""
    probes: list[tuple[float, float, int]] = []
    features = examples(1, attributes=8)[0]["features"]
    reader, _ = stage.reader(stage.topics["predictions"])
    while skip:
        skip -= sum(not message.error() for message in reader.consume(10_000, 0.1))
    stopping = threading.Event()

    def run() -> None:
        sent = 0
        while not stopping.is_set() or len(probes) < sent:
            for partition in () if stopping.is_set() else range(PARTITIONS):
                event = {"id": f"{time.time()!r} {partition}", "features": features}
                stage.send("events", [event], flush=False, partition=partition)
                sent += 1
            for message in reader.consume(10_000, PROBE_SECONDS):
                if not message.error():
                    answer = msgspec.json.decode(message.value())
                    began = float(answer["id"].split()[0])
                    probes.append((began, time.time(), answer["model_version"]))

    with closing(reader), ThreadPoolExecutor(1) as thread:
        running = thread.submit(run)
        try:
            yield probes
        finally:
            stopping.set()
        running.result()


def longest_wait(probes: list[tuple[float, float, int]], since: float) -> float:
    return max(arrived - sent for sent, arrived, _ in probes if sent >= since)


def measure(address: str, pending: int, **tables: Any) -> list[list[Any]]:
    with closing(Stage(address, PARTITIONS, 1, **tables)) as stage:
        workers = list(start_workers(stage, WORKERS))
        stage.send("events", examples(5000, attributes=8, first=-5000))
        for start in range(0, pending, PART):
            stage.send("events", unlabelled(examples(PART, start, attributes=8, first=start)))
        wait_until_read(stage, pending + 5000)
        for worker in workers:
            worker.stop()
        workers = list(start_workers(stage, WORKERS))

        def settled() -> bool:
            running = [worker for worker in stage.processes if worker.poll() is None]
            return all("pending events" in w.output.rpartition("serving")[2] for w in running)

        def settle() -> None:
            """Until every worker's last restore of the join is over."""
            time.sleep(3)
            wait_for(settled)

        settle()
        with probing(stage, pending + 5000) as probes:
            began = time.time()
            for worker in workers:
                worker.stop()
                settle()
                stage.spawn().wait_to_say("serving")
                settle()
            restart = longest_wait(probes, began)

            began = time.time()
            stage.operate(operations.take_checkpoint)
            version = stage.operate(operations.rollback, "1").version
            installed = time.time()
            time.sleep(6)
        last_old = max(arrived for _, arrived, seen in probes if seen < version)
        assert probes[-1][2] == version
    return [
        ["longest wait for a prediction, in a rolling restart", restart],
        ["the same, during a checkpoint and a rollback", longest_wait(probes, began)],
        ["from the end of `rollback` to the old model's last prediction", last_old - installed],
    ]


def main(pending: int = PENDING) -> None:
    with Broker() as broker:
        print_table(
            f"{WORKERS} workers with default settings, and {pending:,} pending events.",
            ["Measure", "seconds"],
            measure(broker.address, pending),
        )


if __name__ == "__main__":
    main()
