"""Users' text, cut to a bounded size."""

import re
from zlib import crc32

from consumers.charts.names import distinct, isolated

EXCERPT_BYTES = 240
_SECRET = re.compile(r"""(?i)((?:passw|secret|token|api_?key|authoriz)\w*"?\s*[:=]\s*"?)[^",&]+""")
_CARD_NUMBER = re.compile(r"(?<![\d.])\d(?:[ -]?\d){11,}")


def short_name(name: object, limit: int = 100) -> str:
    """A name for a metric's label or a report. A cut one ends in a hash of the whole."""
    text = str(name).encode(errors="backslashreplace").decode()
    if len(text) <= limit:
        return text
    return f"{text[: limit - 9]}…{crc32(text.encode()):08x}"


def quoted(name: object) -> str:
    """A name for a sentence or a log line."""
    return f"'{isolated(distinct([name], 60)[name])}'"


def excerpt(message: bytes) -> str:
    """A message's beginning, printable, less what looks like a card number or a password."""
    text = masked(message[:EXCERPT_BYTES].decode(errors="backslashreplace"))
    return text + "…" * (len(message) > EXCERPT_BYTES)


def masked(text: str) -> str:
    text = _CARD_NUMBER.sub("•••", _SECRET.sub(r"\1•••", text))
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def span(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds / 3600:.0f} hours" if seconds < 172_800 else f"{seconds / 86400:,.0f} days"
