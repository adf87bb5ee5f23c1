"""Splits text in any script into words."""

import functools
import re
import unicodedata
from typing import Any

_LONGEST_WORD = 40
_ASCII_WORD = re.compile(rf"\w{{1,{_LONGEST_WORD}}}|\$", re.ASCII)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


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
        return _ASCII_WORD.findall(text.lower())
    found: list[str] = []
    for run, word in _any_word().findall(unicodedata.normalize("NFKC", text).casefold()):
        found += [word] if word else [*run, *map(str.__add__, run, run[1:])]
    return found
