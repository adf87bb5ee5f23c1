"""An issuer of OAuth tokens on loopback, which also checks them, and MSK's, for the test broker."""

import base64
import hashlib
import hmac
import json
import secrets
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

CLIENT_ID = "classifier"
CLIENT_SECRET = "client-secret-123"
AWS_KEY_ID = "FAKEKEYID"
AWS_SECRET = "fake-aws-secret"
AWS_REGION = "eu-west-1"


def msk_expiry(token):
    """When the token ends, if it is a URL that AWS Signature Version 4 signed with our key."""
    url = urlsplit(base64.urlsafe_b64decode(token + "==").decode())
    query = dict(parse_qsl(url.query))
    signature = query.pop("X-Amz-Signature")
    del query["User-Agent"]
    stamp = query["X-Amz-Date"]
    scope = [stamp[:8], AWS_REGION, "kafka-cluster", "aws4_request"]
    canonical_query = urlencode(sorted(query.items()), quote_via=quote)
    no_body = hashlib.sha256().hexdigest()
    request = f"GET\n/\n{canonical_query}\nhost:{url.netloc}\n\nhost\n{no_body}"
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{AWS_SECRET}".encode()
    for part in [*scope, f"AWS4-HMAC-SHA256\n{stamp}\n{'/'.join(scope)}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    if key.hex() != signature or query["Action"] != "kafka-cluster:Connect":
        return 0
    return datetime.fromisoformat(stamp).timestamp() + int(query["X-Amz-Expires"])


class Issuer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.lifetime = 3600
        self.down = False
        self.expiries = {}
        self.requests = []

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        issuer = self.server
        form = self.rfile.read(int(self.headers["Content-Length"])).decode()
        issuer.requests.append(dict(parse_qsl(form)))
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        if issuer.down:
            return self._reply(503, "down")
        if login != f"{CLIENT_ID}:{CLIENT_SECRET}":
            return self._reply(401, {"error": "invalid_client", "error_description": login})
        token = f"oauth.{secrets.token_hex()}"
        issuer.expiries[token] = time.time() + issuer.lifetime
        return self._reply(200, {"access_token": token, "expires_in": issuer.lifetime})

    def do_GET(self):
        token = self.path[1:]
        expires = self.server.expiries.get(token, 0) if "." in token else msk_expiry(token)
        self._reply(200 if expires > time.time() else 401, int(expires * 1000))

    def _reply(self, status, content):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass
