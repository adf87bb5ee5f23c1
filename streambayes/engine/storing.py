"""Turns what a block has learned into arrays under their stored names, and back."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from streambayes.engine.block import Block
from streambayes.engine.fields import Array, Extent, Part, Scalar, Sizes, Use, Vector
from streambayes.engine.resizing import corner

_LARGEST_COUNT = 2**60


def stored_fields(block: Block, prefix: str | None = "") -> Iterator[tuple[str, Block, Any]]:
    """Each learned array and scalar, with its stored name and its block."""
    for name, field in block.fields.items():
        path = None if prefix is None or field.stored is None else prefix + field.stored
        if isinstance(field, Part):
            yield from stored_fields(getattr(block, name), path and f"{path}.")
        elif isinstance(field, Array | Scalar) and field.use is Use.STATE:
            if path is None:
                raise TypeError(
                    f"{type(block).__name__}.{name} is learned, so it and the Part that holds it "
                    'each need a name for model files: stored="..."'
                )
            yield path, block, field


def export(root: Block, sizes: Sizes) -> dict[str, Vector]:
    """All that was learned, without spare room. The arrays are views of the block's own."""
    arrays = {}
    for name, block, field in stored_fields(root):
        value = field.__get__(block)
        if isinstance(field, Array):
            arrays[name] = value[corner(field.shape(sizes))]
        else:
            arrays[name] = np.array([value], field.dtype)
    return arrays


def restore(
    root: Block, arrays: Mapping[str, Vector], sizes: Sizes, defaults: Mapping[str, Any]
) -> None:
    """Take a copy of `arrays`. Kernels do not check bounds, so every shape and index is checked.

    `defaults` stands in for what `arrays` lacks. Its keys are stored names, of fields or of whole
    parts. A value is broadcast to the field's shape, and None is what a new model holds.
    """
    sizes = dict(sizes)
    extents_first = sorted(stored_fields(root), key=lambda each: not isinstance(each[2], Extent))
    for name, block, field in extents_first:
        is_array = isinstance(field, Array)
        shape = field.shape(sizes) if is_array else (1,)
        value = arrays[name] if name in arrays else _default(name, field, shape, defaults)
        if value.shape != shape or value.dtype != field.dtype:
            raise ValueError(f"{name} has the wrong shape or type")
        if value.dtype.kind == "i" and value.size:
            low, high = _range_of(field, sizes)
            if value.min() < low or value.max() > high:
                raise ValueError(f"{name} is out of range")
        field.__set__(block, value.copy() if is_array else value[0])
        if isinstance(field, Extent):
            sizes[field.axis] = value.item()


def _default(name: str, field: Any, shape: tuple[int, ...], defaults: Mapping[str, Any]) -> Vector:
    key = name
    while key not in defaults:
        key, dot, _ = key.rpartition(".")
        if not dot:
            raise ValueError(f"{name} is missing")
    value = defaults[key]
    if value is None:
        value = field.fill if isinstance(field, Array) else field.start
    return np.full(shape, value, field.dtype)


def _range_of(field: Array | Scalar, sizes: Sizes) -> tuple[float, float]:
    if isinstance(field, Array) and field.refers:
        return field.fill, max(sizes[field.refers] - 1, field.fill)
    low = field.start if isinstance(field, Extent) else 0
    if isinstance(field, Array):
        low = min(field.fill, 0)
    return low, sizes[field.upto] if field.upto else _LARGEST_COUNT
