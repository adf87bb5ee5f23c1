"""Feed and watch worker processes, for the benchmarks of the service."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any

import confluent_kafka as ck

from benchmarks import data
from tests.consumers.worker.stage import Process, Stage, wait_for


def stream_events(name: str) -> list[dict[str, Any]]:
    frame = data.stream(name)
    labels, rows = frame.pop("label").tolist(), frame.to_dict("records")
    return [
        {"id": n, "features": row, "label": label}
        for n, (row, label) in enumerate(zip(rows, labels, strict=True))
    ]


def paced(count: int, rate: float) -> Iterator[range]:
    """The numbers below `count`, in runs, as they fall due."""
    began, sent = time.monotonic(), 0
    while sent < count:
        time.sleep(0.004)
        due = min(count, int((time.monotonic() - began) * rate))
        yield range(sent, due)
        sent = due


def wait_until_read(stage: Stage, total: int, seconds: float = 300) -> None:
    """Wait until the group has committed offsets for this many events and labels."""
    inputs = [stage.topics[role] for role in ("events", "labels") if role in stage.topics]
    topics = stage.admin.list_topics().topics
    places = [ck.TopicPartition(name, n) for name in inputs for n in topics[name].partitions]
    options = {"group.id": stage.name, "isolation.level": "read_uncommitted"}

    def read() -> int:
        for process in stage.processes:
            assert (process.poll() or 0) <= 0, process.output
        return sum(max(0, place.offset) for place in observer.committed(places, 30))

    with closing(ck.Consumer(stage.client_config | options)) as observer:
        wait_for(lambda: read() >= total, seconds)


def start_workers(stage: Stage, count: int) -> Sequence[Process]:
    """Start workers, and wait until they have divided the events topic evenly."""
    workers = [stage.spawn() for _ in range(count)]
    topic = stage.topics["events"]
    share = len(stage.admin.list_topics().topics[topic].partitions) // count
    for worker in workers:
        worker.wait_to_say("serving")
    latest = rf"serving {topic}\[\d+(, \d+){{{share - 1}}}\](?!.*serving)"
    wait_for(lambda: all(re.search(latest, worker.output, re.DOTALL) for worker in workers))
    return workers


def http_address(worker: Process) -> str:
    return re.findall(r"http://\S+/", worker.output)[0]
