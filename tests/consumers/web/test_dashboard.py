"""The dashboard and the report in real browsers."""

import json
import math
import re
import signal
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import streambayes as sb
from consumers.cli import app
from consumers.settings import Settings
from consumers.web import serve
from tests.broker.server import free_port
from tests.browsers import DESKTOP, PHONE, until
from tests.rig import Rig, payments, stream

CHARTS = ("accuracy", "calibration", "log_loss", "throughput", "latency", "lag")
MARKUP = '<a href="/x"><b>hi</b></a>'
SCRIPT = "<img src=x onerror=alert(1)>"
DEMO = [sys.executable, "-c", "from consumers.cli import main; main()", "demo", "--port", "0"]
ODD_NAMES = [
    "a" * 99 + "north" + "b" * 40,
    "a" * 99 + "south" + "b" * 40,
    *(f"billing_address_{number}_mismatch" for number in range(35)),
    "שלג כבד 12",
    "ثلج كثيف (3)",
    "信用卡持卡人账单地址与收货地址不一致",
]


def assert_names_are_whole_and_apart(browser, names, width):
    rows = browser.each(".confusion tbody th")
    assert rows == browser.each(".confusion thead th") == browser.each(".classes tbody th")
    assert "north" in rows[0] and "south" in rows[1]
    assert rows[2:] == names[2:]
    for selector, low, high in (("thead", "left", "right"), ("tbody", "top", "bottom")):
        boxes = browser.each(
            f".confusion {selector} .name", "node.getBoundingClientRect().toJSON()"
        )
        assert all(a[high] <= b[low] + 1 for a, b in pairwise(boxes))
    assert min(browser.each(".confusion tbody td", "node.offsetWidth")) >= 20
    assert browser.each(".classes .name:dir(rtl)") == names[-3:-1]
    assert browser.evaluate("document.documentElement.scrollWidth") <= width


