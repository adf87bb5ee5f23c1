"""The commands for files: a CSV beside pandas and Vowpal Wabbit, then each format by size."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.datasets import dump_svmlight_file

from benchmarks import peers, shapes
from benchmarks.interfaces import command_seconds
from benchmarks.measure import cpu_seconds, print_table

CELLS = 4_000_000  # in each CSV
ROWS = 200_000  # of a large file in each format
SMALL_ROWS = 1_000
SHAPES: dict[str, tuple[int, Callable[[int], shapes.Stream]]] = {
    "8 numbers": (8, shapes.numeric),
    "100 numbers": (100, partial(shapes.numeric, attributes=100)),
    "1,000 numbers": (1_000, partial(shapes.numeric, attributes=1_000)),
    "100 classes": (40, partial(shapes.numeric, classes=100)),
    "20 categories": (20, shapes.categorical),
    "text": (20, shapes.text),
}
# A child's peak memory starts from its parent's, so a small process stands between them.
_PEAK = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status > 0)
"""


def _process_cost(program: str, *arguments: object) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a Python program in a process of its own."""
    command = [sys.executable, "-c", _PEAK, sys.executable, "-c", program, *map(str, arguments)]
    seconds, peak = subprocess.check_output(command).split()
    return float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def _evaluate_cost(path: Path) -> tuple[float, float]:
    program = "from consumers.cli import main; main()"
    return _process_cost(program, "evaluate", path, "--model", "naive")


def _beside_peers(scratch: Path, cells: int) -> Iterator[list[object]]:
    path, model = scratch / "data.csv", scratch / "model"
    for name, (width, make) in SHAPES.items():
        data = make(cells // width)
        rows = len(data.rows)
        data.frame().assign(label=data.labels).to_csv(path, index=False)
        wabbit = peers.wabbit_file(data, scratch / "data.vw")
        del data
        pandas = cpu_seconds(partial(pd.read_csv, path))
        ours = [
            command_seconds("evaluate", path, "--model", "naive"),
            command_seconds("train", path, "--model", "naive", "--out", model),
            command_seconds("predict", path, "--model-file", model, "--out", scratch / "out.csv"),
        ]
        whole_pandas, _ = _process_cost("import pandas, sys; pandas.read_csv(sys.argv[1])", path)
        whole_ratio = _evaluate_cost(path)[0] / whole_pandas
        times = [seconds / rows * 1e6 for seconds in (*ours, pandas)]
        yield [name, rows, *times, wabbit, max(ours) / pandas, whole_ratio]


def _csv(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False).encode()


def _zip(frame: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", _csv(frame))
    return file.getvalue()


def _events(frame: pd.DataFrame) -> bytes:
    features = frame.drop(columns="label").to_dict("records")
    events = pd.DataFrame({"features": features, "label": frame["label"]})
    return events.to_json(orient="records", lines=True).encode()


def _excel(frame: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    frame.to_excel(file, index=False, engine="xlsxwriter")
    return file.getvalue()


def _arff(frame: pd.DataFrame) -> bytes:
    numbers = "".join(f"@attribute {name} numeric\n" for name in frame.columns[:-1])
    header = f"@relation data\n{numbers}@attribute label {{c0,c1}}\n@data\n"
    return (header + frame.to_csv(index=False, header=False)).encode()


def _libsvm(frame: pd.DataFrame) -> bytes:
    file = io.BytesIO()
    dump_svmlight_file(frame.drop(columns="label"), frame["label"] == "c1", file)
    return file.getvalue()


FORMATS: dict[str, Callable[[pd.DataFrame], bytes]] = {
    "CSV": _csv,
    "CSV with NA in each column": lambda f: (
        f.mask(f.isin(f.iloc[::50])).to_csv(na_rep="NA", index=False).encode()
    ),
    "CSV with decimal commas": lambda f: f.to_csv(sep=";", decimal=",", index=False).encode(),
    "CSV, gzip": lambda frame: gzip.compress(_csv(frame), 6),
    "CSV, zip": _zip,
    "CSV, xz": lambda frame: lzma.compress(_csv(frame), preset=1),
    "CSV, bz2": lambda frame: bz2.compress(_csv(frame)),
    "aligned by spaces": lambda frame: frame.to_string(index=False).encode(),
    "JSON Lines": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "JSON Lines of events": _events,
    "Parquet": lambda frame: frame.to_parquet(),
    "Excel": _excel,
    "ARFF": _arff,
    "LIBSVM": _libsvm,
}


def _by_format(scratch: Path, rows: int) -> Iterator[list[object]]:
    data = shapes.numeric(rows)
    frame = data.frame().assign(label=data.labels)
    small, large = scratch / "small", scratch / "large"
    for name, write in FORMATS.items():
        small.write_bytes(write(frame[:SMALL_ROWS]))
        large.write_bytes(write(frame))
        small_seconds, small_megabytes = min(_evaluate_cost(small) for _ in range(2))
        _, megabytes = _evaluate_cost(large)
        each = command_seconds("evaluate", large, "--model", "naive") / rows * 1e6
        yield [name, small_seconds, small_megabytes, each, megabytes]


def _by_size(scratch: Path, rows: int) -> Iterator[list[object]]:
    data = shapes.numeric(rows)
    header, _, body = _csv(data.frame().assign(label=data.labels)).partition(b"\n")
    path = scratch / "long.csv"
    for copies in (5, 50):
        with path.open("wb") as file:
            file.writelines([header, b"\n", *[body] * copies])
        yield [rows * copies, os.path.getsize(path) / 1e6, *_evaluate_cost(path)]


def main(cells: int = CELLS, rows: int = ROWS) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        print_table(
            "CPU microseconds a row of CSV with `naive`, without Python's start. pandas only "
            "reads. The last column compares whole processes, start included.",
            [
                *["shape", "rows", "evaluate", "train", "predict", "pandas.read_csv"],
                *["Vowpal Wabbit", "our slowest / pandas", "evaluate / pandas, whole"],
            ],
            _beside_peers(scratch, cells),
        )
        print_table(
            f"`evaluate --model naive` on 8 numbers: a whole process on {SMALL_ROWS:,} rows, and "
            f"{rows:,} rows without Python's start.",
            ["format", "small, CPU seconds", "small, peak MB", "large, us a row", "large, peak MB"],
            _by_format(scratch, rows),
        )
        print_table(
            "The same on long CSV files, as a whole process.",
            ["rows", "file MB", "CPU seconds", "peak MB"],
            _by_size(scratch, rows),
        )
