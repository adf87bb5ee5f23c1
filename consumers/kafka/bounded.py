"""Give up on a client's call that would otherwise wait for ever."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


def bounded(seconds: float, call: Callable[..., Any], *arguments: Any) -> Any:
    """Raises `TimeoutError`. The call then goes on in its thread, so close its client."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)
