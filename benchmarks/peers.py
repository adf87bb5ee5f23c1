"""The peers' ways of doing each job on a stream. Times are CPU microseconds a row."""

import json
from collections.abc import Callable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import vowpalwabbit
from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from river import feature_extraction, metrics, naive_bayes, stream
from sklearn import naive_bayes as sklearn_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from benchmarks.measure import cpu_seconds
from benchmarks.shapes import Stream


class _Counting:
    """river's `MultinomialNB` behind a transform, without the overhead of a pipeline."""

    def __init__(self, counts: Callable[[dict], dict]) -> None:
        self._counts, self._model = counts, naive_bayes.MultinomialNB()

    def predict_proba_one(self, x: dict) -> dict:
        return self._model.predict_proba_one(self._counts(x))

    def learn_one(self, x: dict, y: Any) -> None:
        self._model.learn_one(self._counts(x), y)


def river_model(values: str) -> Any:
    """river's naive Bayes for numeric, categorical or text values."""
    if values == "text":
        return _Counting(feature_extraction.BagOfWords(on="body").transform_one)
    if values == "categorical":
        return _Counting(lambda x: dict.fromkeys(x.items(), 1))
    return naive_bayes.GaussianNB()


def river_file(data: Stream, path: Path) -> float:
    """Read a CSV or JSON Lines file, and score test-then-train."""
    numbers = dict.fromkeys(data.rows[0], float) if data.values == "numeric" else None

    def job() -> None:
        model, accuracy = river_model(data.values), metrics.Accuracy()
        with path.open() as file:
            pairs = ((x, x.pop("label")) for x in map(json.loads, file))
            if path.suffix == ".csv":
                pairs = stream.iter_csv(file, target="label", converters=numbers)
            for x, y in pairs:
                odds = model.predict_proba_one(x)
                accuracy.update(y, max(odds, key=odds.get, default=None))
                model.learn_one(x, y)

    return cpu_seconds(job, 1) / len(data.rows) * 1e6


def river_app(data: Stream) -> FastAPI:
    """A bare `POST /predict` around a river model that has learned the stream."""
    model, app = river_model(data.values), FastAPI()
    for row, label in zip(data.rows, data.labels, strict=True):
        model.learn_one(row, label)

    @app.post("/predict")
    async def predict(request: Request) -> JSONResponse:
        odds = model.predict_proba_one((await request.json())["features"])
        return JSONResponse({"prediction": max(odds, key=odds.get), "probabilities": odds})

    return app


def river_kafka(data: Stream, address: str, source: str, target: str) -> float:
    """kafka-python and json on a backlog of the stream, with no group and no transactions."""
    shared = {"bootstrap_servers": address, "metrics_enabled": False}
    consumer = KafkaConsumer(auto_offset_reset="earliest", max_poll_records=2000, **shared)
    producer = KafkaProducer(linger_ms=100, batch_size=1 << 18, **shared)
    consumer.assign([TopicPartition(source, 0)])
    model = river_model(data.values)

    def job() -> None:
        for record in islice(consumer, len(data.rows)):
            event = json.loads(record.value)
            odds = model.predict_proba_one(event["features"])
            model.learn_one(event["features"], event["label"])
            reply = {"id": event["id"], "prediction": max(odds, key=odds.get, default=None)}
            producer.send(target, json.dumps(reply | {"probabilities": odds}).encode(), record.key)
        producer.flush()

    with closing(consumer), closing(producer):
        return cpu_seconds(job, 1) / len(data.rows) * 1e6


def scikit_learn(data: Stream) -> float | None:
    """Fit a frame and then predict it, which is less work than test-then-train."""
    frame: pd.DataFrame | pd.Series = data.frame()
    if frame.isna().any(axis=None):
        return None
    model = sklearn_bayes.GaussianNB()
    if data.values == "text":
        frame = frame["body"]
        model = make_pipeline(CountVectorizer(), sklearn_bayes.MultinomialNB())
    elif data.values == "categorical":
        model = make_pipeline(OrdinalEncoder(), sklearn_bayes.CategoricalNB())
    seconds = cpu_seconds(lambda: model.fit(frame, data.labels).predict_proba(frame))
    return seconds / len(frame) * 1e6


class Wabbit:
    """Vowpal Wabbit's logistic regression, one against all, behind river's two calls."""

    def __init__(self, data: Stream, *options: str) -> None:
        self._values = data.values
        self._numbers = {label: n for n, label in enumerate(dict.fromkeys(data.labels), 1)}
        classes = str(len(self._numbers))
        usual = ["--quiet", "--oaa", classes, "--probabilities", "--loss_function", "logistic"]
        self.workspace = vowpalwabbit.Workspace(arg_list=[*usual, *options])

    def line(self, x: dict, y: Any = None) -> str:
        mark = ":" if self._values == "numeric" else "="
        cells = x.values() if self._values == "text" else [f"{k}{mark}{v}" for k, v in x.items()]
        return f"{self._numbers.get(y, '')} | {' '.join(cells)}"

    def predict_proba_one(self, x: dict) -> Any:
        return self.workspace.predict(self.line(x))

    def learn_one(self, x: dict, y: Any) -> None:
        self.workspace.learn(self.line(x, y))


def wabbit_file(data: Stream, path: Path) -> float:
    """One pass of Vowpal Wabbit's own reader, over a file written for it beforehand."""
    path.write_text("\n".join(map(Wabbit(data).line, data.rows, data.labels)))
    seconds = cpu_seconds(lambda: Wabbit(data, "--data", str(path)).workspace.finish(), 1)
    return seconds / len(data.rows) * 1e6
