"""The dashboard's routes: the page, its files, the figures that it polls, and "Try an event"."""

from __future__ import annotations

from importlib.resources import files
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from consumers.charts import plotly_js, shared_file
from consumers.messages import Decoder
from consumers.monitoring.figures import Figures
from consumers.web.trial import try_event
from consumers.web.view import view

if TYPE_CHECKING:
    from consumers.worker.models.served import Served

POLICY = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:"
}
OWN_FILES = ("dashboard.css", "dashboard.js", "request.js", "try.js")
SHARED_FILES = ("theme.css", "draw.js")


def router(figures: Figures, served: Served) -> APIRouter:
    routes = APIRouter()
    page = files("consumers.web") / "page"
    decoder = Decoder(figures.settings.messages)

    @routes.get("/")
    def index() -> Response:
        return Response((page / "index.html").read_bytes(), 200, POLICY, "text/html")

    @routes.get("/page/plotly.js")
    def plotly() -> Response:
        headers = {"Cache-Control": "private, max-age=86400"}
        return Response(plotly_js(), 200, headers, "text/javascript")

    @routes.get("/page/{name}")
    def file(name: str) -> Response:
        if name not in OWN_FILES + SHARED_FILES:
            return Response(status_code=404)
        text = shared_file(name) if name in SHARED_FILES else (page / name).read_text("utf-8")
        return Response(text, media_type="text/css" if name.endswith("css") else "text/javascript")

    @routes.get("/view")
    def current(
        span: Literal["recent", "day"] = "recent",
        utc_offset: Annotated[int, Query(ge=-86400, le=86400)] = 0,
    ) -> Response:
        body = msgspec.json.encode(view(figures, span == "day", utc_offset))
        return Response(body, 200, {"Cache-Control": "no-store"}, "application/json")

    @routes.post("/try")
    async def trial(request: Request) -> Response:
        html = await run_in_threadpool(try_event, served, decoder, await request.body())
        return Response(html, 200, POLICY, "text/html")

    return routes
