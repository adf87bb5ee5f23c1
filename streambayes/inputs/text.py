"""Splits text in any script into words."""

import functools
import re
import unicodedata
from typing import Any

_LONGEST_WORD = 40
_SENTENCE = 4  # words
_ASCII_WORD = re.compile(rf"\w{{1,{_LONGEST_WORD}}}|\$", re.ASCII)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Turns all but the characters of words into spaces, and those into lower case.
_TO_WORDS = bytes(ord(c.lower() if _ASCII_WORD.match(c) else " ") for c in map(chr, range(256)))
_TO_SHAPE = bytes(c if c == ord(" ") else ord("x") for c in _TO_WORDS)
_TOO_LONG = b"x" * (_LONGEST_WORD + 1)


class Words(list):
    """The words of a text. A plain list would be a value to refuse."""


@functools.cache
def _any_word() -> Any:
    import regex

    spaced = rf"[\w--[{_UNSPACED}]]{{1,{_LONGEST_WORD}}}|[\p{{Sc}}\p{{So}}]"
    return regex.compile(rf"([{_UNSPACED}]+)|({spaced})", regex.VERSION1)


def words(text: str) -> list[str]:
    """Lower-case words, currency signs and emoji. Unspaced scripts give characters and pairs.

    >>> words("Win £5 NOW")
    ['win', '£', '5', 'now']
    >>> words("免费奖")
    ['免', '费', '奖', '免费', '费奖']
    """
    if text.isascii():
        spaced = text.encode().translate(_TO_WORDS)  # several times as fast as the pattern
        if _TOO_LONG in spaced.translate(_TO_SHAPE):
            return _ASCII_WORD.findall(text.lower())
        return spaced.decode().replace("$", " $ ").split()
    found: list[str] = []
    for run, word in _any_word().findall(unicodedata.normalize("NFKC", text).casefold()):
        found += [word] if word else [*run, *map(str.__add__, run, run[1:])]
    return found


def is_sentence(text: str) -> bool:
    """Whether `text` has several words, or is a long run of a script without spaces."""
    if len(text.split(maxsplit=_SENTENCE)) >= _SENTENCE:
        return True
    if text.isascii():
        return False
    return sum(len(run) for run, _ in _any_word().findall(text[:100])) > 6
