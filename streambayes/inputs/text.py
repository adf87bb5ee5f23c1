"""Splits text in any script into words."""

import functools
import re
import unicodedata
from typing import Any

import numpy as np

from streambayes.inputs.reading import Reading
from streambayes.inputs.values import as_category

LONGEST_TEXT = 1_000_000
LONGEST_WORD = 40
SHORT = 8  # characters, below which a text may only mark a missing one
_SENTENCE = 4  # words
_ASCII_WORD = re.compile(rf"\w{{1,{LONGEST_WORD}}}|\$", re.ASCII)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"

# What each character does in a text, for the compiled reader. `words` notes those that it meets.
UNSEEN = 0  # or of an unspaced script
IN_WORD = 1
SYMBOL = 2
GAP = 3
ROLES = np.zeros(0x20000, np.uint8)
NFKC = functools.partial(unicodedata.normalize, "NFKC")
_noted: set[str] = set()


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
    folded = NFKC(text).casefold()
    found: list[str] = []
    for run, word in _any_word().findall(folded):
        found += [word] if word else [*run, *map(str.__add__, run, run[1:])]
    if not _noted.issuperset(folded):
        _note_roles(set(folded) - _noted)
    return found


def _note_roles(characters: set[str]) -> None:
    """A character's role shows in how a pair of it is split."""
    for character in characters:
        if ord(character) < len(ROLES):
            if character.isascii():
                pieces = _ASCII_WORD.findall(2 * character)
            else:
                pieces = [word for _, word in _any_word().findall(2 * character)]
            ROLES[ord(character)] = (GAP, IN_WORD, SYMBOL)[len(pieces)] if all(pieces) else UNSEEN
            _noted.add(character)


_note_roles(set(map(chr, range(128))))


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
