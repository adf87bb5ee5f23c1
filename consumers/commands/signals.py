"""Lets a command that is told to stop remove its unfinished files first."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def exiting_on_signals() -> Iterator[None]:
    """Exit by an exception at SIGINT or SIGTERM, with the shell's usual status."""

    def leave(number: int, _: object) -> None:
        sys.exit(128 + number)

    previous = {number: signal.signal(number, leave) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
