"""The fields of a block. Each writes itself into the header through which kernels find it.

A field that is learned gives its name in model files as `stored`. That name is part of the
format, and the name of the Python attribute is not.
"""

from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numba
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from streambayes.engine.block import Block

T = TypeVar("T")
Vector = NDArray[Any]
Sizes = Mapping[str, int]

CHECK_BOUNDS = bool(vars(numba.config)["BOUNDSCHECK"])
"""Whether kernels check each index, as they do with NUMBA_BOUNDSCHECK=1."""


class Use(Enum):
    STATE = "learned from rows, so saved and merged"
    SCRATCH = "derived from the state, so free to be dropped"
    SETTING = "given by the classifier's arguments"


class Field(Generic[T]):
    """A named slot of `cells` 8-byte cells in a block's header."""

    cells = 1
    offset = 0
    stored: str | None = None
    declared_in: type

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        self.declared_in = owner

    def __get__(self, block: "Block", owner: type | None = None) -> T:
        return block.__dict__[self.name]


class Part(Field[T]):
    """A block inside another. `settings` are the first values of its scalars."""

    def __init__(self, kind: type[T], *, stored: str | None = None, **settings: float) -> None:
        self.kind = kind
        self.stored = stored
        self.settings = settings

    def __set__(self, block: "Block", part: Any) -> None:
        block.__dict__[self.name] = part
        block.header[self.offset] = part.address


class Scalar(Field[T]):
    """One int or float. `upto` names the axis whose size it may not exceed."""

    def __init__(
        self,
        kind: type[T],
        use: Use = Use.STATE,
        *,
        stored: str | None = None,
        start: float = 0,
        decays: bool = False,
        upto: str | None = None,
    ) -> None:
        self.dtype = np.dtype(np.float64 if kind is float else np.int64)
        self.is_float = kind is float
        self.use = use
        self.stored = stored
        self.start = start
        self.decays = decays
        self.upto = upto

    def __get__(self, block: "Block", owner: type | None = None) -> T:
        header: Any = block.header.view(float) if self.is_float else block.header
        return header.item(self.offset)

    def __set__(self, block: "Block", value: T) -> None:
        header: Any = block.header.view(float) if self.is_float else block.header
        header[self.offset] = value


class Extent(Scalar[int]):
    """The size of an axis that its block sets for itself, such as a window that doubles.

    A kernel asks for a size by assigning it, and must not use the new room in the same step. The
    loop then stops for Python to resize each array that has this axis. It is never below `start`.
    """

    cells = 2  # the size that is asked for, then the size that the arrays have

    def __init__(self, axis: str, *, stored: str, start: int) -> None:
        super().__init__(int, stored=stored, start=start)
        self.axis = axis

    def grant(self, block: "Block", size: int) -> None:
        block.header[self.offset : self.offset + 2] = size


class Array(Field[Vector]):
    """An array whose axes are fixed lengths or names, such as "classes", that grow with the data.

    `refers` names the axis that its values index, `upto` the axis whose size they may not exceed.
    `decays` marks sums of row weights, which forgetting scales down.
    """

    def __init__(
        self,
        *axes: str | int,
        stored: str | None = None,
        dtype: type = np.float64,
        fill: float = 0,
        use: Use = Use.STATE,
        decays: bool = False,
        refers: str | None = None,
        upto: str | None = None,
    ) -> None:
        self.axes = axes
        self.stored = stored
        self.dtype = np.dtype(dtype)
        self.fill = fill
        self.use = use
        self.decays = decays
        self.refers = refers
        self.upto = upto
        # The address, a stride for each axis but the last and, to check bounds, each length.
        self.cells = len(axes) * (2 if CHECK_BOUNDS else 1)

    def __set__(self, block: "Block", array: Vector) -> None:
        array = np.ascontiguousarray(array, self.dtype)
        block.__dict__[self.name] = array
        header = block.header
        header[self.offset] = array.ctypes.data
        for axis in range(1, len(self.axes)):
            header[self.offset + axis] = array.strides[axis - 1] // array.itemsize
        if CHECK_BOUNDS:
            header[self.offset + array.ndim : self.offset + self.cells] = array.shape

    def shape(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple([sizes[axis] if isinstance(axis, str) else axis for axis in self.axes])

    def blank(self, shape: tuple[int, ...]) -> Vector:
        return np.full(shape, self.fill, self.dtype) if self.fill else np.zeros(shape, self.dtype)


def scratch(*axes: str | int, dtype: type = np.float64, fill: float = 0) -> Array:
    return Array(*axes, dtype=dtype, fill=fill, use=Use.SCRATCH)
