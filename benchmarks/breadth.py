"""Every classifier, through every interface, on every shape of row, beside the peers."""

import gc
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import streambayes as sb
from benchmarks import interfaces, peers
from benchmarks.measure import batch_us, figure, one_row_us, print_table
from benchmarks.moa import NAIVE_BAYES, run_moa
from benchmarks.shapes import SHAPES, Stream
from tests.broker.server import Broker
from tests.consumers.worker.stage import Stage

ROWS = 20_000
REQUESTS = 300
RIVER_SHARE = 10  # river takes a tenth of the rows, to keep the run short

# An interface, our four models' times, river's, and the other peers'.
Line = tuple[str, list[float], float | None, dict[str, float | None]]


def _lines(data: Stream, moa: float | None, scratch: Path, address: str) -> Iterator[Line]:
    makers = [partial(model, kinds=data.kinds) for model in sb.MODELS.values()]
    few, quarter = data.head(len(data.rows) // RIVER_SHARE), data.head(len(data.rows) // 4)

    ours = [one_row_us(make, quarter.rows, quarter.labels, 2) for make in makers]
    river = one_row_us(partial(peers.river_model, data.values), few.rows, few.labels, 1)
    wabbit = one_row_us(partial(peers.Wabbit, data), few.rows, few.labels, 1)
    yield "one row", ours, river, {"Vowpal Wabbit": wabbit}

    frame = data.frame()
    ours = [batch_us(make, frame, data.labels, 2) for make in makers]
    yield "batch", ours, river, {"scikit-learn": peers.scikit_learn(data), "MOA": moa}

    path = interfaces.write_file(data, scratch / "all")
    ours = [interfaces.evaluate_us(kind, data, path) for kind in sb.MODELS]
    river = peers.river_file(few, interfaces.write_file(few, scratch / "few"))
    yield "evaluate", ours, river, {"Vowpal Wabbit": peers.wabbit_file(data, scratch / "all.vw")}

    asked = data.head(REQUESTS)
    ours = [interfaces.post_us(interfaces.our_app(kind, few), asked) for kind in sb.MODELS]
    yield "POST /predict", ours, interfaces.post_us(peers.river_app(few), asked), {}

    with closing(Stage(address)) as stage:
        stage.send("events", interfaces.events(data))
        ours = [interfaces.worker_us(kind, data, stage) for kind in sb.MODELS]
        river = peers.river_kafka(few, address, stage.topics["events"], stage.topics["predictions"])
    yield "Kafka", ours, river, {}


def _table(streams: dict[str, Stream]) -> Iterator[list[object]]:
    frames = {
        name: data.frame().assign(label=data.labels)
        for name, data in streams.items()
        if data.values != "text"
    }
    results = run_moa(NAIVE_BAYES, list(frames.values()), 0.5)
    moa = {name: us for name, (_, us) in zip(frames, results, strict=True)}
    with tempfile.TemporaryDirectory() as scratch, Broker() as broker:
        for name, data in streams.items():
            for interface, ours, river, others in _lines(
                data, moa.get(name), Path(scratch), broker.address
            ):
                rest = ", ".join(f"{peer} {figure(us)}" for peer, us in others.items() if us)
                yield [name, interface, *ours, river, river and river / max(ours), rest or None]


def main(rows: int = ROWS) -> None:
    streams = {name: make(rows) for name, make in SHAPES.items()}
    for model in sb.MODELS.values():
        model().warm_up()
    gc.freeze()
    print_table(
        "CPU microseconds a row, to predict and learn; POST /predict only predicts. river, "
        "scikit-learn and MOA run naive Bayes, and Vowpal Wabbit logistic regression. river has no "
        "test-then-train in batch, so its one-row time stands there; scikit-learn fits and then "
        "predicts.",
        ["shape", "interface", *sb.MODELS, "river", "river / our slowest", "other peers"],
        _table(streams),
    )
