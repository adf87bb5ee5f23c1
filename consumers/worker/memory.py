"""Give freed memory back to the system."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    """glibc keeps what a large snapshot or batch once took, though all of it has been freed."""
    if _trim:
        _trim(0)
