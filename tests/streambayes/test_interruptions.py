"""An exception at any line, or a fork at any moment, leaves a consistent model."""

import itertools
import os
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from functools import partial
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import streambayes as sb
from streambayes import limits
from streambayes.inputs import schema
from tests.streambayes.streams import EXACT, MAKERS, assert_agree, taught

PACKAGE = str(Path(sb.__file__).parent)
EVERY_VISIT = bool(os.environ.get("INTERRUPT_EVERYWHERE"))  # takes some minutes


class Interrupt(BaseException):
    """As KeyboardInterrupt, which no `except Exception` stops."""


def traced(call, stop_at=-1):
    """The lines of the library that `call` runs, raising `Interrupt` at number `stop_at`."""
    lines = []

    def on_line(frame, event, _):
        if event == "line":
            lines.append((frame.f_code, frame.f_lineno))
            if len(lines) - 1 == stop_at:
                raise Interrupt
        return on_line

    sys.settrace(lambda frame, *_: on_line if PACKAGE in frame.f_code.co_filename else None)
    try:
        call()
    except Interrupt:
        pass
    finally:
        sys.settrace(None)
    return lines


def moments(lines):
    """When to interrupt: at the middle visit to each line, which is half way through any loop."""
    visits = defaultdict(list)
    for moment, line in enumerate(lines):
        visits[line].append(moment)
    return range(len(lines)) if EVERY_VISIT else [v[len(v) // 2] for v in visits.values()]


def some(chosen, step):
    return chosen if EVERY_VISIT else chosen[::step]


def row(i):
    x = {"a": i % 5 + 0.5, f"n{i // 7}": i / 3, "id": f"v{i}", "body": f"common word{i}"}
    return x, f"class {i % (2 + i // 8)}"


BEFORE = [row(i) for i in range(12)]
DURING = [row(i) for i in range(12, 22)]
AFTER = [row(i) for i in range(22, 26)]
X, Y = (list(each) for each in zip(*DURING, strict=True))
FRAME = pd.DataFrame(X).drop(columns="body")
CALLS = {
    "single rows": lambda model: taught(model, DURING),
    "dicts": lambda model: model.process(X, Y),
    "a frame": lambda model: model.learn_many(FRAME, Y),
}


def rows_learned(model):
    return round(sum(model.class_counts.values()))


def assert_sound(model):
    twin = sb.from_bytes(model.to_bytes())
    assert_agree(taught(model, AFTER), taught(twin, AFTER), AFTER, 1e-7)


@pytest.mark.parametrize(
    ("name", "call"),
    [("naive", "single rows"), ("naive", "a frame"), *((name, "dicts") for name in MAKERS)],
)
def test_learning_stops_between_two_rows(name, call):
    start = taught(MAKERS[name](half_life=1.0, kinds={"body": "text"}), BEFORE * 5)
    rows = DURING if call != "a frame" else [({**x, "body": None}, y) for x, y in DURING]
    prefixes = [taught(start.copy(), rows[:n]) for n in range(len(rows) + 1)]
    chosen = moments(traced(partial(CALLS[call], start.copy())))
    reached = set()
    for moment in some(chosen, 1 if (name, call) == ("naive", "dicts") else 5):
        model = start.copy()
        traced(partial(CALLS[call], model), moment)
        n = rows_learned(model) - rows_learned(start)
        reached.add(n)
        assert model.class_counts == prefixes[n].class_counts
        assert model.attributes == prefixes[n].attributes
        if name in EXACT:
            assert_agree(model, prefixes[n], DURING[::4], 1e-6)
        assert_sound(model)
    assert len(reached) > 1


@pytest.mark.parametrize("name", MAKERS)
def test_dropping_and_repairing_can_be_interrupted_too(name, monkeypatch):
    monkeypatch.setattr(schema, "MOST_CATEGORIES", 14)
    monkeypatch.setattr(limits, "MOST_CLASSES", 3)
    start = taught(MAKERS[name](kinds={"body": "text"}, counts="bernoulli"), BEFORE)
    whole = start.copy()
    chosen = moments(traced(lambda: whole.process(X, Y)))
    assert whole.dropped["classes"]
    assert whole.dropped["categories"]
    for moment in some(chosen, 2 if name == "naive" else 13):
        model = start.copy()
        traced(partial(model.process, X, Y), moment)
        traced(partial(model.predict_one, X[0]), moment * 37 % 1500)
        assert_sound(model)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.predict_one({"body": "common " * 1100, "id": "v1"}),
        lambda model: model.explain_one(X[0]),
        lambda model: model.mutate({"window": 5}),
        lambda model: model.age(3),
    ],
)
def test_other_calls_lose_nothing(call):
    start = taught(sb.WeightedNaiveBayes(half_life=9, kinds={"body": "text"}), BEFORE)
    for moment in some(moments(traced(partial(call, start.copy()))), 3):
        model = start.copy()
        traced(partial(call, model), moment)
        assert model.class_counts == start.class_counts
        assert_sound(model)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("keyed", [False, True])
def test_a_fork_while_another_thread_learns(keyed):
    model = sb.PerKey(sb.NaiveBayes(), "key") if keyed else sb.NaiveBayes()
    is_done = threading.Event()

    def learn():
        for batch in itertools.count():
            rows = [{"key": batch, "id": f"{batch} {i}"} for i in range(500)]
            model.learn_many(rows, ["a", "b"] * 250)
            if is_done.wait(0.001):
                return

    model.learn_one({"key": 0}, "a")
    learner = threading.Thread(target=learn)
    learner.start()
    try:
        for _ in range(10):
            if not (child := os.fork()):
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(60)
                try:
                    model.learn_one({"key": 0, "id": "new"}, "a")
                    os._exit(0 if sb.from_bytes(model.to_bytes()).predict_one({"key": 0}) else 1)
                finally:
                    os._exit(1)
            assert os.waitpid(child, 0)[1] == 0
    finally:
        is_done.set()
        learner.join()


def test_kernels_compile_though_numba_is_told_not_to(tmp_path):
    code = "import streambayes as sb; m = sb.NaiveBayes(); m.learn_one({'a': 1}, 'x')\n"
    code += "import numba; print(m.predict_one({'a': 2}), bool(numba.config.DISABLE_JIT))"
    changes = {"NUMBA_DISABLE_JIT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    env = os.environ | changes | {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
    assert subprocess.check_output([sys.executable, "-c", code], env=env) == b"x True\n"


def test_an_interrupted_thinning_is_finished_before_the_model_is_saved(monkeypatch):
    monkeypatch.setattr(schema, "MOST_CATEGORIES", 14)
    model = sb.NaiveBayes(kinds="categorical")
    with (
        mock.patch.object(schema.Schema, "thinned", side_effect=Interrupt),
        pytest.raises(Interrupt),
    ):
        model.learn_many([{"id": f"v{i}"} for i in range(20)], ["a", "b"] * 10)
    assert sb.from_bytes(model.to_bytes()).dropped["categories"] == 8


def test_a_real_signal_during_a_long_batch():
    rows = [{"id": f"v{i}", "amount": i % 7 + 0.5} for i in range(60_000)]
    labels = ["a", "b", "c"] * 20_000

    def interrupt(*_):
        raise Interrupt

    sb.NaiveBayes().learn_many(rows[:10], labels[:10])
    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        for milliseconds in range(5, 125, 12):
            model = sb.NaiveBayes()
            with pytest.raises(Interrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, milliseconds / 1000)
                while True:
                    model.learn_many(rows, labels)
            assert_sound(model)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
