"""Teaches numba to read a block through its address.

Numba unboxes and reference-counts each array argument on every call, which costs more than
scoring a row. Here a call passes one integer, and `block.field[i, j]` compiles to plain loads.
Indexing with fewer indices gives a view, as in numpy. There are no slices or negative indices.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from streambayes.engine.block import Block
from streambayes.engine.fields import Part, Scalar

CELL = ir.IntType(64)


class BlockType(types.Type):
    def __init__(self, block: type[Block]) -> None:
        self.block = block
        super().__init__(f"Block({block.__name__})")


class ViewType(types.Type):
    def __init__(self, dtype: types.Type, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"View({dtype}, {ndim})")


@register_model(BlockType)
class _BlockModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: BlockType) -> None:
        super().__init__(manager, kind, CELL.as_pointer())


@register_model(ViewType)
class _ViewModel(models.StructModel):
    def __init__(self, manager: Any, kind: ViewType) -> None:
        strides = [(f"stride{axis}", types.int64) for axis in range(kind.ndim - 1)]
        super().__init__(manager, kind, [("data", types.CPointer(kind.dtype)), *strides])


@unbox(BlockType)
def _unbox(kind: BlockType, address: Any, c: Any) -> NativeValue:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(address), CELL.as_pointer()))


def _field_type(kind: BlockType, name: str) -> types.Type:
    field: Any = kind.block.fields[name]
    if isinstance(field, Part):
        return BlockType(field.kind)
    dtype = numba.from_dtype(field.dtype)
    return dtype if isinstance(field, Scalar) else ViewType(dtype, len(field.axes))


def _field_address(context: Any, builder: Any, kind: BlockType, header: Any, name: str) -> Any:
    cell = builder.gep(header, [CELL(kind.block.fields[name].offset)])
    return builder.bitcast(cell, context.get_value_type(_field_type(kind, name)).as_pointer())


@infer_getattr
class _FieldTyping(AttributeTemplate):
    key = BlockType

    def _resolve_field(self, kind: BlockType, name: str) -> types.Type | None:
        return _field_type(kind, name) if name in kind.block.fields else None

    generic_resolve: Any = _resolve_field


@lower_getattr_generic(BlockType)
def _get_field(context: Any, builder: Any, kind: BlockType, header: Any, name: str) -> Any:
    return builder.load(_field_address(context, builder, kind, header, name))


@lower_setattr_generic(BlockType)
def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    kind, given = signature.args
    value = context.cast(builder, args[1], given, _field_type(kind, name))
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
    """The address that an index points at, then the strides of the axes that it leaves."""
    view, index = signature.args[:2]
    address, *strides = (builder.extract_value(args[0], i) for i in range(view.ndim))
    indices = [(args[1], index)]
    if hasattr(index, "types"):  # a tuple
        indices = [(builder.extract_value(args[1], i), kind) for i, kind in enumerate(index)]
    for (value, kind), stride in zip(indices, [*strides, CELL(1)], strict=False):
        steps = builder.mul(context.cast(builder, value, kind, types.int64), stride)
        address = builder.gep(address, [steps], inbounds=True)
    return [address, *strides[len(indices) :]]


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
