"""The model file: a magic number, a version, a SHA-256 checksum, then safetensors.

One tensor holds the arguments and the schema as MessagePack. Nothing in the file is executed.
"""

import hashlib
import os
import struct
import uuid
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy

from streambayes.engine.fields import Vector
from streambayes.errors import ModelFileError

VERSION = 1
MAGIC = b"\x89SBAYES\n"
_HEADER = struct.Struct("<8sI32s")


def encode(description: dict[str, Any], arrays: dict[str, Vector]) -> bytes:
    packed = np.frombuffer(msgspec.msgpack.encode(description), np.uint8)
    body = safetensors.numpy.save(arrays | {"description": packed})
    return _HEADER.pack(MAGIC, VERSION, hashlib.sha256(body).digest()) + body


def check_magic(start: bytes) -> None:
    if not start or not MAGIC.startswith(start[: len(MAGIC)]):
        raise ModelFileError("this is not a streambayes model file")


def decode(data: bytes) -> tuple[dict[str, Any], dict[str, Vector]]:
    check_magic(data)
    if len(data) < _HEADER.size:
        raise ModelFileError("the model file is truncated")
    _, version, checksum = _HEADER.unpack_from(data)
    if version > VERSION:
        raise ModelFileError(
            f"the model file has format version {version}, and this release reads up to "
            f"version {VERSION}; upgrade streambayes"
        )
    body = bytes(data[_HEADER.size :])
    if version < 1 or hashlib.sha256(body).digest() != checksum:
        raise ModelFileError("the model file is truncated or damaged: its checksum is wrong")
    arrays = safetensors.numpy.load(body)
    return msgspec.msgpack.decode(arrays.pop("description").tobytes()), arrays


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Readers of `path` see the old file or the new one, whole, even after a crash."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
