"""Compiles kernels with numba."""

import contextlib
import logging
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from streambayes.engine.cache import WITHOUT_RUNTIME, keep_on_disk
from streambayes.engine.fingerprint import fingerprint
from streambayes.engine.objects import ObjectType
from streambayes.engine.pointers import block_type

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = WITHOUT_RUNTIME | {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = _OPTIONS | {"no_cpython_wrapper": True}
_FAST = {"contract", "reassoc", "nsz"}  # NaN marks a missing value, so no flag may rule it out
_numba: Any = numba


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """Kernels read raw memory and cannot be interpreted, so NUMBA_DISABLE_JIT passes them by."""
    with global_compiler_lock:
        disabled = _numba.config.DISABLE_JIT
        try:
            _numba.config.DISABLE_JIT = False
            yield
        finally:
            _numba.config.DISABLE_JIT = disabled


def _jit(function: F, **options: Any) -> F:
    with _jit_enabled():
        return cast(F, _numba.njit(**options)(function))


def kernel(function: F) -> F:
    """Compile a function that other kernels call."""
    return _jit(function, **_INNER, fastmath=_FAST)


def hot_kernel(function: F) -> F:
    """A kernel that every row runs, and so small that a call would cost as much as its work."""
    return _jit(function, **_INNER, fastmath=_FAST, forceinline=True)


def exact_kernel(function: F) -> F:
    """A kernel whose arithmetic stays in the order written, since it relies on cancellation."""
    return _jit(function, **_INNER, fastmath=False, forceinline=True)


def inlined(function: F) -> F:
    """A kernel that only calls others. Pasting it into its caller saves a round of compiling."""
    return _jit(function, **_INNER, inline="always")


def python_or_kernel(function: F) -> F:
    """A small function that both Python and kernels can call."""
    return cast(F, register_jitable(**WITHOUT_RUNTIME, forceinline=True)(function))


def entry_point(
    function: Callable[..., int], *arguments: Any, notice: str = ""
) -> Callable[..., int]:
    """Compile `function` for calls from Python. An argument is a block's address or an `object`.

    `notice` is logged if it is not in the cache.
    """

    def announce() -> None:
        if notice:
            logging.getLogger("streambayes").info(notice)

    signature = tuple(ObjectType() if each is object else block_type(each) for each in arguments)
    function.__qualname__ = f"{function.__name__}_{fingerprint(function, str(signature))}"
    dispatcher: Any = _jit(function, **_OPTIONS)
    keep_on_disk(dispatcher, announce)
    with _jit_enabled():
        return dispatcher.compile(signature)
