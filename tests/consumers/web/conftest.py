from contextlib import ExitStack

import httpx
import pytest

from consumers.settings import Settings
from consumers.web import serve


@pytest.fixture
def start():
    """Serves a rig's monitor on a free loopback port, and returns a client for it."""
    with ExitStack() as stack:

        def start(rig, http=None, **tables):
            settings = Settings.model_validate(
                {"kafka": {"bootstrap_servers": "unused"}, "http": http or {"port": 0}, **tables}
            )
            address = stack.enter_context(serve(settings, rig.monitor, rig.served))
            return stack.enter_context(httpx.Client(base_url=address, timeout=60, trust_env=False))

        yield start
