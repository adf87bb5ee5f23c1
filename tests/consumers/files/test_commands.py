import csv
import io
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from river.datasets import Phishing
from sklearn import metrics

import streambayes as sb
from consumers.errors import UserError
from consumers.files import dataset


@pytest.fixture
def rows(payments, cli):
    """Writes data.csv, and returns its rows and labels as the library takes them."""
    payments.to_csv("data.csv", index=False)
    return payments.drop(columns="label").to_dict("records"), payments["label"].tolist()


def prequential(model, rows, labels, delay=0):
    answers = []
    for i, row in enumerate(rows):
        answers.append(model.predict_proba_one(row))
        if i >= delay:
            model.learn_one(rows[i - delay], labels[i - delay])
    return answers


@pytest.mark.parametrize("delay", [0, 1, 40, 130])
def test_evaluate_matches_the_one_row_calls_scored_by_scikit_learn(cli, rows, delay, monkeypatch):
    monkeypatch.setattr(dataset, "_BATCH_ROWS", 64)
    result = json.loads(cli("evaluate", "data.csv", "--json", "--delay", delay).stdout)
    assert (result["rows"], list(result["models"])) == (300, list(sb.MODELS))
    true = rows[1][delay + 1 :]
    for name, scores in result["models"].items():
        answers = prequential(sb.MODELS[name](), *rows, delay)[delay + 1 :]
        guesses = [max(answer, key=answer.get) for answer in answers]
        assert (scores["answered"], scores["unanswered"]) == (len(true), delay + 1)
        assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(true, guesses))
        assert scores["kappa"] == pytest.approx(metrics.cohen_kappa_score(true, guesses))
        assert scores["macro_f1"] == pytest.approx(metrics.f1_score(true, guesses, average="macro"))
    previous = metrics.accuracy_score(true, rows[1][: len(true)])
    assert result["baselines"]["previous"]["accuracy"] == pytest.approx(previous)


def test_the_table_accounts_for_every_row(cli, payments):
    payments.loc[10:14, "label"] = None
    payments.to_csv("data.csv", index=False)
    shown = cli("evaluate", "data.csv", "--model", "naive").stdout
    assert "300 rows: 294 scored, 1 before the first label, 5 without a label." in shown
    assert "majority label" in shown
    assert "adaptive" not in shown


def test_a_delay_longer_than_the_file_scores_nothing(cli, rows):
    result = json.loads(cli("evaluate", "data.csv", "--json", "--delay", 10**12).stdout)
    assert result["models"]["naive"]["accuracy"] is None


def test_standard_input_through_the_real_command(cli, rows):
    command = [Path(sys.executable).with_name("streambayes"), "evaluate", "-", "--json"]
    piped = subprocess.check_output(command, input=Path("data.csv").read_bytes())
    direct = cli("evaluate", "data.csv", "--json").stdout
    scores = [json.loads(out)["models"]["naive"]["log_loss"] for out in (piped, direct)]
    assert scores[0] == scores[1]


@pytest.mark.parametrize("kind", ["naive", "weighted", "gaussian", "adaptive"])
def test_train_then_predict_matches_the_library(cli, rows, payments, kind):
    cli("train", "data.csv", "--out", "model", "--model", kind)
    assert sb.load("model").class_counts == Counter(rows[1])
    model = sb.MODELS[kind]()
    prequential(model, *rows)
    payments.rename(columns=str.upper).iloc[:, ::-1].to_parquet("new.parquet")
    table = pd.read_csv(io.StringIO(cli("predict", "new.parquet", "--model-file", "model").stdout))
    assert table["row"].tolist() == list(range(1, 301))
    assert table["prediction"].tolist() == [model.predict_one(row) for row in rows[0]]
    expected = [model.predict_proba_one(row)["ok"] for row in rows[0]]
    assert table["p(ok)"].tolist() == pytest.approx(expected)


def test_arguments_and_kinds_reach_the_model(cli, rows):
    options = ["--set", "half_life=50", "--set", "covariance=tied", "--kind", "items=categorical"]
    cli("train", "data.csv", "--out", "m", "--model", "gaussian", "--kind", "city=ignore", *options)
    model = sb.load("m")
    assert (model.half_life, model.covariance) == (50, "tied")
    assert model.attributes == {"amount": "numeric", "items": "categorical"}


