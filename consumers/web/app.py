"""The HTTP application."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fastapi import FastAPI
from fastapi.responses import PlainTextResponse

from consumers.monitoring.figures import Figures
from consumers.monitoring.status import is_stuck

if TYPE_CHECKING:
    from consumers.settings import Settings


def create_app(settings: Settings, figures: Figures) -> FastAPI:
    app = FastAPI(title="streambayes", docs_url=None, redoc_url=None)

    @app.get("/healthz")
    async def healthz() -> PlainTextResponse:
        """503 when the worker's loop is stuck."""
        return PlainTextResponse("stuck", 503) if is_stuck(figures) else PlainTextResponse("ok")

    @app.get("/readyz")
    async def readyz() -> PlainTextResponse:
        """503 until the worker has restored its state."""
        return PlainTextResponse("ok") if figures.ready else PlainTextResponse("restoring", 503)

    return app
