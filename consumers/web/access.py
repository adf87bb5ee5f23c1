"""Who may ask: holders of the token, or without one, this machine."""

import binascii
from base64 import b64decode
from functools import lru_cache
from hmac import compare_digest

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from consumers.monitoring.settings import is_loopback

OPEN_PATHS = ("/healthz", "/readyz")
CHALLENGE = {"WWW-Authenticate": 'Basic realm="streambayes", charset="UTF-8"'}


class Access:
    """The token comes as a bearer token, or from a browser as the password of any user name."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app = app
        self._token = token.encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["path"] in OPEN_PATHS else self._refusal(Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        if self._token is None:
            # A web page could otherwise reach loopback by pointing its own name at it.
            if _names_loopback(headers.get("host", "localhost")):
                return None
            return JSONResponse({"detail": "use localhost as the host, or set http.token"}, 403)
        if compare_digest(_offered(headers.get("authorization", "")), self._token):
            return None
        detail = "send the token as 'Authorization: Bearer TOKEN', or as the password"
        # A browser answers a challenge with a dialog, and the page would never hear of the refusal.
        return JSONResponse(
            {"detail": detail}, 401, None if "x-dashboard" in headers else CHALLENGE
        )


@lru_cache(maxsize=16)
def _names_loopback(host: str) -> bool:
    name = host[1:].partition("]")[0] if host[:1] == "[" else host.partition(":")[0]
    return is_loopback(name.lower())


def _offered(header: str) -> bytes:
    scheme, _, credentials = header.encode("latin-1").partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    try:
        return b64decode(credentials).partition(b":")[2] if scheme.lower() == b"basic" else b""
    except binascii.Error:
        return b""
