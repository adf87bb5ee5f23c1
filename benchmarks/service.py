"""One `streambayes run` on Apache Kafka: throughput beside its peers, latency and idle cost."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import psutil

from benchmarks import peer_loops
from benchmarks.measure import print_table
from benchmarks.workers import paced, wait_until_read
from tests.broker.jars import CACHE
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage, examples, labels_of, unlabelled

EVENTS = 400_000
WARM_UP = 2000
LABEL_DELAY = 10_000
RATE, LATENCY_SECONDS, IDLE_SECONDS = 5000, 15, 10
QUIX = "quixstreams==3.28.1"


def quix_python() -> Path:
    """Quix Streams pins an older confluent-kafka, so it gets an environment of its own."""
    folder = CACHE / QUIX.replace("==", "-")
    if not (folder / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", QUIX], check=True)
        (folder / "installed").touch()
    return folder / "bin/python"


def cpu_seconds(process: subprocess.Popen) -> float:
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def throughput(
    address: str, events: list[dict], peer: str = "", late: bool = False, **tables: Any
) -> float:
    """Messages per CPU-second of the whole process, on a backlog, after a warm-up."""
    tables["kafka"] = tables.get("kafka", {}) | {"session_timeout_ms": peer_loops.SESSION_MS}
    with closing(Stage(address, 1, int(late), **tables)) as stage:
        if peer:
            python = quix_python() if peer == "quix" else sys.executable
            topics = stage.topics["events"], stage.topics["predictions"]
            process = stage.start(
                [python, "-P", peer_loops.__file__, peer, address, stage.name, *topics]
            )
        else:
            process = stage.spawn()
        stage.send("events", examples(WARM_UP, attributes=8, first=-WARM_UP))
        wait_until_read(stage, WARM_UP)
        psutil.Process(process.pid).suspend()
        for start in range(0, len(events), LABEL_DELAY):
            part = events[start : start + LABEL_DELAY]
            stage.send("events", unlabelled(part) if late else part)
            if late:
                stage.send("labels", labels_of(part))
        before, messages = cpu_seconds(process), len(events) * (1 + late)
        psutil.Process(process.pid).resume()
        wait_until_read(stage, WARM_UP + messages)
        return messages / (cpu_seconds(process) - before)


def latency_and_idle(address: str, client: str, seconds: float) -> list[Any]:
    """From the call to produce until a `read_committed` reader holds the prediction."""
    events = examples(int(RATE * seconds), attributes=8)

    def feed() -> None:
        for due in paced(len(events), RATE):
            now = time.time()
            stage.send("events", [events[n] | {"id": repr(now)} for n in due], flush=False)

    with closing(Stage(address, kafka={"client": client})) as stage, ThreadPoolExecutor() as pool:
        worker = stage.spawn()
        stage.send("events", examples(WARM_UP, attributes=8))
        reader, _ = stage.reader(stage.topics["predictions"])
        wait_until_read(stage, WARM_UP)
        fed, arrivals = pool.submit(feed), []
        while len(arrivals) < WARM_UP + len(events):
            found = reader.consume(5000, 0.002)
            now = time.time()
            arrivals += [(now, message.value()) for message in found if not message.error()]
        fed.result()
        reader.close()
        delays = [at - float(msgspec.json.decode(value)["id"]) for at, value in arrivals[WARM_UP:]]
        time.sleep(2)
        before = cpu_seconds(worker)
        time.sleep(IDLE_SECONDS)
        idle = (cpu_seconds(worker) - before) / IDLE_SECONDS
    return [client, *(np.percentile(delays, [50, 99, 100]) * 1000).tolist(), f"{idle:.1%}"]


def main(count: int = EVENTS, seconds: float = LATENCY_SECONDS) -> None:
    events = examples(count, attributes=8)
    with Broker() as broker:
        run = partial(throughput, broker.address)
        rates = {
            "kafka-python + json + river GaussianNB": run(events[: count // 8], "river"),
            "Quix Streams, no model": run(events[: count // 2], "quix"),
            "streambayes, defaults": run(events),
            "streambayes, NaiveBayes": run(events, model={"kind": "naive"}),
            "streambayes, kafka-python": run(
                events[: count // 3], kafka={"client": "kafka-python"}
            ),
            "streambayes, late labels": run(events, late=True),
        }
        river, quix, inline, *_ = rates.values()
        print_table(
            "Labelled events of 8 numeric attributes. A late label counts as a message.",
            ["Loop", "messages per CPU-second", "x river loop", "x Quix", "x defaults"],
            [
                [name, rate, rate / river, rate / quix, rate / inline]
                for name, rate in rates.items()
            ],
        )
        print_table(
            f"From produce to committed prediction at {RATE:,} events a second, and idle CPU.",
            ["Client", "median ms", "p99 ms", "max ms", "idle, of one core"],
            (
                latency_and_idle(broker.address, name, seconds)
                for name in ("confluent", "kafka-python")
            ),
        )


if __name__ == "__main__":
    main()
