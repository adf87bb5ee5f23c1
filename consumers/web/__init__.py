"""The worker's HTTP side: the dashboard, `/metrics`, the health checks and `POST /predict`."""

from consumers.web.server import serve

__all__ = ["serve"]
