"""Times a stream through `evaluate`, HTTP and Kafka, in CPU microseconds a row."""

import asyncio
import io
import json
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from fastapi import FastAPI

import streambayes as sb
from benchmarks.measure import cpu_seconds
from benchmarks.shapes import Stream
from consumers.cli import app
from consumers.monitoring.monitor import Monitor
from consumers.settings import Settings
from consumers.web.app import create_app
from consumers.worker import Worker
from consumers.worker.models.served import Served, ServedModel
from tests.consumers.worker.stage import Stage


def write_file(data: Stream, stem: Path) -> Path:
    """CSV where all rows have the same keys in the same order, and else JSON Lines."""
    if len(set(map(tuple, data.rows))) > 1:
        return write_json_lines(data, stem)
    data.frame().assign(label=data.labels).to_csv(path := stem.with_suffix(".csv"), index=False)
    return path


def write_json_lines(data: Stream, stem: Path) -> Path:
    pairs = zip(data.rows, data.labels, strict=True)
    lines = "\n".join(json.dumps(row | {"label": label}) for row, label in pairs)
    (path := stem.with_suffix(".jsonl")).write_text(lines)
    return path


def command_seconds(*arguments: object, repeats: int = 3) -> float:
    """The CPU time of a command in this process, and so without Python's start."""

    def run() -> None:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            app(list(map(str, arguments)), standalone_mode=False)

    return cpu_seconds(run, repeats)


def evaluate_us(kind: str, data: Stream, path: Path) -> float:
    kinds = [f"--kind={name}={value}" for name, value in (data.kinds or {}).items()]
    seconds = command_seconds("evaluate", path, "--model", kind, "--json", *kinds, repeats=1)
    return seconds / len(data.rows) * 1e6


def our_app(kind: str, data: Stream) -> FastAPI:
    model = sb.MODELS[kind](kinds=data.kinds)
    model.process(data.rows, data.labels, predict=False)
    settings = Settings(kafka={"bootstrap_servers": "127.0.0.1:9092"})
    return create_app(settings, Monitor(settings).figures, Served(ServedModel(model)))


def post_us(app: FastAPI, data: Stream) -> float:
    """One event a request, straight into the application: no socket and no client."""
    bodies = [json.dumps({"features": row}).encode() for row in data.rows]
    scope = {"type": "http", "method": "POST", "path": "/predict", "query_string": b""}
    headers = [(b"host", b"127.0.0.1"), (b"content-type", b"application/json")]

    async def send(message: Any) -> None:
        if message.get("status", 200) != 200:
            raise RuntimeError(f"POST /predict answered {message['status']}")

    async def post_all() -> None:
        for body in bodies:

            async def receive(body: bytes = body) -> dict[str, Any]:
                return {"type": "http.request", "body": body}

            await app(scope | {"headers": headers}, receive, send)

    return cpu_seconds(lambda: asyncio.run(post_all()), 2) / len(bodies) * 1e6


def events(data: Stream) -> list[dict[str, Any]]:
    pairs = enumerate(zip(data.rows, data.labels, strict=True))
    return [{"id": n, "features": row, "label": label} for n, (row, label) in pairs]


class _Stopwatch(Monitor):
    """A monitor that notes the process's CPU time when the worker starts, and at its last event."""

    started = ended = 0.0

    def ready(self, *arguments: Any) -> None:
        super().ready(*arguments)
        self.started = self.started or time.process_time()

    def committed(self, *arguments: Any) -> None:
        before = self.figures.process.events
        super().committed(*arguments)
        if self.figures.process.events > before:
            self.ended = time.process_time()


def worker_us(kind: str, data: Stream, stage: Stage) -> float:
    """A new group's worker, exactly-once and monitored, on the backlog in the stage's topic."""
    model = {"kind": kind} | ({"kinds": data.kinds} if data.kinds else {})
    settings = stage.settings(kafka={"group": f"{stage.name}-{kind}"}, model=model)
    watch = _Stopwatch(settings)
    Worker(settings, watch).run(until_idle=True)
    return (watch.ended - watch.started) / watch.figures.process.events * 1e6
