"""Locks that a fork waits for, so that the child gets each model between two calls."""

import itertools
import os
import threading
import weakref
from typing import Any

_locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_numbers = itertools.count()
_forking = threading.local()


def new_lock() -> Any:
    """A re-entrant lock. A thread that holds two must take the older one first."""
    lock = _locks[next(_numbers)] = threading.RLock()
    return lock


def _acquire_all() -> None:
    held = _forking.held = {}
    while True:  # a call that is waited for may make more models
        alive = [reference() for reference in _locks.valuerefs()]
        waiting = [lock for lock in alive if lock is not None and id(lock) not in held]
        if not waiting:
            return
        for lock in waiting:
            lock.acquire()
            held[id(lock)] = lock


def _release_all() -> None:
    for lock in vars(_forking).pop("held", {}).values():
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all
    )
