"""Users' names of classes and attributes, made fit to show: short, distinct and in order."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from natsort import natsort_keygen, ns

LIMIT = 32  # characters
_JOINERS = "\u200c\u200d"  # invisible, but part of Persian words and of emoji
_natural = natsort_keygen(alg=ns.IGNORECASE)


def in_natural_order(names: Iterable[Any]) -> list[Any]:
    """Numbers by value, then words by the alphabet, with "class 2" before "class 10"."""
    return sorted(names, key=lambda name: (isinstance(name, str), _natural(name), str(name)))


def distinct(names: Iterable[Any], limit: int = LIMIT) -> dict[Any, str]:
    """A text for each name, of about `limit` characters at most. No two look alike."""
    texts = {name: _visible(name) for name in names}
    for alike in _alike(texts):  # such as 1 and "1"
        texts |= {name: f'"{texts[name]}"' for name in alike if isinstance(name, str)}
    short = {name: _cut(text, limit) for name, text in texts.items()}
    for alike in _alike(short):
        differences = _differences([texts[name] for name in alike], limit)
        short |= dict(zip(alike, differences, strict=True))
    for alike in _alike(short):
        numbered = enumerate(in_natural_order(alike), 1)
        short |= {name: f"{short[name]} ({number})" for number, name in numbered}
    return short


def isolated(text: str) -> str:
    """Keep right-to-left text from reordering the words and numbers around it."""
    right_to_left = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text)
    return f"\u2068{text}\u2069" if right_to_left else text


def _visible(name: Any) -> str:
    text = "".join(
        letter if letter.isprintable() or letter in _JOINERS else ascii(letter)[1:-1]
        for letter in str(name)
    )
    return text if text and text == text.strip() else f'"{text}"'


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}…{text[limit // 2 + 1 - limit :]}"


def _alike(texts: dict[Any, str]) -> list[list[Any]]:
    """The groups of names whose texts look the same."""
    groups = defaultdict(list)
    for name, text in texts.items():
        groups[unicodedata.normalize("NFKC", " ".join(text.split()))].append(name)
    return [group for group in groups.values() if len(group) > 1]


def _shared_length(texts: list[str]) -> int:
    """The number of letters with which all of them begin."""
    for position, letters in enumerate(zip(*texts, strict=False)):
        if len(set(letters)) > 1:
            return position
    return min(map(len, texts))


def _differences(texts: list[str], limit: int) -> list[str]:
    """Each text's beginning, and the stretch in which they differ."""
    head = limit // 4
    start = _shared_length(texts) - head
    shared_end = _shared_length([text[::-1] for text in texts]) - head
    shown = []
    for text in texts:
        if len(text) > limit and shared_end > 0:
            text = text[:-shared_end] + "…"
        if len(text) > limit and start > head:
            text = text[:head] + "…" + text[start:]
        shown.append(_cut(text, limit))
    return shown
