"""`evaluate` as production would run: labels late by time, for one class only, and with costs."""

import json
from collections import deque
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import streambayes as sb
from consumers.files import dataset, learner
from consumers.scoring.tally import SMALLEST_PROBABILITY

HOUR = 3_600
START = 1_700_000_000


@pytest.fixture
def cards(cli, monkeypatch):
    """Writes data.csv: 600 payments at uneven times, one in ten a fraud."""
    monkeypatch.setattr(dataset, "_BATCH_ROWS", 128)
    rng = np.random.default_rng(0)
    fraud = rng.random(600) < 0.1
    frame = pd.DataFrame(
        {
            "at": START + np.cumsum(rng.choice([0, 60, 1_800], 600)),
            "amount": (100 + 30 * rng.normal(size=600) + 50 * fraud).round(2),
            "label": np.where(fraud, "fraud", "ok"),
        }
    )
    frame.to_csv("data.csv", index=False)
    return frame


def naive_scores(cli, *options, data="data.csv"):
    shown = cli("evaluate", data, "--json", "--model", "naive", *options).stdout
    scores = json.loads(shown)["models"]["naive"]
    del scores["rows_per_second"]
    return scores


def late_answers(frame, seconds):
    """The rows that got an answer, with the chance of fraud that a model gave them then."""
    model = sb.NaiveBayes()
    rows = frame.to_dict("records")
    learned = 0
    chances = []
    for number, row in enumerate(rows):
        while learned < number and rows[learned]["at"] + seconds <= row["at"]:
            model.learn_one({"amount": rows[learned]["amount"]}, rows[learned]["label"])
            learned += 1
        answer = model.predict_proba_one({"amount": row["amount"]})
        chances.append(answer.get("fraud", 0.0) if answer else None)
    return frame.assign(chance=chances).dropna()


@pytest.mark.parametrize("hours", [1, 36])
def test_a_delay_in_time_matches_the_one_row_calls_scored_by_scikit_learn(cli, cards, hours):
    scores = naive_scores(cli, "--time", "at", "--delay", f"{hours}h")
    rows = late_answers(cards, hours * HOUR)
    true, flagged = rows["label"] == "fraud", rows["chance"] > 0.5
    assert scores["answered"] == len(rows)
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(true, flagged))
    assert scores["auc"] == pytest.approx(metrics.roc_auc_score(true, rows["chance"]), abs=0.005)
    precision = metrics.average_precision_score(true, rows["chance"])
    assert scores["average_precision"] == pytest.approx(precision, abs=0.01)
    fraud = next(row for row in scores["classes"] if row["label"] == "fraud")
    assert fraud["recall"] == pytest.approx(metrics.recall_score(true, flagged))


@pytest.mark.parametrize("form", ["milliseconds", "iso", "iso with a zone", "parquet"])
def test_every_way_to_write_a_time_gives_the_same_scores(cli, cards, form):
    moments = pd.to_datetime(cards["at"], unit="s")
    zoned = moments.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata")
    times = {"milliseconds": cards["at"] * 1_000, "iso": moments}.get(form, zoned)
    frame = cards.assign(at=times)
    frame.to_parquet("other") if form == "parquet" else frame.to_csv("other", index=False)
    options = ("--time", "AT", "--delay", "5h")
    assert naive_scores(cli, *options, data="other") == naive_scores(cli, *options)


def test_a_long_delay_hands_each_receipt_back_with_its_label(cli, cards, monkeypatch):
    monkeypatch.setattr(learner, "_SHORTEST_RECEIPTED_DELAY", 10)
    cards["amount"] = cards["amount"].round(-1)  # rows that are alike, which receipts tell apart
    cards.to_csv("data.csv", index=False)
    options = ("--model", "adaptive", "--json", "--time", "at", "--delay", "5h")
    scores = json.loads(cli("evaluate", "data.csv", *options).stdout)["models"]["adaptive"]
    model = sb.AdaptiveBayes()
    waiting = deque()
    chances = []
    for at, amount, label in cards.itertuples(index=False):
        while waiting and waiting[0][0] + 5 * HOUR <= at:
            _, x, y, receipts = waiting.popleft()
            model.process([x], [y], predict=False, receipts=receipts)
        answers = model.process([{"amount": amount}], receipts=[None])
        waiting.append((at, {"amount": amount}, label, answers.receipts))
        if answers.classes:
            by_class = dict(zip(answers.classes, answers.probabilities[0], strict=True))
            chances.append(max(by_class.get(label, 0), SMALLEST_PROBABILITY))
    assert scores["log_loss"] == pytest.approx(-np.log(chances).mean())


