"""Starts the cluster, the worker, the dashboard and the feeder, and stops them again."""

import logging
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

from rich.console import Console
from rich.live import Live

import streambayes as sb
from consumers.demo import display, stream
from consumers.demo.feeder import RATE, Feeder
from consumers.kafka import connect
from consumers.kafka.embedded import EmbeddedCluster
from consumers.monitoring.figures import Figures
from consumers.monitoring.logs import configure_logging
from consumers.monitoring.monitor import Monitor
from consumers.web import serve
from consumers.worker import Worker

CHALLENGERS = ("naive", "weighted", "gaussian")
TICK_SECONDS = 0.05
LINE_SECONDS = 2.0


def run_demo(events: int | None, port: int | None) -> None:
    console = Console(highlight=False, markup=False, soft_wrap=True)
    stopping = threading.Event()
    with ExitStack() as stack:
        live = stack.enter_context(Live(console=console, transient=True, auto_refresh=False))
        settings = stack.enter_context(EmbeddedCluster()).settings(
            # The embedded cluster sits out the whole wait, even when an event arrives.
            kafka={"group": "demo", "consumer_options": {"fetch.wait.max.ms": 20}},
            challengers=[{"kind": kind, "name": sb.MODELS[kind].__name__} for kind in CHALLENGERS],
            http={"port": port},
            log={"level": "warning"},
        )
        configure_logging(settings.log)
        library_log = logging.getLogger("streambayes")
        library_log.setLevel(logging.INFO)
        notice = display.CompilingNotice(console)
        library_log.addFilter(notice)
        stack.callback(library_log.removeFilter, notice)
        monitor = Monitor(settings)
        worker = Worker(settings, monitor)
        address = stack.enter_context(serve(settings, monitor, worker.served))
        console.print("Dashboard:", address, style="bold")

        client = stack.enter_context(closing(connect(settings.kafka)))
        producer = stack.enter_context(closing(client.producer()))
        feeder = Feeder(producer, settings.topics.events, events)
        console.print("Classifying patches of outdoor photographs (UCI Image Segmentation).")
        console.print(f"At event {feeder.first_drift:,}, {stream.DRIFT}.")
        if events is None:
            console.print(f"Paced at {RATE} events a second. Ctrl-C ends the demo.")
        worker.warm_up()

        stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        working = stack.enter_context(ThreadPoolExecutor(1, "worker")).submit(worker.run)
        working.add_done_callback(lambda _: stopping.set())
        try:
            seconds = _feed(feeder, monitor.figures, events, live, stopping)
        finally:
            worker.stop()
        working.result()
    console.print(display.summary(monitor.figures, seconds))


def _feed(
    feeder: Feeder, figures: Figures, events: int | None, live: Live, stopping: threading.Event
) -> float:
    """Feed the worker and show its progress. Returns for how many seconds."""
    while not figures.ready and not stopping.is_set():
        time.sleep(TICK_SECONDS)
    began = shown = time.monotonic()
    while not stopping.is_set() and figures.process.events != events:
        feeder.feed(figures.process.events)
        if news := feeder.news():
            live.console.print(news)
        time.sleep(TICK_SECONDS)
        if live.console.is_terminal:
            live.update(display.progress(figures), refresh=True)
        elif time.monotonic() - shown >= LINE_SECONDS:
            shown = time.monotonic()
            live.console.print(display.progress(figures))
    return time.monotonic() - began
