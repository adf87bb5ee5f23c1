"""A model for each tenant answers as a library model that is given the tenant's rows alone."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import streambayes as sb
from consumers.errors import UserError

CLASSES = {7: ["low", "high"], 8: ["high", "low"], 9: ["cold", "hot"]}


@pytest.fixture
def rows(cli):
    rng = np.random.default_rng(0)
    tenants = rng.choice(list(CLASSES), 300).tolist()
    values = rng.normal(size=300).round(3).tolist()
    rows = [
        {"tenant": tenant, "x": x, "label": CLASSES[tenant][x > 0]}
        for tenant, x in zip(tenants, values, strict=True)
    ]
    pd.DataFrame(rows).to_csv("data.csv", index=False)
    return rows


def separate_models(rows, delay=0):
    """The models after all rows, and the answers that they gave on the way."""
    models = {tenant: sb.NaiveBayes() for tenant in CLASSES}
    answers = []
    for number, row in enumerate(rows):
        answers.append(models[row["tenant"]].predict_one({"x": row["x"]}))
        if number >= delay:
            due = rows[number - delay]
            models[due["tenant"]].learn_one({"x": due["x"]}, due["label"])
    return models, answers


@pytest.mark.parametrize("delay", [0, 25])
def test_evaluate(cli, rows, delay):
    options = ("--model", "naive", "--per", "Tenant", "--delay", delay, "--report", "report.html")
    result = json.loads(cli("evaluate", "data.csv", "--json", *options).stdout)
    _, answers = separate_models(rows, delay)
    hits = [answer == row["label"] for answer, row in zip(answers, rows, strict=True) if answer]
    scores = result["models"]["naive"]
    assert (result["per"], scores["keys"], scores["answered"]) == ("tenant", 3, len(hits))
    assert scores["accuracy"] == pytest.approx(np.mean(hits))


def test_train_then_predict_shows_no_tenant_the_classes_of_another(cli, rows):
    cli("train", "data.csv", "--out", "model", "--model", "naive", "--per", "tenant")
    Path("new.csv").write_text("x,TENANT\n0.1,9\n0.1,5\n0.1, 7\n")
    models, _ = separate_models(rows)
    expected = [models[tenant].predict_proba_one({"x": 0.1}) for tenant in (9, 7)]
    run = cli("predict", "new.csv", "--model-file", "model", "--json")
    found = [json.loads(line)["probabilities"] for line in run.stdout.splitlines()]
    assert found == [pytest.approx(expected[0]), {}, pytest.approx(expected[1])]
    assert "get no prediction: 1" in run.stderr
    table = pd.read_csv(io.StringIO(cli("predict", "new.csv", "--model-file", "model").stdout))
    best = [max(answer, key=answer.get) for answer in expected]
    assert table["prediction"].fillna("").tolist() == [best[0], "", best[1]]
    assert table["p(hot)"].fillna(-1).tolist() == pytest.approx([expected[0]["hot"], -1, -1])


def test_a_row_or_a_file_without_the_key_is_refused(cli, rows):
    cli("train", "data.csv", "--out", "model", "--model", "naive", "--per", "tenant")
    Path("gap.csv").write_text("tenant,x,label\n7,1,a\n,2,b\n")
    with pytest.raises(UserError, match=r"data row 2: .*'tenant'"):
        cli("evaluate", "gap.csv", "--model", "naive", "--per", "tenant")
    Path("other.csv").write_text("x,y\n1,2\n")
    with pytest.raises(UserError, match="the model's key: there is no column 'tenant'"):
        cli("predict", "other.csv", "--model-file", "model")
