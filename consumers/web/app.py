"""The HTTP application."""

from __future__ import annotations

from importlib.metadata import version
from typing import TYPE_CHECKING

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from consumers.monitoring.figures import Figures
from consumers.monitoring.metrics import FiguresCollector
from consumers.web import dashboard, predict
from consumers.web.access import Access

if TYPE_CHECKING:
    from consumers.settings import Settings
    from consumers.worker.models.served import Served


def create_app(settings: Settings, figures: Figures, served: Served) -> FastAPI:
    # FastAPI's pages for the OpenAPI document load scripts from the internet, so they are off.
    app = FastAPI(
        title="streambayes",
        version=version("streambayes"),
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.add_middleware(Access, token=settings.http.read_token())
    app.add_middleware(RequestBodyLimitMiddleware, settings.http.max_body_bytes)
    predict.add_route(app, served, settings.messages)
    app.include_router(dashboard.router(figures, served), include_in_schema=False)

    registry = CollectorRegistry()
    registry.register(FiguresCollector(figures))
    ProcessCollector(registry=registry)

    @app.get("/metrics", response_class=PlainTextResponse)
    def metrics() -> Response:
        """This worker's figures, for Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz", response_class=PlainTextResponse)
    async def healthz() -> Response:
        """503 when the worker's loop is stuck."""
        if figures.health.is_stuck(figures.clock()):
            return PlainTextResponse("stuck", 503)
        return PlainTextResponse("ok")

    @app.get("/readyz", response_class=PlainTextResponse)
    async def readyz() -> Response:
        """503 while Kafka does not answer, and until the worker has restored its state."""
        if not figures.health.broker_reachable:
            return PlainTextResponse("Kafka does not answer", 503)
        if not figures.health.ready:
            return PlainTextResponse("restoring", 503)
        return PlainTextResponse("ok")

    return app
