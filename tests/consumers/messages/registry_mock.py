"""The part of the Schema Registry's REST API that reading needs, on loopback."""

import base64
import io
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import fastavro


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {}
        self.requests = []
        self.status = {}  # path prefix -> the HTTP status to fail with
        self.login = None

    def add(self, schema, kind="AVRO", subject=None, references=()):
        """Register a schema, and return the bytes that start its messages."""
        id_ = len(self.pages) + 1
        page = {"schema": json.dumps(schema), "references": list(references)}
        if kind != "AVRO":  # as the real one does, the mock leaves the default type out
            page["schemaType"] = kind
        self.pages[f"/schemas/ids/{id_}"] = page
        if subject:
            version = {"id": id_, "subject": subject, "version": 1}
            self.pages[f"/subjects/{subject}/versions/1"] = page | version
        return b"\0" + id_.to_bytes(4)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, path = self.server, urlsplit(self.path).path
        registry.requests.append(path)
        failure = [status for start, status in registry.status.items() if path.startswith(start)]
        login = base64.b64decode(self.headers.get("Authorization", "")[6:]).decode()
        if failure:
            self._reply(failure[0], {"error_code": failure[0], "message": "failed"})
        elif registry.login and login != registry.login:
            self._reply(401, {"error_code": 401, "message": f"refused {login}"})
        elif path in registry.pages:
            self._reply(200, registry.pages[path])
        else:
            self._reply(404, {"error_code": 40403, "message": "Schema not found"})

    def _reply(self, status, page):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(page).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_registry():
    with Registry() as registry:
        threading.Thread(target=registry.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield registry
        finally:
            registry.shutdown()


def avro_record(name, /, **fields):
    fields = [{"name": field, "type": type_} for field, type_ in fields.items()]
    return {"type": "record", "name": name, "fields": fields}


def avro_bytes(schema, record):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, record)
    return out.getvalue()
