"""The cost of many keys, many classes, stray labels and values that never repeat."""

import gc
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import psutil

import streambayes as sb
from benchmarks import shapes
from benchmarks.measure import batch_us, cpu_seconds, one_row_us, print_table

MAKERS: dict[str, Callable[[], Any]] = dict(sb.MODELS)
KEYS = 1000
TENANTS = 10_000


def by_classes() -> Iterator[list[object]]:
    few, many = (shapes.numeric(5000, 8, classes) for classes in (100, 1000))
    for kind, make in MAKERS.items():
        single = [one_row_us(make, each.rows, each.labels, repeats=1) for each in (few, many)]
        batch = [batch_us(make, each.frame(), each.labels, repeats=1) for each in (few, many)]
        yield [kind, *single, single[1] / single[0], *batch, batch[1] / batch[0]]


def _ids(count: int, columns: int) -> list[dict[str, str]]:
    return [{f"id{j}": f"{j}-{i}" for j in range(columns)} for i in range(count)]


def burst() -> Iterator[list[object]]:
    rows = _ids(14_000, 7)
    for kind in ("naive", "adaptive"):
        model = MAKERS[kind]()
        model.learn_many(rows, ["a", "b"] * 7000)
        before = model.nbytes
        tracemalloc.start()
        model.learn_many(rows[:1000], [f"stray {i}" for i in range(1000)])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        model.learn_many(rows[:1250], ["a", "b"] * 625)
        yield [kind, before / 1e6, peak / 1e6, model.nbytes / 1e6, len(model.classes)]


def pauses() -> Iterator[list[object]]:
    """Without Python's collector of cycles, whose pauses depend on the whole program."""
    streams = {
        "one id": _ids(40_000, 1),
        "ten ids": _ids(30_000, 10),
        "text, every word new": [
            {"body": " ".join(x.values()).replace("-", "_")} for x in _ids(30_000, 10)
        ],
    }
    gc.disable()
    for name, rows in streams.items():
        longest = []
        for kind in ("naive", "adaptive"):
            model = MAKERS[kind](kinds={"body": "text"})
            model.warm_up()
            times = [time.thread_time()]
            for i, x in enumerate(rows):
                model.learn_one(x, i % 3 == 0)
                times.append(time.thread_time())
            longest.append(1000 * float(np.diff(times).max()))
        yield [name, *longest]
    gc.enable()


def _keyed(count: int, keys: int) -> tuple[list[dict[str, Any]], list[str]]:
    rows, labels, _ = shapes.numeric(count)
    chosen = np.random.default_rng(0).permutation(count) % keys
    return [x | {"tenant": f"t{key}"} for x, key in zip(rows, chosen, strict=True)], labels


def keyed_batches() -> Iterator[list[object]]:
    rows, labels = _keyed(40 * KEYS, KEYS)
    for kind in ("naive", "adaptive"):
        models = [MAKERS[kind](), sb.PerKey(MAKERS[kind](), "tenant")]
        for model in models:
            model.learn_many(rows, labels)
        for size in (KEYS, 10 * KEYS):
            jobs = [partial(model.process, rows[:size], labels[:size]) for model in models]
            one, keyed = (cpu_seconds(job) / size * 1e6 for job in jobs)
            yield [kind, size, one, keyed, one / keyed]


def many_keys() -> Iterator[list[object]]:
    rows, labels = _keyed(10 * TENANTS, TENANTS)
    for kind in ("naive", "adaptive"):
        model = sb.PerKey(MAKERS[kind](), "tenant")
        model.warm_up()
        before = psutil.Process().memory_info().rss
        create = cpu_seconds(partial(model.learn_many, rows, labels), repeats=1)
        held = psutil.Process().memory_info().rss - before
        save = cpu_seconds(model.to_bytes, repeats=1)
        data = model.to_bytes()
        load = cpu_seconds(partial(sb.from_bytes, data), repeats=1)
        use = cpu_seconds(partial(sb.from_bytes(data).process, rows), repeats=1)
        yield [kind, create, held / TENANTS / 1e3, len(data) / TENANTS / 1e3, save, load, use]


def main() -> None:
    print_table(
        f"{TENANTS:,} keys with 10 labelled rows each. CPU seconds for all, and kB for each.",
        ["kind", "create and learn", "kB held", "kB saved", "save", "load", "first use of each"],
        many_keys(),
    )
    print_table(
        f"CPU microseconds a row of `process` on labelled dicts, over {KEYS:,} keys.",
        ["kind", "rows a batch", "one model", "PerKey", "share of the throughput"],
        keyed_batches(),
    )
    print_table(
        "CPU microseconds a row, from an empty model, by the number of classes.",
        ["kind", "one row, 100", "1,000", "ratio", "batch, 100", "1,000", "ratio"],
        by_classes(),
    )
    print_table(
        "1,000 one-off labels and then 1,250 real ones, into a model of 98,000 categories.",
        ["kind", "MB before", "MB more at the peak", "MB after", "classes after"],
        burst(),
    )
    print_table(
        "The longest `learn_one`, in CPU milliseconds, on values that never repeat.",
        ["rows", "naive", "adaptive"],
        pauses(),
    )
