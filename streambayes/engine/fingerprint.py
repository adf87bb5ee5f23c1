"""A digest of all that a kernel is compiled from, which is its key in the cache on disk.

Numba notices changes to a function's own file only. This follows every function and constant
that a kernel refers to, in any file. A block's layout is in the name of its type.
"""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from numba.core.types import Type

_CODE_GENERATORS = ("arithmetic.py", "compiler.py", "objects.py", "pointers.py")
_CONSTANTS = (bool, int, float, str, type(None))


def fingerprint(*roots: Any) -> str:
    digest = hashlib.sha256()
    for name in _CODE_GENERATORS:
        digest.update(Path(__file__).with_name(name).read_bytes())
    digest.update("\n".join(_describe(roots, {})).encode())
    return digest.hexdigest()[:16]


def _describe(value: Any, seen: dict[Any, int]) -> Iterator[str]:
    if isinstance(value, _CONSTANTS):
        yield repr(value)
    elif isinstance(value, tuple | list):
        yield f"{len(value)} items"
        for item in value:
            yield from _describe(item, seen)
    elif isinstance(value, CodeType):
        yield value.co_code.hex()
        yield from _describe((value.co_consts, value.co_names, value.co_varnames), seen)
    elif isinstance(value, FunctionType):
        yield from _describe_function(value, seen)
    elif hasattr(value, "py_func"):  # a kernel
        yield from _describe((value.py_func, _options(value)), seen)
    elif isinstance(value, type):
        yield f"{value.__name__} {getattr(value, '_fields', '')}"
    elif hasattr(value, "tobytes"):  # a constant array
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif hasattr(value, "__wrapped__"):  # an intrinsic
        function = value.__wrapped__
        captured = [cell.cell_contents for cell in function.__closure__ or ()]
        yield from _describe((function.__code__, captured), seen)
    elif isinstance(value, Type):
        yield value.name
    else:
        yield getattr(value, "__name__", type(value).__name__)


def _options(kernel: Any) -> list[Any]:
    options = sorted(kernel.targetoptions.items())
    return [(name, sorted(value) if isinstance(value, set) else value) for name, value in options]


def _describe_function(function: FunctionType, seen: dict[Any, int]) -> Iterator[str]:
    if function in seen:
        yield f"function {seen[function]}"
        return
    seen[function] = len(seen)
    names = list(_names(function.__code__))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    used += [cell.cell_contents for cell in function.__closure__ or ()]
    for module in [value for value in used if isinstance(value, ModuleType)]:
        used += [vars(module)[name] for name in names if name in vars(module)]
    yield from _describe((function.__code__, function.__defaults__, used), seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
