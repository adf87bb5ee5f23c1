"""One Arrow type for a column whose pieces were read with different ones."""

import json
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types


def common_type(known: pa.DataType, new: pa.DataType) -> pa.DataType:
    """A type that holds the values of both. `known` is null, or came from this function."""
    new = _plain(new)
    if known == new or types.is_null(new):
        return known
    if types.is_null(known):
        return new
    if types.is_list(known) or types.is_list(new):
        return pa.list_(common_type(_item_type(known), _item_type(new)))
    if is_number(known) and is_number(new):
        return pa.float64()
    return pa.string()


def as_type(piece: pa.Array, type_: pa.DataType) -> pa.Array:
    """`type_` must be a `common_type` of the piece's own."""
    if piece.type == type_:
        return piece
    if types.is_list(type_) and not is_list(piece.type):
        items = as_type(piece, type_.value_type)
        return pa.ListArray.from_arrays(pa.arange(0, len(piece) + 1), items, mask=piece.is_null())
    if not isinstance(piece.type, pa.BaseExtensionType):  # such as a UUID, stored as bytes
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
            return piece.cast(type_, safe=False)
    return pa.array([_respelt(value, type_) for value in piece.to_pylist()], type_)


def as_identifiers(cells: pa.Array) -> pa.Array:
    """Ids or keys as trimmed text, or null."""
    if pa.types.is_floating(cells.type):  # as pandas writes whole numbers with gaps
        whole = pc.and_(pc.equal(cells, pc.trunc(cells)), pc.less(pc.abs(cells), 2.0**63))
        digits = pc.if_else(whole, cells, None).cast(pa.int64(), safe=False).cast(pa.string())
        return pc.coalesce(digits, pc.if_else(pc.is_nan(cells), None, cells).cast(pa.string()))
    text = pc.utf8_trim_whitespace(as_type(cells, pa.string()))
    return pc.if_else(pc.equal(text, ""), None, text)


def is_number(type_: pa.DataType) -> bool:
    return types.is_integer(type_) or types.is_floating(type_) or types.is_decimal(type_)


def is_list(type_: pa.DataType) -> bool:
    return types.is_list(type_) or types.is_large_list(type_) or types.is_fixed_size_list(type_)


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | int | float | list | dict):
        return json.dumps(value, default=str)
    return str(value)


def _respelt(value: Any, type_: pa.DataType) -> Any:
    if types.is_list(type_) and value is not None:
        return [_respelt(item, type_.value_type) for item in value]
    return as_text(value)


def _plain(type_: pa.DataType) -> pa.DataType:
    """The usual type for the same values."""
    if types.is_dictionary(type_):
        return _plain(type_.value_type)
    if is_list(type_):
        return pa.list_(_plain(type_.value_type))
    is_text = types.is_large_string(type_) or types.is_string_view(type_)
    if is_text or isinstance(type_, pa.BaseExtensionType) or type_ == pa.uint64():
        return pa.string()
    if types.is_integer(type_):
        return pa.int64()
    if types.is_decimal(type_):
        return pa.float64() if type_.scale > 0 else pa.string()
    return pa.float64() if types.is_floating(type_) else type_


def _item_type(type_: pa.DataType) -> pa.DataType:
    return type_.value_type if types.is_list(type_) else type_
