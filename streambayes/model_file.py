"""The model file: a magic number, a version, a SHA-256 checksum, then safetensors.

One tensor holds the arguments and the schema as MessagePack. Nothing in the file is executed.
"""

import hashlib
import os
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy

from streambayes.atomic import atomic_write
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


def encode(contents: Contents, version: int = VERSION) -> bytes:
    packed = np.frombuffer(msgspec.msgpack.encode(contents.description), np.uint8)
    arrays = {name: np.ascontiguousarray(each) for name, each in contents.arrays.items()}
    body = safetensors.numpy.save(arrays | {"description": packed})
    return _HEADER.pack(MAGIC, version, hashlib.sha256(body).digest()) + body


def write(path: str | os.PathLike[str], contents: Contents) -> None:
    with atomic_write(path) as draft:
        draft.write_bytes(encode(contents))


def check_magic(start: bytes) -> None:
    if not start or not MAGIC.startswith(start[: len(MAGIC)]):
        raise ModelFileError("this is not a streambayes model file")


def decode(data: bytes) -> tuple[int, Contents]:
    """The version of a file, and its contents in that version's format."""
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
    description = msgspec.msgpack.decode(arrays.pop("description").tobytes())
    return version, Contents(description, arrays)
