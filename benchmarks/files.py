"""Time and memory of `streambayes evaluate` on a file, and on ten times its rows."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb

from benchmarks import data
from benchmarks.measure import print_table

FORMATS = {"csv.gz": "csv", "jsonl": "json", "parquet": "parquet"}
ROWS = 581_010


def _evaluate(path: Path, model: str) -> tuple[int, float, float]:
    """Rows, CPU seconds and peak megabytes of the command, in a process of its own."""
    program = "from consumers.cli import main; main()"
    command = [sys.executable, "-c", program, "evaluate", path, "--json", "--model", model]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        result = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return result["rows"], usage.ru_utime + usage.ru_stime, megabytes


def _write(path: Path, rows: int, format_: str) -> None:
    # In another process, because a child's peak memory starts from its parent's.
    source = data.path("large/covtype_full.csv.gz")
    program = "import duckdb, sys; duckdb.execute(sys.argv[1], sys.argv[2:])"
    query = "SET enable_progress_bar = false;"
    query += f"COPY (FROM read_csv($1) LIMIT {rows}) TO $2 (FORMAT {format_})"
    subprocess.run([sys.executable, "-c", program, query, source, path], check=True)


def _measure(scratch: Path) -> Iterator[list[object]]:
    for suffix, format_ in FORMATS.items():
        paths = [scratch / f"{rows}.{suffix}" for rows in (100, ROWS // 10, ROWS)]
        for path in paths:
            _write(path, int(path.name.partition(".")[0]), format_)
        for model in ["naive", "adaptive"] if format_ == "csv" else ["naive"]:
            start_up = min(_evaluate(paths[0], model)[1] for _ in range(2))
            for path in paths[1:]:
                rows, seconds, megabytes = _evaluate(path, model)
                net = (seconds - start_up) / rows * 1e6
                yield [f"{suffix}, {model}", rows, seconds, net, megabytes]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            f"The covtype stream, read by DuckDB {duckdb.__version__}.",
            ["file and model", "rows", "CPU seconds", "us a row, less start-up", "peak MB"],
            _measure(Path(scratch)),
        )