def test_with_a_default_label_a_file_needs_only_the_rare_class(cli, cards):
    cards.replace("ok", None).to_csv("reported.csv", index=False)
    options = ("--time", "at", "--delay", "5h")
    filled = naive_scores(cli, *options, "--default-label", "ok", data="reported.csv")
    assert filled == naive_scores(cli, *options)
    notes = cli("evaluate", "reported.csv", "--model", "naive", *options).stderr
    assert "only one class, 'fraud'" in notes
    assert "--default-label" in notes


def test_a_default_label_takes_the_type_of_the_others(cli):
    Path("data.csv").write_text("x,label\n1,1\n2,\n3,\n")
    cli("train", "data.csv", "--out", "model", "--model", "naive", "--default-label", "0")
    assert sb.load("model").class_counts == {1: 1, 0: 2}


def test_the_notes_say_when_labels_come_at_once_or_never(cli, cards):
    def notes(*options):
        return cli("evaluate", "data.csv", "--model", "naive", *options).stderr

    assert "known at once" in notes()
    assert "known at once" not in notes("--delay", 5)
    assert "nothing is scored" in notes("--time", "at", "--delay", "52w")


def test_a_loss_takes_each_row_s_cost_from_a_column(cli, cards):
    options = (
        "--time",
        "at",
        "--delay",
        "36h",
        "--loss",
        "fraud:ok=Amount",
        "--loss",
        "ok:fraud=9",
    )
    scores = naive_scores(cli, *options)
    rows = late_answers(cards, 36 * HOUR)
    fraud = rows["label"] == "fraud"
    flagged = rows["chance"] * rows["amount"] > (1 - rows["chance"]) * 9
    realised = (rows["amount"] * (fraud & ~flagged) + 9 * (~fraud & flagged)).mean()
    assert scores["cost"] == pytest.approx(realised)
    constant = {row["label"]: row["cost"] for row in scores["constant_costs"]}
    assert constant["ok"] == pytest.approx((rows["amount"] * fraud).mean())
    shown = cli("evaluate", "data.csv", "--model", "naive", *options).stdout
    assert f"{realised:.4f}" in shown
    assert "always ok" in shown
    assert "rarer class, 'fraud'" in shown


def test_a_report_has_every_note_and_leaves_the_timed_calls_alone(cli, cards, monkeypatch):
    calls = []
    process = learner.process
    monkeypatch.setattr(
        learner,
        "process",
        lambda *call, **more: calls.append(len(call[1])) or process(*call, **more),
    )
    options = ("evaluate", "data.csv", "--model", "naive", "--set", "half_life=900")
    cli(*options)
    without_report = calls.copy()
    calls.clear()
    notes = cli(*options, "--report", "report.html").stderr.splitlines()
    assert calls == without_report
    page = Path("report.html").read_text("utf-8").replace("&#39;", "'")
    assert len(notes) == 2
    assert all(note in page for note in [*notes, "--set half_life=900", "column is 'label'"])


def test_predict_decides_by_a_loss(cli, cards):
    cli("train", "data.csv", "--out", "model", "--model", "naive")
    loss = '{"fraud": {"ok": "amount"}, "ok": {"fraud": 9}}'
    cli("predict", "data.csv", "--model-file", "model", "--loss", loss, "--out", "out.csv")
    table = pd.read_csv("out.csv")
    flagged = table["p(fraud)"] * cards["amount"] > table["p(ok)"] * 9
    assert (table["decision"] == "fraud").tolist() == flagged.tolist()
    assert flagged.sum() > (table["prediction"] == "fraud").sum()
