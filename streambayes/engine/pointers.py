"""Teaches numba to read a block through its address.

Numba unboxes and reference-counts each array argument on every call, which costs more than
scoring a row. Here a call passes one integer, and `block.field[i, j]` compiles to plain loads.
Indexing with fewer indices gives a view, as in numpy. There are no slices or negative indices.
With NUMBA_BOUNDSCHECK=1, an index out of bounds raises `IndexError`.
"""

import functools
import hashlib
import operator
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from streambayes.engine.block import Block
from streambayes.engine.fields import CHECK_BOUNDS, Extent, Part, Scalar

CELL = ir.IntType(64)


class BlockType(types.Type):
    """`members` gives each field's offset and type, and `extents` the offset of each `Extent`."""

    def __init__(
        self, name: str, members: dict[str, tuple[int, types.Type]], extents: list[int]
    ) -> None:
        self.members = members
        self.extents = extents
        layout = hashlib.sha256(repr((members, extents)).encode()).hexdigest()[:12]
        super().__init__(f"{name}_{layout}")  # numba tells types apart by their names


class ViewType(types.Type):
    def __init__(self, dtype: types.Type, ndim: int) -> None:
        self.dtype = dtype
        self.ndim = ndim
        super().__init__(f"{'Checked' if CHECK_BOUNDS else ''}View({dtype}, {ndim})")


@functools.cache
def block_type(block: type[Block]) -> BlockType:
    fields = block.fields
    members = {name: (field.offset, _field_type(field)) for name, field in fields.items()}
    extents = [field.offset for field in fields.values() if isinstance(field, Extent)]
    return BlockType(block.__name__, members, extents)


def _field_type(field: Any) -> types.Type:
    if isinstance(field, Part):
        kind: Any = field.kind
        return block_type(kind)
    dtype = numba.from_dtype(field.dtype)
    return dtype if isinstance(field, Scalar) else ViewType(dtype, len(field.axes))


@register_model(BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: BlockType) -> None:
        super().__init__(manager, kind, CELL.as_pointer())


@register_model(ViewType)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, kind: ViewType) -> None:
        strides = [(f"stride{axis}", types.int64) for axis in range(kind.ndim - 1)]
        lengths = [(f"length{axis}", types.int64) for axis in range(kind.ndim) if CHECK_BOUNDS]
        super().__init__(manager, kind, [("data", types.CPointer(kind.dtype)), *strides, *lengths])


@unbox(BlockType)
def _unbox(kind: BlockType, address: Any, c: Any) -> NativeValue:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(address), CELL.as_pointer()))


def _field_address(context: Any, builder: Any, kind: BlockType, header: Any, name: str) -> Any:
    offset, member = kind.members[name]
    cell = builder.gep(header, [CELL(offset)])
    return builder.bitcast(cell, context.get_value_type(member).as_pointer())


@infer_getattr
class _FieldTyping(AttributeTemplate):
    key = BlockType

    def _resolve_field(self, kind: BlockType, name: str) -> types.Type | None:
        return kind.members[name][1] if name in kind.members else None

    generic_resolve: Any = _resolve_field


@lower_getattr_generic(BlockType)
def _get_field(context: Any, builder: Any, kind: BlockType, header: Any, name: str) -> Any:
    return builder.load(_field_address(context, builder, kind, header, name))


@lower_setattr_generic(BlockType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, args[1], given, kind.members[name][1])
    builder.store(value, _field_address(context, builder, kind, args[0], name))


@infer_global(operator.getitem)
class _GetTyping(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        view, index = args
        if not isinstance(view, ViewType):
            return None
        left = view.ndim - (len(index) if isinstance(index, types.BaseTuple) else 1)
        return (ViewType(view.dtype, left) if left else view.dtype)(view, index)


@infer_global(operator.setitem)
class _SetTyping(AbstractTemplate):
    def generic(self, args: Any, _: Any) -> Any:
        view, index, _ = args
        return types.none(view, index, view.dtype) if isinstance(view, ViewType) else None


def _locate(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The address that an index points at, then the strides and lengths of the axes it leaves."""
    view, index = signature.args[:2]
    address, *rest = cgutils.unpack_tuple(builder, args[0], len(args[0].type.elements))
    strides = rest[: view.ndim - 1]
    lengths = rest[view.ndim - 1 :]
    given = [(args[1], index)]
    if hasattr(index, "types"):  # a tuple
        given = [(builder.extract_value(args[1], i), kind) for i, kind in enumerate(index)]
    indices = [context.cast(builder, value, kind, types.int64) for value, kind in given]
    for value, length in zip(indices, lengths, strict=False):
        _check_bounds(context, builder, value, length)
    for value, stride in zip(indices, [*strides, CELL(1)], strict=False):
        address = builder.gep(address, [builder.mul(value, stride)], inbounds=True)
    return [address, *strides[len(indices) :], *lengths[len(indices) :]]


def _check_bounds(context: Any, builder: Any, index: Any, length: Any) -> None:
    with builder.if_then(builder.icmp_unsigned(">=", index, length), likely=False):
        message = f"an index is out of bounds in the kernel {context.fndesc.qualname}"
        context.call_conv.return_user_exc(builder, IndexError, (message,))


@lower_builtin(operator.getitem, ViewType, types.Any)
def _get_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    found = _locate(context, builder, signature, args)
    if not isinstance(signature.return_type, ViewType):
        return builder.load(found[0])
    view = context.get_constant_undef(signature.return_type)
    for position, member in enumerate(found):
        view = builder.insert_value(view, member, position)
    return view


@lower_builtin(operator.setitem, ViewType, types.Any, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[2], _locate(context, builder, signature, args)[0])
    return context.get_dummy_value()


def _differences(context: Any, builder: Any, kind: BlockType, header: Any) -> Any:
    """Not zero if any extent of a block, or of its parts, differs from its arrays' size."""
    found = CELL(0)
    for offset in kind.extents:
        asked, granted = (builder.load(builder.gep(header, [CELL(offset + i)])) for i in (0, 1))
        found = builder.or_(found, builder.xor(asked, granted))
    for name, (_, member) in kind.members.items():
        if isinstance(member, BlockType):
            part = _get_field(context, builder, kind, header, name)
            found = builder.or_(found, _differences(context, builder, member, part))
    return found


@intrinsic
def _asks_for_room(_: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.icmp_unsigned("!=", _differences(context, builder, block, args[0]), CELL(0))

    return types.boolean(block), emit


asks_for_room: Any = _asks_for_room
"""In a kernel: whether a block or a part of it has set an `Extent` that is not yet granted."""


def block_at(block: Any) -> Any:
    """A function for kernels that gives the block of this kind at an address."""
    kind = block_type(block)

    @intrinsic
    def at(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], CELL.as_pointer())

        return kind(types.intp), emit

    return at
