"""MongoDB's extended JSON, in which an object of one field, such as `$oid`, stands for a value."""

from datetime import datetime
from typing import Any

from consumers.messages.errors import BadMessage


def _seconds(date: Any) -> float:
    """A date is ISO text, or milliseconds that may be wrapped in their turn."""
    if isinstance(date, str):
        return datetime.fromisoformat(date).timestamp()
    return float(plain(date)) / 1000


_CONVERTERS: dict[str, Any] = {
    "$oid": str,
    "$numberInt": int,
    "$numberLong": int,
    "$numberDouble": float,
    "$numberDecimal": float,
    "$date": _seconds,
}


def plain(value: Any) -> Any:
    """`value` with plain ids, numbers and seconds, at any depth. Raises `BadMessage`."""
    if isinstance(value, list):
        return list(map(plain, value))
    if not isinstance(value, dict):
        return value
    if len(value) == 1 and (tag := next(iter(value))) in _CONVERTERS:
        try:
            return _CONVERTERS[tag](value[tag])
        except (TypeError, ValueError, OverflowError):
            raise BadMessage("bad_payload", f"a {tag} does not hold a value of that type") from None
    return {name: plain(part) for name, part in value.items()}