def test_a_model_from_files_and_one_from_events_read_values_alike(cli):
    Path("data.csv").write_text("id,on,zip,label\n" + "a,TRUE,7,1\nb,FALSE,8,0\n" * 5)
    cli("train", "data.csv", "--out", "files", "--model", "naive", "--kind", "zip=categorical")
    model = sb.NaiveBayes(kinds={"zip": "categorical"})
    model.process([{"on": True, "zip": 7}, {"on": False, "zip": 8}] * 5, [1, 0] * 5)
    model.save("events")
    expected = model.predict_proba_one({"on": True, "zip": 7})
    assert sb.load("files").predict_proba_one({"on": True, "zip": 7}) == pytest.approx(expected)
    line = cli("predict", "data.csv", "--model-file", "events", "--json").stdout.splitlines()[0]
    chances = pytest.approx({"1": expected[1], "0": expected[0]})
    assert json.loads(line) == {"id": "a", "prediction": 1, "probabilities": chances}


def test_formulas_stay_text_in_csv(cli):
    Path("data.csv").write_text("@key,x,label\n=A1,u,=1+1\n-5,v,-1\n+x,v,-1\n")
    cli("train", "data.csv", "--out", "model", "--id", "@key", "--model", "naive")
    cli("predict", "data.csv", "--model-file", "model", "--id", "@key", "--out", "out.csv")
    cells = [row[:2] for row in csv.reader(Path("out.csv").read_text().splitlines())]
    assert cells == [["'@key", "prediction"], ["'=A1", "'=1+1"], ["-5", "-1"], ["'+x", "-1"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train bad.csv --out kept", "line 302 has 2 fields"),
        ("train data.csv --out data.csv", "also an input"),
        ("train data.csv --out nowhere/model", "cannot write nowhere/model"),
        ("train data.csv --out kept --model tree", "not one of naive"),
        ("train data.csv --out kept --model naive --set window=5", "half_life"),
        ("train data.csv --out kept --model naive --set half_life=-1", "half_life"),
        ("train data.csv --out kept --kind city=words", "numeric, categorical"),
        ("train data.csv --out kept --kind town=text", "no column 'town'"),
        ("train data.csv --out kept --read sep=;", "the keys are"),
        ("evaluate data.csv --report kept --delay 7d", "needs --time"),
        ("evaluate data.csv --report kept --time items --delay 7", "needs a unit"),
        ("evaluate data.csv --report kept --time items --delay 7s", "not in the order of 'items'"),
        ("evaluate data.csv --report kept --time city --delay 7s", "row 1 has 'Köln'"),
        ("evaluate data.csv --report kept --default-label good", "none is 'good'"),
        ("evaluate data.csv --report kept --loss fraud=5", "TRUE:DECIDED=COST"),
        ("evaluate data.csv --report kept --loss fruad:ok=5", "'fruad' is not one of the classes"),
        ("evaluate data.csv --report kept --loss fraud:ok=city", "'city' is not a numeric"),
        ("evaluate absent.csv --report kept", "cannot read absent.csv"),
        ("predict bad.csv --model-file model --out kept", "line 302 has 2 fields"),
        ("predict other.csv --model-file model --out kept", "none of the columns"),
        ("predict data.csv --model-file model --out model", "also an input"),
        ("predict data.csv --model-file data.csv --out kept", "data.csv"),
    ],
)
def test_a_failure_changes_no_file(cli, rows, arguments, message):
    cli("train", "data.csv", "--out", "model", "--model", "naive")
    Path("bad.csv").write_bytes(Path("data.csv").read_bytes() + b"1,2\n")
    Path("other.csv").write_text("a,b\n1,2\n")
    Path("kept").write_text("as it was")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(UserError, match=message):
        cli(*arguments.split())
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_predict_reads_a_category_however_it_is_written(cli, rows, payments):
    cli("train", "data.csv", "--out", "model", "--model", "naive")
    shouted = payments["city"].str.upper().str.normalize("NFD")
    payments.assign(city=shouted + "\t").to_csv("new.csv", index=False)
    untidy, clean = (cli("predict", n, "--model-file", "model") for n in ("new.csv", "data.csv"))
    assert untidy.stdout == clean.stdout


def test_several_files_are_one_table(cli, rows, payments):
    payments[:100].to_csv("first.csv", index=False)
    payments[100:].to_csv("second.csv", index=False)
    cli("train", "first.csv", "second.csv", "--out", "model", "--model", "naive")
    assert sb.load("model").class_counts == Counter(rows[1])


def test_the_example_in_the_manual_prints_what_it_shows(cli):
    page = (Path(__file__).parents[3] / "docs/files.md").read_text()
    commands, table = re.findall(r"^```\w+\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[:2]
    shutil.copy(Phishing().path, "sites.csv.gz")
    shown = "".join(cli(*line.split()[1:]).stdout for line in commands.splitlines()[1:])
    for line in table.splitlines():
        assert " ".join(line.split()) in " ".join(shown.split())
    assert len(pd.read_csv("predictions.csv")) == 1_250
