"""The parts of CPython's C interface that build lists and cut up strings, for kernels."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from streambayes.engine.objects import _function, _word

new_int = _function("PyLong_FromSsize_t", _word(_word))
append = _function("PyList_Append", types.int32(_word, _word))
replace_slice = _function("PyList_SetSlice", types.int32(_word, _word, _word, _word))
call = _function("PyObject_CallOneArg", _word(_word, _word))
text_length = _function("PyUnicode_GetLength", _word(_word))
character = _function("PyUnicode_ReadChar", types.uint32(_word, _word))
substring = _function("PyUnicode_Substring", _word(_word, _word, _word))


@intrinsic
def _byte_at(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        byte = context.get_value_type(types.uint8)
        return builder.load(builder.inttoptr(args[0], byte.as_pointer()))

    return types.uint8(_word), emit


byte_at: Any = _byte_at
