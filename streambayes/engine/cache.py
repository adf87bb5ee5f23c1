"""The cache of compiled kernels on disk. Every use of numba's private parts is in this file."""

import contextlib
from collections.abc import Callable
from typing import Any

from numba.core.caching import FunctionCache


class _Cache(FunctionCache):
    """Numba's cache, for an entry point whose name already says what it was built from."""

    on_miss: Callable[[], None]

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return codegen.magic_tuple()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # The base class first imports all that numba can compile, which doubles start-up time.
        found = self._load_overload(sig, target_context)
        if found is None:
            self.on_miss()
        return found


WITHOUT_RUNTIME = {"_nrt": False}
"""The option for kernels that allocate nothing, and so need no reference counts."""


def keep_on_disk(dispatcher: Any, on_miss: Callable[[], None]) -> None:
    with contextlib.suppress(RuntimeError):  # no writable directory: compile in each process
        cache = _Cache(dispatcher.py_func)
        cache.on_miss = on_miss
        dispatcher._cache = cache
