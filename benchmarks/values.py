"""Vectors, bags, nested values, formatted numbers and ever-new ids, through each interface."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import streambayes as sb
from benchmarks import interfaces, shapes
from benchmarks.measure import batch_us, one_row_us, print_table
from benchmarks.shapes import Stream
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage

ROWS = 40_000
REQUESTS = 1000
KINDS = ("naive", "adaptive")


def _with(rows: int, name: str, value: Callable[[int], Any]) -> Stream:
    """Seven numbers, and one more attribute made from a random number below a billion."""
    records, labels, _ = shapes.numeric(rows, 7)
    draws = np.random.default_rng(0).integers(10**9, size=rows).tolist()
    return Stream([row | {name: value(n)} for row, n in zip(records, draws, strict=True)], labels)


def _nested(rows: int) -> Stream:
    records, labels, _ = shapes.numeric(rows, 8)
    halves = ([*row.items()] for row in records)
    return Stream([{"a": dict(pairs[:4]), "b": dict(pairs[4:])} for pairs in halves], labels)


def _embedded(rows: int) -> Stream:
    records, labels, _ = shapes.numeric(rows // 20, 1024)
    return Stream([{"embedding": list(row.values())} for row in records], labels)


SHAPES: dict[str, Callable[[int], Stream]] = {
    "8 numbers": shapes.numeric,
    "the same, nested": _nested,
    "7 and one of 100 cards": lambda rows: _with(rows, "card", lambda n: f"C{n % 100}"),
    "7 and a new card each row": lambda rows: _with(rows, "card", "C{}".format),
    "7 and a price as text": lambda rows: _with(rows, "price", lambda n: f"${n / 1e5:,.2f}"),
    "7 and a bag of 3 tags": lambda rows: _with(
        rows, "tags", lambda n: [f"t{n % size}" for size in (97, 89, 83)]
    ),
    "a vector of 1,024": _embedded,
}


def _times(kind: str, data: Stream, path: Path, stage: Stage) -> list[float]:
    make = sb.MODELS[kind]
    asked = data.head(REQUESTS)
    return [
        one_row_us(make, data.rows, data.labels, 2),
        batch_us(make, data.rows, data.labels, 2),
        batch_us(make, pa.Table.from_pylist(data.rows), data.labels, 2),
        interfaces.evaluate_us(kind, data, path),
        interfaces.post_us(interfaces.our_app(kind, asked), asked),
        interfaces.worker_us(kind, data, stage),
    ]


def _table(rows: int, scratch: Path, address: str) -> Iterator[list[object]]:
    for name, make in SHAPES.items():
        data = make(rows)
        path = interfaces.write_json_lines(data, scratch / "rows")
        with closing(Stage(address)) as stage:
            stage.send("events", interfaces.events(data))
            for kind in KINDS:
                yield [name, kind, *_times(kind, data, path, stage)]


def main(rows: int = ROWS) -> None:
    with tempfile.TemporaryDirectory() as scratch, Broker() as broker:
        print_table(
            "CPU microseconds a row, to predict and learn from an empty model; POST /predict only "
            "predicts. evaluate reads JSON Lines.",
            ["row", "model", "one row", "dicts", "Arrow", "evaluate", "POST /predict", "Kafka"],
            _table(rows, Path(scratch), broker.address),
        )
