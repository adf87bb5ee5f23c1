"""The model file: a magic number, a version, a SHA-256 checksum, then safetensors.

One tensor holds the arguments and the schema as MessagePack. Nothing in the file is executed.
"""

import hashlib
import io
import os
import struct
from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from streambayes.atomic import atomic_write
from streambayes.engine import tensors
from streambayes.engine.fields import Vector
from streambayes.errors import ModelFileError

VERSION = 2
MAGIC = b"\x89SBAYES\n"
KINDS: dict[str, Any] = {}
"""The class that reads each kind of model, by `__setstate__`."""
_HEADER = struct.Struct("<8sI32s")


class Contents(NamedTuple):
    description: dict[str, Any]
    arrays: dict[str, Vector]
    defaults: Mapping[str, Any] = {}
    """From a migration: what stands in for the arrays that an older version lacks."""


def _write(file: BinaryIO, contents: Contents) -> None:
    packed = np.frombuffer(msgspec.msgpack.encode(contents.description), np.uint8)
    checksum = hashlib.sha256()
    file.write(bytes(_HEADER.size))
    for piece in tensors.pieces(contents.arrays | {"description": packed}):
        checksum.update(piece)
        file.write(piece)
    file.seek(0)
    file.write(_HEADER.pack(MAGIC, VERSION, checksum.digest()))


def encode(contents: Contents) -> bytes:
    file = io.BytesIO()
    _write(file, contents)
    return file.getvalue()


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    with atomic_write(path) as draft, draft.open("wb") as file:
        _write(file, contents)


def check_magic(start: bytes) -> None:
    if not start or not MAGIC.startswith(start[: len(MAGIC)]):
        raise ModelFileError("this is not a streambayes model file")


def decode(data: bytes) -> tuple[int, Contents]:
    """The version of a file, and its contents in that version's format, as views of `data`."""
    check_magic(data)
    if len(data) < _HEADER.size:
        raise ModelFileError("the model file is truncated")
    _, version, checksum = _HEADER.unpack_from(data)
    if version > VERSION:
        raise ModelFileError(
            f"the model file has format version {version}, and this release reads up to "
            f"version {VERSION}; upgrade streambayes"
        )
    body = memoryview(data)[_HEADER.size :]
    if version < 1 or hashlib.sha256(body).digest() != checksum:
        raise ModelFileError("the model file is truncated or damaged: its checksum is wrong")
    arrays = tensors.views(body)
    description = msgspec.msgpack.decode(arrays.pop("description").data)
    return version, Contents(description, arrays)
