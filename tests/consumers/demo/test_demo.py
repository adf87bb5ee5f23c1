import io
import logging
import re
import subprocess
import sys
from itertools import islice

import pytest
from rich.console import Console

import streambayes as sb
from consumers.demo import display, stream
from consumers.demo.feeder import Feeder
from streambayes.classifiers.loop import _NOTICE


def demo(*arguments):
    command = [sys.executable, "-c", "from consumers.cli import main; main()", "demo", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=True).stdout


def test_the_demo_reports_the_librarys_accuracy_on_more_events_than_the_cluster_keeps():
    output = demo("--events", "14000")
    events = list(islice(stream.events(7000, None), 14000))
    labels = [event["label"] for event in events]
    answers = sb.AdaptiveBayes().process([event["features"] for event in events], labels)
    right = sum(
        answers.classes[best] == y for best, y in zip(answers.best[1:], labels[1:], strict=True)
    )

    assert re.search(r"Events +14,000", output)
    accuracy = float(re.search(r"Accuracy +([\d.]+)%", output)[1])
    assert accuracy == pytest.approx(100 * right / 13999, abs=0.06)
    assert re.search(r"Drift +[1-9]", output)
    for word in ("http://127.0.0.1:", "events/s", "WeightedNaiveBayes", "saturation-mean"):
        assert word in output


def test_one_event_is_enough():
    assert re.search(r"Events +1\n", demo("--events", "1"))


def test_each_drift_is_announced_once():
    feeder = Feeder(None, "events", None)
    news = {}
    for feeder.sent in range(0, 90_000, 500):
        news[feeder.sent] = feeder.news()
    assert {sent: text for sent, text in news.items() if text} == {
        8500: f"Event 8,000: {stream.DRIFT}.",
        48_500: f"Event 48,000: {stream.RECOVERY}.",
        88_500: f"Event 88,000: {stream.DRIFT}.",
    }


def test_compiling_is_mentioned_once_for_all_classifiers(caplog):
    console = Console(file=io.StringIO())
    log = logging.getLogger("demo test")
    log.addFilter(display.CompilingNotice(console))
    for message in (_NOTICE, _NOTICE, "other news", _NOTICE):
        log.warning(message)
    assert console.file.getvalue().count("compiles") == 1
    assert caplog.messages == ["other news"]
