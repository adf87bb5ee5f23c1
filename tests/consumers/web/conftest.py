from contextlib import ExitStack

import httpx
import pytest

from consumers.settings import Settings
from consumers.web import serve
from tests import browsers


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


@pytest.fixture(scope="module")
def launched():
    """The browsers that a module has asked for so far, by name."""
    with ExitStack() as stack:
        running = {}

        def launch(name):
            if name not in running:
                running[name] = stack.enter_context(getattr(browsers, name)())
            return running[name]

        yield launch


def checked(browser):
    """The test fails if a script does, or if a request goes to another host."""
    browser.faults.clear()
    yield browser
    faults = list(browser.faults)
    browser.open("about:blank")
    assert faults == []


@pytest.fixture
def chromium(launched):
    yield from checked(launched("chromium"))


@pytest.fixture
def firefox(launched):
    yield from checked(launched("firefox"))


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    return request.getfixturevalue(request.param)
