"""Parts of CPython's C interface, for kernels. An object is its `id`; 0 is none."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

_word = types.intp


class ObjectType(types.Type):
    """An argument of an entry point that is passed as it is, which costs less than an int."""

    def __init__(self) -> None:
        super().__init__("Object")


register_model(ObjectType)(models.OpaqueModel)


@unbox(ObjectType)
def _unbox(kind: ObjectType, value: Any, c: Any) -> NativeValue:
    return NativeValue(
        c.builder.select(
            c.builder.icmp_unsigned("==", value, c.pyapi.borrow_none()), value.type(None), value
        )
    )


@intrinsic
def _id_of(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.ptrtoint(args[0], context.get_value_type(_word))

    return _word(value), emit


id_of: Any = _id_of
"""The id of such an argument, or 0 for None."""


def _function(name: str, signature: Any) -> Any:
    return types.ExternalFunction(name, signature)


release_gil = _function("PyEval_SaveThread", _word())
acquire_gil = _function("PyEval_RestoreThread", types.void(_word))
error_occurred = _function("PyErr_Occurred", _word())
clear_error = _function("PyErr_Clear", types.void())
keep_alive = _function("Py_IncRef", types.void(_word))
as_float = _function("PyFloat_AsDouble", types.float64(_word))
let_go = _function("Py_DecRef", types.void(_word))
new_float = _function("PyFloat_FromDouble", _word(types.float64))
as_int = _function("PyLong_AsSsize_t", _word(_word))
list_size = _function("PyList_Size", _word(_word))
list_item = _function("PyList_GetItem", _word(_word, _word))
set_list_item = _function("PyList_SetItem", types.int32(_word, _word, _word))
dict_size = _function("PyDict_Size", _word(_word))
set_dict_item = _function("PyDict_SetItem", types.int32(_word, _word, _word))
dict_item = _function("PyDict_GetItemWithError", _word(_word, _word))


@intrinsic
def _next_entry(_: Any, mapping: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cells = [cgutils.alloca_once_value(builder, args[1]) for _ in range(3)]
        kind = ir.FunctionType(ir.IntType(32), [args[0].type, *(cell.type for cell in cells)])
        function = cgutils.get_or_insert_function(builder.module, kind, "PyDict_Next")
        found = builder.call(function, [args[0], *cells])
        results = [builder.sext(found, args[1].type), *map(builder.load, cells)]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(_word, 4)(_word, _word), emit


next_entry: Any = _next_entry
"""`found, position, key, value = next_entry(mapping, position)`, starting at position 0."""


def _last_field(of: type, kind: Any) -> Any:
    @intrinsic
    def load(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            field = context.get_value_type(kind)
            offset = of.__basicsize__ - context.get_abi_sizeof(field)
            place = builder.add(args[0], args[0].type(offset))
            return builder.load(builder.inttoptr(place, field.as_pointer()))

        return kind(_word), emit

    return load


# CPython's macros `Py_TYPE` and `PyFloat_AS_DOUBLE`.
type_of = _last_field(object, _word)
float_value = _last_field(float, types.float64)
