"""`streambayes run`: the worker."""

import gc
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

ConfigOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="TOML settings. STREAMBAYES_* variables override them."),
]


def run(
    config: ConfigOption = None,
    until_idle: Annotated[bool, typer.Option("--until-idle", help="Exit once caught up.")] = False,
) -> None:
    """Predict the events of a Kafka topic, and learn from their labels."""
    from consumers.settings import load_settings

    settings = load_settings(config)

    from consumers.monitoring.exchange import exchanging
    from consumers.monitoring.logs import configure_logging
    from consumers.monitoring.monitor import Monitor
    from consumers.web import serve
    from consumers.worker import Worker

    configure_logging(settings.log)
    monitor = Monitor(settings)
    worker = Worker(settings, monitor)

    def stop(*_: object) -> None:
        _on_signals(signal.SIG_DFL)
        worker.stop()

    _on_signals(stop)
    # The worker has its own thread, so that a signal handler never runs inside a client's call.
    with (
        serve(settings, monitor, worker.served),
        exchanging(monitor.figures),
        ThreadPoolExecutor(1, "worker") as thread,
    ):
        gc.freeze()
        thread.submit(worker.run, until_idle).result()


def _on_signals(handler: Any) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handler)
