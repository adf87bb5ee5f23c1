"""The page, in headless Chromium."""

import re
import shutil
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.rig import Rig, stream

CHARTS = ("accuracy", "weights", "calibration", "log_loss", "throughput", "latency", "lag")
MARKUP = '<a href="/x"><b>hi</b></a>'
SCRIPT = "<img src=x onerror=console.error(1)>"
DEMO = [sys.executable, "-c", "from consumers.cli import main; main()", "demo", "--port", "0"]
expect.set_options(timeout=180_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if the console has an error or a request leaves the worker."""
    faults, pages = [], []

    def visit(address, **options):
        page, address = browser.new_page(**options), str(address)
        pages.append(page)
        page.set_default_timeout(180_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        own = (address, "data:", "blob:")
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(address)
        return page

    visit.faults = faults
    yield visit
    for page in pages:
        page.close()
    assert faults == []


def test_the_running_demo_fills_the_page_shows_its_drift_and_ends_on_ctrl_c(visit):
    with subprocess.Popen(
        DEMO, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as demo:
        try:
            page = visit(re.search(r"http://\S+", demo.stdout.readline())[0])
            for chart in CHARTS:
                expect(page.locator(f"#{chart} .trace path").first).to_be_attached()
            expect(page.locator("#accuracy .legendtext")).to_have_count(6)
            expect(page.locator("#confusion table")).to_be_attached()
            expect(page.locator("#classes")).to_contain_text("foliage")
            expect(page.locator("#whose")).to_contain_text("partitions 0, 1, 2, 3")
            page.get_by_role("button", name="Predict").click()
            expect(page.locator("#answer")).to_contain_text("log odds")
            expect(page.locator("#shifts tr", has_text="hue-mean")).to_contain_text("missing")
            expect(page.locator("#state")).to_have_text("drift")
            expect(page.locator("#accuracy .annotation")).to_have_text("drift")
            page.close()
            demo.send_signal(signal.SIGINT)
            output = demo.communicate(timeout=120)[0]
        finally:
            demo.kill()
    assert demo.returncode == 0
    assert "Attribute weights" in output
    assert "Traceback" not in output


def test_markup_stays_text(start, visit):
    X, y = stream(1000, classes=2)
    rig = Rig(loss={MARKUP: {SCRIPT: 3}})
    rig.monitor.dead_letter("bad_json", SCRIPT, "events[0]@1")
    rig.feed([{MARKUP: x["x"]} for x in X], [MARKUP if label == "c0" else SCRIPT for label in y])
    client = start(rig, {"port": 0, "token": "secret"})
    page = visit(client.base_url, http_credentials={"username": "me", "password": "secret"})
    expect(page.locator("#weights .legendtext")).to_have_text(MARKUP)
    expect(page.locator("#confusion tbody th", has_text="<a href")).to_have_count(1)
    expect(page.locator("#cost .trace path").first).to_be_attached()
    for place, text in (("classes", SCRIPT), ("shifts", MARKUP), ("letters", SCRIPT)):
        expect(page.locator(f"#{place}")).to_contain_text(text)
    page.get_by_role("button", name="Predict").click()
    for text in (MARKUP, SCRIPT, "Decision"):
        expect(page.locator("#answer")).to_contain_text(text)
    assert page.locator("main a, main b, main img").count() == 0


def test_an_empty_worker_then_a_wide_one_fit_a_phone(start, visit):
    rig = Rig()
    page = visit(start(rig).base_url, viewport={"width": 390, "height": 800})
    expect(page.locator("#state")).to_have_text("waiting for events")
    page.fill("#event", '{"x": 1}')
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#answer")).to_contain_text("No answer yet")

    X, y = stream(1200, classes=40)
    names = [f"a_rather_long_name_of_an_attribute_{i}" for i in range(200)]
    rig.feed([dict.fromkeys(names, x["x"]) for x in X], y, size=14)
    page.select_option("#span", "day")
    expect(page.locator("#classes tr")).to_have_count(41)
    expect(page.locator("#weights .legendtext")).to_have_count(8)
    expect(page.locator("#attributes")).to_contain_text("of 200")
    assert page.locator("html").evaluate("html => html.scrollWidth") == 390

    page.fill("#event", "{oops")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator("#answer .error")).to_contain_text("line 1")
    assert "422" in visit.faults.pop()
