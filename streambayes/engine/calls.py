"""The parts of CPython's C interface that call Python objects, for kernels."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from streambayes.engine import objects
from streambayes.engine.compiler import hot_kernel
from streambayes.engine.objects import _function, _word

tuple_item = _function("PyTuple_GetItem", _word(_word, _word))


@intrinsic
def _vectorcall(_: Any, function: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        word = args[0].type
        stack = builder.ptrtoint(cgutils.alloca_once_value(builder, args[1]), word)
        kind = ir.FunctionType(word, [word] * 4)
        callee = cgutils.get_or_insert_function(builder.module, kind, "PyObject_Vectorcall")
        return builder.call(callee, [args[0], stack, word(len(arguments)), word(0)])

    return _word(_word, arguments), emit


_call: Any = _vectorcall


@hot_kernel
def call_for_int(function: int, arguments: tuple[int, ...]) -> int:
    """Call a function that returns an int or a boolean. An error is cleared, and gives -1."""
    result = _call(function, arguments)
    if not result:
        objects.clear_error()
        return -1
    number = objects.as_int(result)
    objects.let_go(result)
    return number


@hot_kernel
def call_for_effect(function: int, arguments: tuple[int, ...]) -> None:
    """Call a function that cannot fail."""
    objects.let_go(_call(function, arguments))
