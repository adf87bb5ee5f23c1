"""AdaptiveBayes with late labels through Apache Kafka, beside the library at the same delay."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from benchmarks.late_streams import Stream, fraud_handbook, library_risks, untimed
from benchmarks.measure import print_table
from benchmarks.workers import paced, start_workers, wait_until_read
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage

PARTITIONS = 4


def replay(stage: Stage, stream: Stream, rate: float | None, default_label: Any) -> int:
    """Send events and labels with their own timestamps, in that order. Returns their number."""
    times = (stream.times * 1000).astype(int).tolist()
    delay = int(stream.delay * 1000)
    count = len(times)
    labelled = 0
    labels_sent = 0
    for numbers in paced(count, rate) if rate else [range(count)]:
        for n in numbers:
            while times[labelled] + delay <= times[n]:
                if (label := stream.labels[labelled]) != default_label:
                    message = {"id": labelled, "label": label}
                    stage.send("labels", [message], False, timestamp=times[labelled] + delay)
                    labels_sent += 1
                labelled += 1
            event = {"id": n, "features": stream.rows[n]}
            stage.send("events", [event], False, timestamp=times[n])
    stage.producer.flush()
    return count + labels_sent


def service_risks(
    broker: Broker, stream: Stream, workers: int, rate: float | None, default_label: Any = None
) -> np.ndarray:
    """With no `rate`, the stream is sent as fast as it can be, and so becomes a backlog."""
    wait = stream.delay if default_label else 2 * stream.delay
    join = {"expire_seconds": float(wait), "default_label": default_label}
    with closing(Stage(broker.address, PARTITIONS, PARTITIONS, join=join)) as stage:
        processes = start_workers(stage, workers)
        wait_until_read(stage, replay(stage, stream, rate, default_label), 900)
        for process in processes:
            process.stop()
        rare_class = str(stream.rare_class)
        risks = {p["id"]: p["probabilities"].get(rare_class, 0.0) for p in stage.predictions()}
    return np.array([risks[n] for n in range(len(stream.rows))])


def compare(
    broker: Broker, stream: Stream, runs: list[tuple[int, float | None]], default_label: Any = None
) -> None:
    library = stream.scores(library_risks(stream))

    def rows() -> Iterator[list[object]]:
        yield ["the library", *library.values()]
        for workers, rate in runs:
            risks = service_risks(broker, stream, workers, rate, default_label)
            pace = f"{rate:,} events a second" if rate else "a backlog"
            yield [f"{workers} worker{'s' * (workers > 1)}, {pace}", *stream.scores(risks).values()]

    labels = "only the rare labels" if default_label else "all labels"
    print_table(f"{stream.name}, with {labels}.", ["Where", *library], rows())


def main() -> None:
    fraud = fraud_handbook()
    with Broker() as broker:
        compare(broker, fraud, [(1, None), (2, None), (2, 2000)], default_label="genuine")
        compare(broker, fraud, [(1, None), (4, 2000)])
        for stream in (untimed("streams", "elec2"), untimed("delayed", "hotel_bookings")):
            compare(broker, stream, [(1, None), (4, 400)])


if __name__ == "__main__":
    main()
