"""Reads and writes the safetensors layout without copying the arrays more than once.

That is the length of a JSON header, the header, and the arrays' bytes. The library of that name
holds about four copies of everything while it writes.
"""

import math
import struct
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import numpy as np

from streambayes.engine.fields import Vector

_LENGTH = struct.Struct("<Q")
_SLAB = 1 << 20  # bytes that are copied at a time
_DTYPES = {
    f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}")
    for kind, sizes in {"f": (2, 4, 8), "i": (1, 2, 4, 8), "u": (1, 2, 4, 8)}.items()
    for size in sizes
}
_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


class _Entry(msgspec.Struct):
    dtype: str
    shape: list[int]
    data_offsets: tuple[int, int]


_HEADER = msgspec.json.Decoder(dict[str, _Entry])


def pieces(arrays: Mapping[str, Vector]) -> Iterator[Any]:
    """The bytes of `arrays`, in pieces that are small or are views."""
    names = sorted(arrays, key=lambda name: -arrays[name].itemsize)  # which keeps each aligned
    entries = {}
    offset = 0
    for name in names:
        array = arrays[name]
        offsets = (offset, offset + array.nbytes)
        entries[name] = _Entry(_NAMES[array.dtype], list(array.shape), offsets)
        offset += array.nbytes
    header = msgspec.json.encode(entries)
    header += b" " * (-len(header) % 8)
    yield _LENGTH.pack(len(header)) + header
    for name in names:
        yield from _slabs(arrays[name])


def _slabs(array: Vector) -> Iterator[Any]:
    if array.nbytes <= _SLAB:
        yield array.tobytes()
    elif array.flags.c_contiguous:
        yield array.data.cast("B")
    elif len(array) == 1:
        yield from _slabs(array[0])
    else:
        for half in np.array_split(array, 2):
            yield from _slabs(half)


def views(data: memoryview) -> dict[str, Vector]:
    """The arrays in `data`, as read-only views of it. Raises `ValueError` if it is malformed."""
    start = _LENGTH.size + int.from_bytes(data[: _LENGTH.size], "little")
    arrays = {}
    for name, entry in _HEADER.decode(data[_LENGTH.size : start]).items():
        offset = start + entry.data_offsets[0]
        flat = np.frombuffer(data, _DTYPES[entry.dtype], math.prod(entry.shape), offset)
        arrays[name] = flat.reshape(entry.shape)
    return arrays
