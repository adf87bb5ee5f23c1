"""Locks that a fork waits for, so that the child gets each model between two calls."""

import itertools
import os
import threading
import weakref
from typing import Any

_PATIENCE = 1.0  # seconds
_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_numbers = itertools.count()
_forking = threading.local()


def new_lock() -> Any:
    """A re-entrant lock."""
    lock = _locks[next(_numbers)] = threading.RLock()
    return lock


def _acquire_all() -> None:
    """Take every lock. After a long wait for one, let go of the rest: its owner may need them."""
    held = _forking.held = {}
    while True:  # a call that is waited for may make more models
        alive = [reference() for reference in _locks.valuerefs()]
        waiting = [lock for lock in alive if lock is not None and id(lock) not in held]
        if not waiting:
            return
        for lock in waiting:
            if not lock.acquire(timeout=_PATIENCE):
                _release_all()
                lock.acquire()
            held[id(lock)] = lock


def _release_all() -> None:
    held = getattr(_forking, "held", {})
    while held:
        _, lock = held.popitem()
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all
    )
