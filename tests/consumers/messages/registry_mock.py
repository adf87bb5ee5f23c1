"""The part of the Schema Registry's REST API that reading needs, on loopback."""

import base64
import io
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import fastavro


class Registry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = []
        self.requests = []
        self.status = {}  # path prefix -> the HTTP status to fail with
        self.login = None

    def add(self, schema, kind="AVRO", subject=None, references=(), id_=None):
        """Register a schema, and return the bytes that start its messages.

        A Protobuf schema is a file descriptor. A subject may start with a context, as in ":.x:".
        """
        id_ = id_ or len(self.pages) + 1
        page = {"references": list(references), "id": id_, "subject": subject, "version": 1}
        if kind == "PROTOBUF":
            page["schema"] = 'syntax = "proto3";'
            page["serialized"] = base64.b64encode(schema.SerializeToString()).decode()
        else:
            page["schema"] = json.dumps(schema)
        if kind != "AVRO":  # as the real one does, the mock leaves the default type out
            page["schemaType"] = kind
        self.pages.append(page)
        return b"\0" + id_.to_bytes(4)

    def look_up(self, path, query):
        """The page for a path, or the registry's code for its absence."""
        match path.split("/")[1:]:
            case ["subjects", subject, "versions", "1"]:
                found = [page for page in self.pages if page["subject"] == unquote(subject)]
                return self._formatted(found[0], query) if found else 40401
            case ["schemas", "ids", id_, *versions]:
                found = self._by_id(int(id_), query.get("subject"))
                if found and versions:
                    return [{"subject": found[0]["subject"] or "any", "version": 1}]
                return self._formatted(found[0], query) if found else 40403
        return 404

    def _by_id(self, id_, subject):
        """Those under the subject in any context, or else those of the default context."""
        pages = [page for page in self.pages if page["id"] == id_]
        named = [page for page in pages if (page["subject"] or "").rpartition(":")[2] == subject]
        return named or [page for page in pages if ":" not in (page["subject"] or "")]

    def _formatted(self, page, query):
        return page | {"schema": page[query.get("format", "schema")]}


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
        else:
            page = registry.look_up(path, dict(parse_qsl(urlsplit(self.path).query)))
            if isinstance(page, int):
                self._reply(404, {"error_code": page, "message": "Not found"})
            else:
                self._reply(200, page)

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
