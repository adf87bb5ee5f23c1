"""Rows in the standard envelopes, as their producers write them."""

SOURCE = {"version": "3.0.0", "connector": "postgresql", "db": "shop", "table": "orders", "lsn": 7}
CONNECT_TYPES = {str: "string", int: "int64", float: "double", bool: "boolean"}


def change(op, before=None, after=None):
    return {"before": before, "after": after, "source": SOURCE, "op": op, "ts_ms": 1}


def schema_of(value, types):
    """`types` has the schemas of fields that are not plain, by name."""
    if not isinstance(value, dict):
        return {"type": CONNECT_TYPES.get(type(value), "string"), "optional": True}
    fields = [
        (types.get(name) or schema_of(item, types)) | {"field": name}
        for name, item in value.items()
    ]
    return {"type": "struct", "fields": fields, "optional": True}


def connect(payload, **types):
    return {"schema": schema_of(payload, types), "payload": payload}


def cloud_event(data, **attributes):
    fixed = {"specversion": "1.0", "id": "ce-1", "source": "/shop", "type": "order.placed"}
    return fixed | {"data": data} | attributes
