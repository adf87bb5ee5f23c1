"""Lets other threads run during a long kernel, which must touch no Python object meanwhile."""

from streambayes.engine import objects
from streambayes.engine.compiler import inlined
from streambayes.engine.fields import CHECK_BOUNDS


@inlined
def let_threads_run(is_long: bool) -> int:
    """Returns what `resume` needs. A check of bounds may raise, which needs the global lock."""
    return objects.release_gil() if is_long and not CHECK_BOUNDS else 0


@inlined
def resume(thread: int) -> None:
    if thread:
        objects.acquire_gil(thread)
