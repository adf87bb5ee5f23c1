"""The dashboard's routes: the page, its files, and the figures that it polls."""

from __future__ import annotations

from importlib.resources import files
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from fastapi import APIRouter, Query, Response

from consumers.charts import plotly_js, shared_file
from consumers.monitoring.figures import Figures
from consumers.web.view import view

if TYPE_CHECKING:
    from consumers.settings import Settings

POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:"
JAVASCRIPT = "text/javascript"
FILES = {"dashboard.css": "text/css", "dashboard.js": JAVASCRIPT, "try.js": JAVASCRIPT}
FILES |= {"elements.js": JAVASCRIPT}


def router(figures: Figures, settings: Settings) -> APIRouter:
    routes = APIRouter()
    page = files("consumers.web") / "page"

    @routes.get("/")
    def index() -> Response:
        headers = {"Content-Security-Policy": POLICY}
        return Response((page / "index.html").read_bytes(), 200, headers, "text/html")

    @routes.get("/page/plotly.js")
    def plotly() -> Response:
        return Response(plotly_js(), 200, {"Cache-Control": "private, max-age=86400"}, JAVASCRIPT)

    @routes.get("/page/{name}")
    def file(name: str) -> Response:
        if name == "theme.css":
            return Response(shared_file(name), media_type="text/css")
        if name not in FILES:
            return Response(status_code=404)
        return Response((page / name).read_bytes(), media_type=FILES[name])

    @routes.get("/view")
    def current(
        span: Literal["recent", "day"] = "recent",
        utc_offset: Annotated[int, Query(ge=-86400, le=86400)] = 0,
    ) -> Response:
        body = msgspec.json.encode(view(figures, settings, span, utc_offset))
        return Response(body, 200, {"Cache-Control": "no-store"}, "application/json")

    return routes
