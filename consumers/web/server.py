"""Runs the HTTP application on a thread beside the worker."""

from __future__ import annotations

import errno
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import uvicorn

from consumers.errors import UserError
from consumers.monitoring.settings import DEFAULT_PORT, HttpSettings
from consumers.web.app import create_app

if TYPE_CHECKING:
    from consumers.monitoring.monitor import Monitor
    from consumers.settings import Settings
    from consumers.worker.models.served import Served

log = logging.getLogger(__name__)


@contextmanager
def serve(settings: Settings, monitor: Monitor, served: Served) -> Iterator[str | None]:
    """Serve HTTP while the block runs. Logs and yields the address, or None if it is turned off."""
    if not settings.http.enabled:
        yield None
        return
    app = create_app(settings, monitor.figures, served)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(config)
    with _listen(settings.http) as listener:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.http.host, settings.http.host)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        log.info("dashboard at %s", address)
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def _listen(http: HttpSettings) -> socket.socket:
    port = DEFAULT_PORT if http.port is None else http.port
    family = socket.AF_INET6 if ":" in http.host else socket.AF_INET
    try:
        listener = socket.create_server((http.host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise UserError(
                f"cannot listen on {http.host}:{port}: {error.strerror}; "
                "change http.host or http.port"
            ) from None
        if http.port is None:
            return _listen(http.model_copy(update={"port": 0}))
        raise UserError(
            f"port {port} on {http.host} is taken; change http.port (0 takes a free one)"
        ) from None
    # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
