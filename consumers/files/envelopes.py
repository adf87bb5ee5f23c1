"""Reads events as the service does: from the envelope where a row has one, and else flat."""

from collections.abc import Collection

from consumers.files.source import ENVELOPED, Field, Source


def unwrapped(source: Source, envelope: str, kept: Collection[Field | None]) -> list[Field]:
    """The fields, with those beside the envelope read in flat rows only. `kept` stay as they are.

    A field is still `beside_envelope` only if no row would give it.
    """
    beside = [f for f in source.fields if f.beside_envelope and f not in kept]
    if not beside:
        return source.fields
    any_flat = source.connection.sql(f"FROM data WHERE NOT {ENVELOPED} LIMIT 1").fetchall()
    fields = {field.name: field for field in source.fields}
    for outer in beside:
        inner = fields.pop(f"{envelope}.{outer.name}", None)
        if inner:
            fields[outer.name] = (
                _either(inner, outer) if any_flat else inner._replace(name=outer.name)
            )
        elif any_flat:
            fields[outer.name] = _either(outer._replace(cell="NULL"), outer)
    return list(fields.values())


def _either(inner: Field, outer: Field) -> Field:
    type_, cast = (inner.type, "") if inner.type == outer.type else (None, "::VARCHAR")
    cell = f"(CASE WHEN {ENVELOPED} THEN {inner.cell}{cast} ELSE {outer.cell}{cast} END)"
    return Field(outer.name, cell, type_)
