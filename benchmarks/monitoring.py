"""What monitoring costs a worker on Apache Kafka, with the dashboard open and no challengers."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, nullcontext, suppress
from itertools import cycle, repeat
from typing import Any

import httpx
import msgspec

from benchmarks import shapes
from benchmarks.measure import print_table
from consumers.kafka import connect
from consumers.monitoring.exchange import exchanging
from consumers.monitoring.history import RECENT_SECONDS, Point
from consumers.monitoring.monitor import Monitor
from consumers.settings import Settings
from consumers.web import serve
from consumers.worker import Worker
from tests.broker.server import Broker, free_port

EVENTS = 500_000
ROUNDS = 3
PAGE_POLL_SECONDS = 1.5  # as in dashboard.js
SCRAPE_SECONDS = 5


class Unmonitored(Monitor):
    """Measures nothing, but counts committed events so that the run can be timed."""

    def predicted(self, rows: Any, *_: Any, **__: Any) -> list[bytes]:
        self._transaction.totals.events += len(rows)
        return []

    def committed(self, timestamps: Any = ()) -> None:
        self.figures.process.events += self._transaction.totals.events
        self._transaction.totals.events = 0

    def dump_totals(self) -> bytes:
        return b""

    def heartbeat(self) -> None:
        pass


def settings_for(broker: str, group: str, port: int | None) -> Settings:
    http = {"enabled": False} if port is None else {"port": port}
    return Settings.model_validate(
        {
            "kafka": {"bootstrap_servers": broker, "group": group},
            "topics": {"create_partitions": 1},
            "http": http,
        }
    )


def work(settings: Settings, events: int) -> float:
    """CPU microseconds an event, over all threads, from the first commit to the last."""
    monitor = Monitor(settings) if settings.http.enabled else Unmonitored(settings)
    figures, worker = monitor.figures, Worker(settings, monitor)
    if settings.http.enabled:
        figures.history.recent.extend(full_history(monitor))
    with (
        serve(settings, monitor, worker.served),
        exchanging(figures) if settings.http.enabled else nullcontext(),
    ):
        thread = threading.Thread(target=worker.run)
        thread.start()
        marks = []
        for count in (1, events):
            while figures.process.events < count and thread.is_alive():
                time.sleep(0.02)
            marks.append((time.process_time(), figures.process.events))
        worker.stop()
        thread.join()
    (cpu_before, before), (cpu_after, after) = marks
    return (cpu_after - cpu_before) / (after - before) * 1e6


def full_history(monitor: Monitor) -> list[Point]:
    """Ten minutes of points, so that the page costs what it does on a long-running worker."""
    series = ["throughput", "lag", "latency", "accuracy", "log_loss", "baseline/majority"]
    series += ["baseline/previous", *(f"weight/x{number}" for number in range(8))]
    values = dict.fromkeys(series, 0.1429)
    times = (monitor.figures.clock() - ago for ago in range(RECENT_SECONDS, 0, -1))
    return [Point(time, values) for time in times]


def watch(port: int, done: threading.Event) -> None:
    """Ask what an open page and Prometheus ask, from outside the worker's process."""
    scraped = 0.0
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
        while not done.wait(PAGE_POLL_SECONDS):
            with suppress(httpx.TransportError):  # it is starting or stopping
                client.get("/view").raise_for_status()
                if time.monotonic() - scraped > SCRAPE_SECONDS:
                    scraped = time.monotonic()
                    client.get("/metrics").raise_for_status()


def measure(settings: Settings, events: int) -> float:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        result, done = process.submit(work, settings, events), threading.Event()
        result.add_done_callback(lambda _: done.set())
        if settings.http.port:
            watch(settings.http.port, done)
        return result.result()


def main(events: int = EVENTS, rounds: int = ROUNDS) -> None:
    rows, labels, _ = shapes.numeric(50_000)
    values = (
        msgspec.json.encode({"id": n, "features": row, "label": label})
        for n, row, label in zip(range(events), cycle(rows), cycle(labels))
    )
    without, with_ = [], []
    with Broker() as broker:
        with closing(connect(settings_for(broker.address, "feeder", None).kafka)) as client:
            client.create_topic("events", 1, {})
            with closing(client.producer()) as producer:
                producer.send("events", repeat(None, events), values)
                producer.flush()
        for turn in range(rounds):
            without.append(measure(settings_for(broker.address, f"off-{turn}", None), events))
            with_.append(measure(settings_for(broker.address, f"on-{turn}", free_port()), events))
    off, on = min(without), min(with_)
    print_table(
        f"One worker, AdaptiveBayes, {events:,} labelled events of 8 attributes; best of {rounds}.",
        ["Monitoring", "events per CPU-second", "us an event", "throughput lost"],
        [
            ["off", 1e6 / off, off, None],
            ["on, dashboard open, scraped", 1e6 / on, on, f"{1 - off / on:.1%}"],
        ],
    )


if __name__ == "__main__":
    main()
