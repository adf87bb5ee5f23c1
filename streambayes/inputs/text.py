"""Splits text in any script into words."""

import functools
import re
import unicodedata
from typing import Any

from streambayes.inputs.reading import Reading
from streambayes.inputs.values import as_category

LONGEST_TEXT = 1_000_000
LONGEST_WORD = 40
SHORT = 8  # characters, below which a text may only mark a missing one
_SENTENCE = 4  # words
_ASCII_WORD = re.compile(rf"\w{{1,{LONGEST_WORD}}}|\$", re.ASCII)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"


class Words(list):
    """The words of a text. A plain list would be a bag."""


@functools.cache
def _any_word() -> Any:
    import regex

    spaced = rf"[\w--[{_UNSPACED}]]{{1,{LONGEST_WORD}}}|[\p{{Sc}}\p{{So}}]"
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


def words_of(value: Any, reading: Reading) -> list[str]:
    """The words of any value of a text attribute."""
    if isinstance(value, list):
        return [word for item in value for word in words_of(item, reading)]
    if not isinstance(value, str):
        return words(as_category(value) or "")
    if len(value) < SHORT and reading.is_missing(value):
        return []
    return words(value[:LONGEST_TEXT])


def is_sentence(text: str) -> bool:
    """Whether `text` has several words, or is a long run of a script without spaces."""
    if len(text.split(maxsplit=_SENTENCE)) >= _SENTENCE:
        return True
    if text.isascii():
        return False
    return sum(len(run) for run, _ in _any_word().findall(text[:100])) > 6
