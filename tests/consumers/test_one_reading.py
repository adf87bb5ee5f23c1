"""A row means the same in the library, the file commands, the worker and `POST /predict`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import streambayes as sb
from consumers.cli import app
from consumers.messages import Decoder
from consumers.monitoring.monitor import Monitor
from consumers.scoring import Scorer
from consumers.settings import Settings
from consumers.web.app import create_app
from consumers.worker.models import learning
from consumers.worker.models.definition import Definition
from consumers.worker.models.served import Served, ServedModel
from tests.consumers.worker.stage import Stage
from tests.streambayes.streams import assert_same_answers, prequential

FIXTURES = Path(__file__).parents[1] / "streambayes" / "fixtures"
SETTINGS = Settings(kafka={"bootstrap_servers": "127.0.0.1:9092"})
EUROPEAN = str.maketrans(",.", ".,")
GAPS = [None, "", "N/A", "null", "\\N"]

# How a column writes the number z of row i, which depends on the label.
CELLS = {
    "plain": lambda z, i: round(z, 3),
    "price": lambda z, i: f"${1000 * z:,.2f}" if z >= 0 else f"(${-1000 * z:,.2f})",
    "euros": lambda z, i: f"{1000 * z:,.{2 * (i % 3 == 0)}f}".translate(EUROPEAN),
    "clock": lambda z, i: f"{int(abs(z) * 4) % 24:02}:{i % 60:02}",
    "city": lambda z, i: [str.upper, str.title, " {} ".format][i % 3]("köln" if z > 1 else "bonn"),
    "flag": lambda z, i: z > 1,
    "postcode": lambda z, i: f"0{1067 + round(abs(z))}",
    "card_id": lambda z, i: 2**60 + round(3 * abs(z)),
    "token": lambda z, i: f"tok-{i}",
    "body": lambda z, i: f"Call me about the {'prize' if z > 1 else 'café'} on day {i}",
    "at": lambda z, i: f"2024-01-01T{i // 60:02}:{i % 60:02}:00Z",
    "ts": lambda z, i: 1_700_000_000 + i,
}
NESTED = {
    "tags": lambda z, i: ["new", "Gift" if z > 1 else "food"][: 2 - (i % 5 == 4)],
    "embedding": lambda z, i: [round(z, 2), i % 3 / 2, -0.5 * round(z)],
    "device": lambda z, i: {"os": "ios" if z > 1 else "linux", "screen": {"size": round(z, 1)}},
    "items": lambda z, i: [
        {"sku": f"s{round(z)}", "price": round(z, 1)},
        {"sku": "bag", "price": 1.5},
    ],
}


def stream(names, seed, count=150):
    rng = np.random.default_rng(seed)
    rows = []
    for i, y in enumerate(rng.choice(["ok", "bad"], count).tolist()):
        x = {n: (CELLS | NESTED)[n](rng.normal(2 * (y == "bad")), i) for n in ["plain", *names]}
        for name in x.keys() & {"price", "euros", "clock", "city", "body"}:
            if i and rng.random() < 0.1:
                x[name] = GAPS[i % len(GAPS)]
        rows.append((x, y))
    return rows


def write(rows, folder, form):
    path = folder / f"rows.{form}"
    records = [x | {"label": y} for x, y in rows]
    if form == "jsonl":
        path.write_text("\n".join(map(json.dumps, records)))
    else:
        getattr(pd.DataFrame(records), f"to_{form}")(path, index=False)
    return path


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def predicted_from_file(path, model_file):
    lines = command("predict", path, "--model-file", model_file, "--json").splitlines()
    return [json.loads(line)["probabilities"] for line in lines]


def as_dicts(answers):
    pairs = zip(answers.probabilities.tolist(), answers.known, strict=True)
    return [dict(zip(answers.classes, row[:known], strict=False)) for row, known in pairs]


def through_the_pipeline(model, rows):
    messages = [json.dumps({"features": x, "label": y}).encode() for x, y in rows]
    events = Decoder(SETTINGS.messages).events(messages)
    return as_dicts(learning.predict(model, events.features, events.labels).answers)


def posted(model, X):
    served = create_app(SETTINGS, Monitor(SETTINGS).figures, Served(ServedModel(model)))
    client = TestClient(served, base_url="http://127.0.0.1")
    replies = [client.post("/predict", json={"features": x}).json() for x in X[:3]]
    replies += client.post("/predict", json=[{"features": x} for x in X[3:]]).json()
    return [reply["probabilities"] for reply in replies]


@settings(
    max_examples=20,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(st.sampled_from([*CELLS, *NESTED]), unique=True, max_size=6),
    st.sampled_from(["csv", "jsonl", "parquet"]),
    st.integers(0, 1000),
)
@example(list(CELLS), "csv", 0)
@example([*CELLS, *NESTED], "jsonl", 1)
@example([*CELLS, *NESTED], "parquet", 2)
def test_every_interface_learns_and_answers_alike(tmp_path, names, form, seed):
    rows = stream([name for name in names if form != "csv" or name in CELLS], seed)
    taught, asked = rows[:120], rows[120:]
    X, y = map(list, zip(*taught, strict=True))
    library = sb.NaiveBayes()
    expected = prequential(library, taught)
    assert_same_answers(through_the_pipeline(sb.NaiveBayes(), taught), expected, 1e-9)
    for convert in (list, pd.DataFrame, pa.Table.from_pylist):
        assert_same_answers(as_dicts(sb.NaiveBayes().process(convert(X), y)), expected, 1e-9)

    model_file = tmp_path / "trained.model"
    command("train", write(taught, tmp_path, form), "--model", "naive", "--out", model_file)
    X = [x for x, _ in asked]
    expected = list(map(library.predict_proba_one, X))
    trained = sb.load(model_file)
    for found in (
        list(map(trained.predict_proba_one, X)),
        as_dicts(trained.process(pd.DataFrame(X))),
        predicted_from_file(write(asked, tmp_path, form), model_file),
        through_the_pipeline(trained, [(x, None) for x in X]),
        posted(trained, X),
    ):
        assert_same_answers(found, expected, 1e-9)


def test_a_trained_model_goes_on_in_the_service(broker, tmp_path):
    rows = stream([*CELLS, *NESTED], 0, 300)
    model_file = tmp_path / "trained.model"
    command("train", write(rows[:150], tmp_path, "jsonl"), "--model", "naive", "--out", model_file)
    loss = {"bad": {"ok": "euros"}, "ok": {"bad": 500}}
    stage = Stage(
        broker.address, model={"kind": "naive", "loss": loss}, worker={"warm_start": model_file}
    )
    stage.send(
        "events", [{"id": i, "features": x, "label": y} for i, (x, y) in enumerate(rows[150:])]
    )
    stage.drain()
    predictions = stage.predictions()
    stage.close()
    rule = sb.MinimumRisk(sb.load(model_file), loss)
    for prediction, (x, y) in zip(predictions, rows[150:], strict=True):
        assert prediction["probabilities"] == pytest.approx(rule.predict_proba_one(x))
        if x["euros"] not in GAPS:
            assert prediction["risks"] == pytest.approx(rule.risk_one(x))
        rule.learn_one(x, y)


def test_a_second_shard_reads_as_the_warm_start_does():
    start = sb.NaiveBayes()
    start.learn_one({"amount": "2,50"}, "ok")
    shard = Definition.starting_from("model", start).empty
    shard.learn_one({"amount": "1.500"}, "ok")
    assert shard.statistics()["ok"]["mean"] == {"amount": 1500}


def test_a_label_in_another_type_is_scored_as_its_class():
    model = sb.NaiveBayes()
    model.learn_one({}, 0)
    assert Scorer().add([0, "0"], model.process([{}, {}])).accuracy == 1


def test_a_model_of_the_first_release_reads_as_it_did(tmp_path):
    """As the library it took values as they came, and `predict` tidied a file's cells for it."""
    model = sb.load(FIXTURES / "v1-naive.model")
    number = next(name for name, kind in model.attributes.items() if kind == "numeric")
    ask = model.predict_proba_one
    assert ask({"colour": "c1"}) != ask({"colour": "C1"}) == ask({number: "$2.50"}) == ask({})
    path = write([({"colour": " c1 ", number: "$2.50"}, "a")], tmp_path, "csv")
    found = predicted_from_file(path, FIXTURES / "v1-naive.model")
    assert_same_answers(found, [ask({"colour": "c1", number: 2.5})], 1e-9)
