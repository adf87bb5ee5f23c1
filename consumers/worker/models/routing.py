"""Which worker owns a key's model: the one that has the key's slot of the join topic."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

from streambayes.keyed.groups import as_key


def keys_of(rows: Sequence[Any], per: str) -> list[str | None]:
    """Each row's key, or None if it has none."""
    values = [row.get(per) for row in rows]
    return [value if type(value) is str and value else _key(value, per) for value in values]


def slot_of_key(key: str, slots: int) -> int:
    return crc32(key.encode()) % slots


def slot_task(slot: int) -> str:
    return f"join-{slot}"


def _key(value: Any, per: str) -> str | None:
    try:
        return as_key(value, per)
    except ValueError:
        return None
