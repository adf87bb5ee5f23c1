"""The system's Chromium and Firefox, headless, behind one small interface.

Neither can resolve a host name, so neither reaches the network. Playwright drives Chromium. It
cannot drive a stock Firefox, which is spoken to in WebDriver BiDi.
"""

import json
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright
from websockets.sync.client import connect

PATIENCE = 120  # seconds
DESKTOP, PHONE = 1280, 390


def until(read, accept=bool):
    deadline = time.monotonic() + PATIENCE
    while not accept(value := read()):
        assert time.monotonic() < deadline, f"gave up waiting, with {value!r}"
        time.sleep(0.2)
    return value


class Browser:
    """One tab. `faults` gathers its script errors, and its requests to any other host."""

    def __init__(self):
        self.faults = []

    def open(self, address, width=DESKTOP):
        self._navigate(str(address), width)
        return self

    def each(self, selector, expression="node.textContent.trim()"):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{nodes}.map((node) => {expression})")

    def text(self, selector):
        return " ".join(" ".join(self.each(selector)).split())

    def shows(self, selector, words=""):
        """Waits until there is such an element, with these words. Returns its text."""
        until(lambda: self.each(selector))
        return until(lambda: self.text(selector), lambda text: words in text)

    def try_event(self, text=None):
        if text is not None:
            self.each("#event", f"node.value = {json.dumps(text)}")
        self.each("#answer", "node.textContent = ''")
        self.each("#try button:not(.quiet)", "node.click()")
        return until(lambda: self.text("#answer"))

    def _requested(self, address):
        if urlsplit(address).hostname not in (None, "127.0.0.1"):
            self.faults.append(address)


class Chromium(Browser):
    def __init__(self, page):
        super().__init__()
        self.page = page
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", self.faults.append)
        page.on("request", lambda request: self._requested(request.url))
        page.on("console", self._logged)

    def _logged(self, line):
        if line.type == "error" and not line.text.startswith("Failed to load resource"):
            self.faults.append(line.text)

    def _navigate(self, address, width):
        self.page.set_viewport_size({"width": width, "height": 900})
        self.page.goto(address)

    def evaluate(self, expression):
        return self.page.evaluate(expression)


class Firefox(Browser):
    def __init__(self, socket):
        super().__init__()
        self._socket = socket
        self._ids = count()
        self.command("session.new", capabilities={})
        self.tab = self.command("browsingContext.create", type="tab")["context"]
        events = ["log.entryAdded", "network.beforeRequestSent"]
        self.command("session.subscribe", events=events, contexts=[self.tab])

    def command(self, method, **parameters):
        self._socket.send(
            json.dumps({"id": next(self._ids), "method": method, "params": parameters})
        )
        while (message := json.loads(self._socket.recv(PATIENCE)))["type"] == "event":
            if message["method"] == "network.beforeRequestSent":
                self._requested(message["params"]["request"]["url"])
            elif message["params"]["level"] == "error":
                self.faults.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def _navigate(self, address, width):
        viewport = {"width": width, "height": 900}
        self.command("browsingContext.setViewport", context=self.tab, viewport=viewport)
        self.command("browsingContext.navigate", context=self.tab, url=address, wait="complete")

    def evaluate(self, expression):
        reply = self.command(
            "script.evaluate",
            expression=f"JSON.stringify({expression})",
            target={"context": self.tab},
            awaitPromise=False,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"].get("value", "null"))


@contextmanager
def chromium():
    program = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--no-proxy-server", offline]
        browser = playwright.chromium.launch(executable_path=program, args=arguments)
        yield Chromium(browser.new_page())


@contextmanager
def firefox():
    """It is in dark mode."""
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("needs Firefox")
    preferences = {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "layout.css.prefers-color-scheme.content-override": 0,
    }
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        lines = [
            f'user_pref("{name}", {json.dumps(value)});' for name, value in preferences.items()
        ]
        Path(profile, "user.js").write_text("\n".join(lines))
        log = Path(profile, "output")
        command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
            try:
                address = until(lambda: re.search(r"ws://\S+(?=\n)", log.read_text()))[0]
                options = {"proxy": None, "max_size": None, "ping_interval": None}
                with connect(f"{address}/session", open_timeout=PATIENCE, **options) as socket:
                    yield Firefox(socket)
            finally:
                process.terminate()