def test_the_running_demo_fills_the_page_shows_its_drift_and_ends_on_ctrl_c(chromium):
    with subprocess.Popen(
        DEMO, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as demo:
        try:
            page = chromium.open(re.search(r"http://\S+", demo.stdout.readline())[0])
            for chart in CHARTS:
                page.shows(f"#{chart} .trace path")
            until(lambda: len(page.each("#accuracy .legendtext")) == 6)
            until(lambda: len(page.each("#confusion thead th")) == 7)
            page.shows("#whose", "version 1")
            page.shows("#workers", "0, 1, 2, 3")
            page.shows("#challengers", "GaussianBayes")
            assert "log odds" in page.try_event()
            page.shows("#shifts", "hue-mean missing")
            page.shows("#status", "drift")
            page.shows("#accuracy .annotation", "drift")
            page.open("about:blank")
            demo.send_signal(signal.SIGINT)
            output = demo.communicate(timeout=120)[0]
        finally:
            demo.kill()
    assert demo.returncode == 0
    assert "Event 8,000: the camera's red and blue swap" in output
    assert "Attribute weights" in output
    assert "Traceback" not in output


def test_markup_stays_text(start, browser):
    X, y = stream(1400, classes=2)
    rig = Rig(sb.WeightedNaiveBayes(), loss={MARKUP: {SCRIPT: 3}})
    rig.monitor.dead_letter("bad_json", SCRIPT, "events/0@1", MARKUP.encode())
    labels = [MARKUP if label == "c0" else SCRIPT for label in y]
    rig.feed([{MARKUP: x["x"], "twin": x["x"], "kind": SCRIPT} for x in X], labels, size=100)
    page = browser.open(start(rig).base_url)
    page.shows("#weights .legendtext", MARKUP)
    page.shows("#cost .trace path")
    for place in ("confusion", "classes", "decisions", "shifts", "letters"):
        page.shows(f"#{place}", MARKUP)
    answer = page.try_event()
    assert all(text in answer for text in (MARKUP, SCRIPT, "Decision"))
    assert page.each("main a, main img, .name b") == []


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
@pytest.mark.parametrize("names", [ODD_NAMES, ODD_NAMES[:6] + ODD_NAMES[-3:]], ids=len)
def test_every_class_is_named_on_the_dashboard(start, browser, names, width):
    X, y = stream(1000, len(names))
    rig = Rig()
    rig.feed(X, [names[int(label[1:])] for label in y])
    browser.open(start(rig).base_url, width).shows("#accuracy .trace path")
    assert_names_are_whole_and_apart(browser, names, width)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    X, y = stream(1000, len(ODD_NAMES))
    labels = [ODD_NAMES[int(label[1:])] for label in y]
    pd.DataFrame(X).assign(label=labels).to_csv(folder / "odd.csv", index=False)
    options = ["--model", "naive", "--report", str(folder / "odd.html")]
    assert CliRunner().invoke(app, ["evaluate", str(folder / "odd.csv"), *options]).exit_code == 0
    return (folder / "odd.html").as_uri()


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_every_class_is_named_in_the_report(browser, report, width):
    browser.open(report, width).shows(".chart .trace path")
    assert_names_are_whole_and_apart(browser, ODD_NAMES, width)


def test_both_pages_follow_dark_mode_and_the_report_prints_whole_charts(start, chromium, report):
    def lightness(selector, colour):
        (style, *_) = chromium.each(selector, f"getComputedStyle(node).{colour}")
        return np.mean([int(part) for part in re.findall(r"\d+", style)[:3]])

    rig = Rig()
    rig.feed(*stream(600))
    for address in (start(rig).base_url, report):
        chromium.open(address).shows(".xtick text")
        for scheme in ("dark", "light"):
            chromium.page.emulate_media(color_scheme=scheme)
            assert (lightness("section", "backgroundColor") < 60) == (scheme == "dark")
            assert (lightness(".xtick text", "fill") > 140) == (scheme == "dark")
    chromium.page.emulate_media(media="print")
    assert set(chromium.each("section", "getComputedStyle(node).breakInside")) == {"avoid"}
    chromium.page.emulate_media(media="screen")


def test_an_empty_worker_then_a_wide_one_whose_reasons_add_up(start, browser):
    rig = Rig()
    page = browser.open(start(rig).base_url, PHONE)
    page.shows("#state", "waiting for events")
    assert "No answer yet" in page.try_event('{"x": 1}')

    random = np.random.default_rng(0)
    y = random.integers(2, size=300)
    table = random.normal(size=(300, 499)) + 0.1 * y[:, None]
    X = [{"city": "Rome"} | {f"a{n}": v for n, v in enumerate(row)} for row in table.tolist()]
    rig.feed(X, y.tolist())
    event = X[0] | {"a0": "broken", "city": "Oslo", "extra": 1}
    answer = page.try_event(json.dumps(event))
    for note in ("unreadable a0", "unknown value city", "unknown attribute extra", "the other 482"):
        assert note in answer
    leads = list(map(float, page.each("#reasons tbody td:last-child")))
    low, high = sorted(rig.model.predict_proba_one(event).values())
    assert len(leads) == 21
    assert sum(leads) == pytest.approx(math.log(high / low), abs=0.11)
    assert float(page.text("#reasons tfoot td")) == pytest.approx(math.log(high / low), abs=0.01)
    assert "Oslo" in page.text("#answer details")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    assert page.try_event("{oops").startswith("This event would become a dead letter (bad_json)")
    assert page.try_event(" " * (1 << 20) + "{}").startswith("That is more than")


def test_a_rare_class_a_cost_and_challengers(start, chromium):
    rig = Rig(loss={"fraud": {"ok": "amount"}}, challengers={"brief": sb.NaiveBayes(half_life=99)})
    rig.feed(*payments(15_000, signal=3), size=1000)
    page = chromium.open(start(rig).base_url)
    for chart in ("curve", "recall", "cost"):
        page.shows(f"#{chart} .trace path")
    tally = rig.figures.overview.scores.long
    assert f"Average precision{tally.curve('fraud').average_precision:.3f}" in page.text("#tiles")
    assert f"always ok {tally.constant_costs['ok']:.3g}" in page.text(".costs th, .costs td")
    assert f"{tally.rows:,} labels" in page.text("#window")
    assert len(page.each("#thresholds tbody tr")) > 5
    assert page.each("#challengers tbody th") == ["NaiveBayes served", "brief"]
    assert page.each("#challengers tbody td:first-of-type")[0] == "15,000"
    assert page.each("section:has(#tenants), section:has(#weights)", "node.offsetHeight") == [0, 0]


def test_a_stopped_worker_and_a_changed_token_are_told_apart(browser):
    rig, port = Rig(), free_port()

    def serving(token):
        tables = {"kafka": {"bootstrap_servers": "unused"}, "http": {"port": port, "token": token}}
        return serve(Settings.model_validate(tables), rig.monitor, rig.served)

    with serving("old") as address:
        browser.open(address.replace("//", "//me:old@")).shows("#state", "waiting for events")
    browser.shows("#detail", "The worker does not answer")
    assert browser.try_event("{}").startswith("The worker does not answer.")
    with serving("new"):
        browser.shows("#detail", "no longer accepts this token")
