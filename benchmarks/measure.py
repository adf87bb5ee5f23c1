"""CPU timing and Markdown tables."""

import gc
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any


def cpu_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of this process over several runs of `job`."""
    times = []
    for _ in range(repeats):
        gc.collect(0)
        started = time.process_time()
        job()
        times.append(time.process_time() - started)
    return min(times)


def one_row_us(
    make: Callable[[], Any], rows: Sequence[Any], labels: Sequence[Any], repeats: int = 3
) -> float:
    """Microseconds of `predict_proba_one` and `learn_one` a row, from an empty model."""

    def job(count: int = len(rows)) -> None:
        model = make()
        predict, learn = model.predict_proba_one, model.learn_one
        for row, label in zip(rows[:count], labels, strict=False):
            predict(row)
            learn(row, label)

    job(20)  # compiles or loads whatever the model needs
    return cpu_seconds(job, repeats) / len(rows) * 1e6


def batch_us(make: Callable[[], Any], frame: Any, labels: Any, repeats: int = 3) -> float:
    """Microseconds of `predict_learn_many` a row, from an empty model."""
    make().predict_learn_many(frame[:20], labels[:20])
    return cpu_seconds(lambda: make().predict_learn_many(frame, labels), repeats) / len(frame) * 1e6


def figure(value: object) -> str:
    """A number to about three digits, a dash for None, and anything else as it is."""
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else str(value)


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print each row as it comes."""
    print(f"\n{title}\n\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(figure, row))} |", flush=True)
