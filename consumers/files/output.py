"""Writes results so that a failure leaves an existing file as it was."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import streambayes as sb
from consumers.errors import UserError


@contextmanager
def replacing(path: Path, *inputs: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block succeeds."""
    if path.exists() and not path.is_file():
        raise UserError(f"cannot write {path}: it is not a regular file")
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise UserError(f"{path} is also an input of this command; write to another file")
    try:
        with sb.atomic_write(path) as draft:
            yield draft
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def byte_sink(path: Path | None, *inputs: Path) -> Iterator[BinaryIO]:
    """The file, through `replacing`, or standard output for None and `-`."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with replacing(path, *inputs) as draft, draft.open("wb") as sink:
        yield sink
