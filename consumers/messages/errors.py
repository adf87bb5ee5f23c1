"""The two ways in which decoding fails: a bad message, and a registry that cannot answer."""

from typing import NamedTuple

_DETAIL_LENGTH = 300


class Rejection(NamedTuple):
    """Why a message cannot be used: a short fixed code, and a sentence for people."""

    reason: str
    detail: str


class BadMessage(Exception):
    """Carries a rejection out of the code that reads one message."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason, detail)
        self.rejection = Rejection(reason, detail[:_DETAIL_LENGTH])


class RegistryUnavailable(Exception):
    """The schema registry cannot answer now. The same messages should be tried again."""
