"""Ten million events with ever-new ids, categories and words: memory, and the books."""

import random
import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import psutil

from benchmarks.measure import print_table
from benchmarks.workers import wait_until_read
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage, examples

STEP = 50_000
MAX_PENDING = 100_000
TABLES = {"model": {"kinds": {"note": "text"}}, "join": {"max_pending": MAX_PENDING}}


def send_step(stage: Stage, templates: list[dict], first: int) -> None:
    """Of a hundred events, 1 is malformed, 10 get their label later and 5 never get one."""
    events: list[Any] = []
    labels = []
    for n, template in enumerate(templates, first):
        words = f"{template['label']}{n % 7} word{n} common{random.getrandbits(8)}"
        features = template["features"] | {"user": f"user{n}", "note": words}
        event = {
            "id": n,
            "features": features,
            "label": template["label"] if n % 100 > 15 else None,
        }
        events.append(event if n % 100 else b'{"id": %d, "feat' % n)
        if 1 <= n % 100 <= 10:
            labels.append({"id": n, "label": template["label"]})
    stage.send("events", events)
    stage.send("labels", labels)


def memory_rows(stage: Stage, events: int) -> Iterator[list[Any]]:
    worker = stage.spawn().wait_to_say("serving")
    process, templates, began = psutil.Process(worker.pid), examples(STEP), time.monotonic()
    for sent in range(STEP, events + 1, STEP):
        send_step(stage, templates, sent - STEP)
        reported = sent % (events // 10) == 0
        wait_until_read(stage, (sent if reported else sent - STEP) * 11 // 10)
        if reported:
            yield [sent, process.memory_info().rss / 1e6, time.monotonic() - began]
    worker.stop()


def pending_megabytes(address: str, count: int) -> list[float]:
    """What `count` pending events of 8 attributes add to a worker, and to its successor."""
    with closing(Stage(address, 1, 1)) as stage:
        worker = stage.spawn().wait_to_say("serving")
        empty = psutil.Process(worker.pid).memory_info().rss
        rows = [event["features"] for event in examples(STEP, attributes=8)]
        stage.send("events", examples(100, attributes=8))
        for sent in range(0, count, STEP):
            stage.send(
                "events", [{"id": f"{n:036}", "features": x} for n, x in enumerate(rows, sent)]
            )
            wait_until_read(stage, 100 + sent + STEP)
        full = psutil.Process(worker.pid).memory_info().rss
        worker.stop()
        began = time.monotonic()
        restored = psutil.Process(stage.spawn().wait_to_say("serving").pid).memory_info().rss
        return [
            empty / 1e6,
            (full - empty) / 1e6,
            (restored - empty) / 1e6,
            time.monotonic() - began,
        ]


def main(events: int = 10_000_000) -> None:
    with Broker() as broker:
        with closing(Stage(broker.address, 1, 1, **TABLES)) as stage:
            print_table(
                f"One worker, AdaptiveBayes, at most {MAX_PENDING:,} pending events.",
                ["Events", "resident MB", "seconds"],
                memory_rows(stage, events),
            )
            figures = stage.drain()
            totals, hundredth = figures.group(), events // 100
            books = [
                ["predictions", sum(1 for _ in stage.read("predictions")), 99 * hundredth],
                ["dead letters", sum(1 for _ in stage.read("dead_letters")), hundredth],
                ["labels learned", int(sum(stage.export().class_counts.values())), 94 * hundredth],
                [
                    "pending or evicted",
                    figures.pending + sum(totals.dropped.values()),
                    5 * hundredth,
                ],
            ]
        print_table("The books.", ["What", "found", "expected"], books)
        print_table(
            "Pending events of 8 attributes, with ids of 36 characters.",
            ["Pending", "MB with none", "MB added", "MB added after a restart", "restart seconds"],
            [[events // 10, *pending_megabytes(broker.address, events // 10)]],
        )
    if any(found != expected for _, found, expected in books):
        raise SystemExit("Some events are unaccounted for.")


if __name__ == "__main__":
    main()
