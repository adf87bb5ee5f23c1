"""The fields of a block. Each writes itself into the header through which kernels find it."""

from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from streambayes.engine.block import Block

T = TypeVar("T")
Vector = NDArray[Any]
Sizes = Mapping[str, int]


class Use(Enum):
    STATE = "learned from rows, so saved and merged"
    SCRATCH = "derived from the state, so free to be dropped"
    SETTING = "given by the classifier's arguments"


class Field(Generic[T]):
    """A named slot of `cells` 8-byte cells in a block's header."""

    cells = 1
    offset = 0

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, block: "Block", owner: type | None = None) -> T:
        return block.__dict__[self.name]


class Part(Field[T]):
    """A block inside another."""

    def __init__(self, kind: type[T]) -> None:
        self.kind = kind

    def __set__(self, block: "Block", part: Any) -> None:
        block.__dict__[self.name] = part
        block.header[self.offset] = part.address


class Scalar(Field[T]):
    """One int or float. `upto` names the axis whose size it may not exceed."""

    def __init__(
        self, kind: type[T], use: Use = Use.STATE, *, decays: bool = False, upto: str | None = None
    ) -> None:
        self.dtype = np.dtype(np.float64 if kind is float else np.int64)
        self.use, self.decays, self.upto = use, decays, upto

    def __get__(self, block: "Block", owner: type | None = None) -> T:
        header: Any = block.header
        return (header if self.dtype.kind == "i" else header.view(float)).item(self.offset)

    def __set__(self, block: "Block", value: T) -> None:
        header: Any = block.header
        (header if self.dtype.kind == "i" else header.view(float))[self.offset] = value


class Array(Field[Vector]):
    """An array whose axes are fixed lengths or names, such as "classes", that grow with the data.

    `refers` names the axis that its values index, `upto` the axis whose size they may not exceed.
    `decays` marks sums of row weights, which forgetting scales down.
    """

    def __init__(
        self,
        *axes: str | int,
        dtype: type = np.float64,
        fill: float = 0,
        use: Use = Use.STATE,
        decays: bool = False,
        refers: str | None = None,
        upto: str | None = None,
    ) -> None:
        self.axes, self.dtype, self.fill = axes, np.dtype(dtype), fill
        self.use, self.decays, self.refers, self.upto = use, decays, refers, upto
        self._fixed = [axis if isinstance(axis, int) else 0 for axis in axes]
        self.cells = len(axes)  # the address, then a stride for each axis but the last

    def __set__(self, block: "Block", array: Vector) -> None:
        array = np.ascontiguousarray(array, self.dtype)
        block.__dict__[self.name] = array
        header = block.header
        header[self.offset] = array.ctypes.data
        for axis in range(1, self.cells):
            header[self.offset + axis] = array.strides[axis - 1] // array.itemsize

    def shape(self, sizes: Sizes) -> tuple[int, ...]:
        return tuple(map(sizes.get, self.axes, self._fixed))  # type: ignore[arg-type]

    def blank(self, sizes: Sizes) -> Vector:
        shape = self.shape(sizes)
        return np.full(shape, self.fill, self.dtype) if self.fill else np.zeros(shape, self.dtype)


def scratch(*axes: str | int, dtype: type = np.float64, fill: float = 0) -> Array:
    return Array(*axes, dtype=dtype, fill=fill, use=Use.SCRATCH)
