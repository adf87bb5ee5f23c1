"""Compiles kernels with numba and caches them on disk."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from streambayes.engine.fingerprint import fingerprint
from streambayes.engine.objects import ObjectType
from streambayes.engine.pointers import BlockType

F = TypeVar("F", bound=Callable[..., Any])

# Kernels allocate nothing, so they need no reference counts. NaN marks a missing value, so the
# fast-math flags that assume there is none stay off.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_njit: Any = numba.njit
_INNER = _OPTIONS | {"no_cpython_wrapper": True}
_FAST = {"contract", "reassoc", "nsz"}


def kernel(function: F) -> F:
    """Compile a function that other kernels call."""
    return cast(F, _njit(**_INNER, fastmath=_FAST)(function))


def hot_kernel(function: F) -> F:
    """A kernel that every row runs, and so small that a call would cost as much as its work."""
    return cast(F, _njit(**_INNER, fastmath=_FAST, forceinline=True)(function))


def exact_kernel(function: F) -> F:
    """A kernel whose arithmetic stays in the order written, since it relies on cancellation."""
    return cast(F, _njit(**_INNER, fastmath=False, forceinline=True)(function))


def inlined(function: F) -> F:
    """A kernel that only calls others. Pasting it into its caller saves a round of compiling."""
    return cast(F, _njit(**_INNER, inline="always")(function))


class _Cache(FunctionCache):
    """Numba's cache, for an entry point whose name already says what it was built from."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return codegen.magic_tuple()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports all that numba can compile, which doubles start-up time.
        found = self._load_overload(sig, target_context)
        if found is None and sig[0].block.__name__ != "Reader":  # once for each classifier
            logging.getLogger("streambayes").info(
                "Compiling a classifier's kernels. This is needed once, and takes some seconds."
            )
        return found


def entry_point(function: Callable[..., int], *arguments: Any) -> Callable[..., int]:
    """Compile `function` for calls from Python. An argument is a block's address or an `object`."""
    function.__qualname__ = f"{arguments[0].__name__}_{fingerprint(function, arguments)}"
    dispatcher: Any = _njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no writable directory: compile in each process
        dispatcher._cache = _Cache(function)
    return dispatcher.compile(
        tuple(ObjectType() if a is object else BlockType(a) for a in arguments)
    )
