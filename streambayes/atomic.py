"""Writes a file so that readers see the old one or the new one, whole, even after a crash."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A draft of the same name to write, which replaces `path` if the block succeeds.

    A file that is replaced keeps its permissions, and a link is followed.
    """
    target = Path(path).resolve()
    try:
        folder = tempfile.TemporaryDirectory(prefix=".streambayes-", dir=target.parent)
    except OSError as error:
        raise _about(path, error) from None
    with folder:
        draft = Path(folder.name) / target.name
        yield draft
        try:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        except OSError as error:
            raise _about(path, error) from None


def _about(path: str | os.PathLike[str], error: OSError) -> OSError:
    """`error`, naming the file that the caller knows rather than the draft."""
    return type(error)(error.errno, error.strerror, os.fspath(path))
