"""Monitoring runs on the worker's thread, so no order of events may make it raise."""

import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st

import streambayes as sb
from consumers.monitoring.history import History
from consumers.monitoring.report import decode, encode
from consumers.web.view import view
from tests.rig import Rig

labels = st.sampled_from(
    [None, "ok", "fraud", "review", 0, 2.5, True, "(others)", "x" * 150, "שלג"]
)
values = st.sampled_from([None, 0.0, 1e30, float("nan"), 7, "$3", "", "a\x00b", True, [], [1.5]])
rows = st.fixed_dictionaries({}, optional={"amount": st.floats(0, 99), "other": values})
batches = st.tuples(st.lists(st.tuples(rows, labels), max_size=4), st.sampled_from([1, 40, 300]))
steps = st.sampled_from(["inline", "late", "abort", "restore", "refuse", "hour", "clock back"])


@given(st.lists(st.tuples(steps, batches), max_size=8), st.booleans())
def test_the_page_and_the_metrics_come_of_any_history(history, with_loss):
    loss = {"fraud": {"ok": "amount", "review": 1}} if with_loss else None
    rig = Rig(loss=loss, challengers={"twin": sb.NaiveBayes()}, topics={"labels": "labels"})
    other = Rig()
    committed = 0
    for step, (pairs, repeats) in history:
        X = [x for x, _ in pairs] * repeats
        y = [label for _, label in pairs] * repeats
        if step == "late" and X:
            rig.label(
                X, [label or "ok" for label in y], rig.predict(X, receipts=True), [3] * len(X)
            )
        elif X:
            rig.predict(X, y)
        if step == "abort":
            rig.monitor.aborted()
            continue
        for _ in range(repeats * (step == "refuse")):
            rig.monitor.dead_letter("bad_json", "\udcff", "labels/0@1", b"\xff")
        rig.monitor.joined(repeats, len(X), repeats)
        stored = rig.monitor.dump_totals()
        rig.monitor.committed([0, 1e15])
        committed += len(X)
        if step == "restore":
            rig.monitor.restore_totals([stored])
        rig.wait({"hour": 3600, "clock back": -50}.get(step, 1))
        other.hear(rig)
    assert rig.metric("events_total") == rig.figures.group().events == committed
    assert decode(encode(rig.figures.history), History) == rig.figures.history
    for figures in (rig.figures, other.figures):
        for whole_day in (False, True):
            assert json.loads(msgspec.json.encode(view(figures, whole_day, 0)))["parts"]["tiles"]
