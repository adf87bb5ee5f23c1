"""A real model that reports to a monitor as the worker does, on a clock that tests move."""

import numpy as np
from prometheus_client import CollectorRegistry

import streambayes as sb
from consumers.monitoring.metrics import FiguresCollector
from consumers.monitoring.monitor import Monitor
from consumers.monitoring.report import Report, decode, encode
from consumers.monitoring.status import status
from consumers.settings import Settings
from consumers.worker.models.served import Served, ServedModel


def stream(rows, classes=3, seed=0, spread=0.4):
    rng = np.random.default_rng(seed)
    codes = rng.integers(classes, size=rows).tolist()
    X = [{"x": code + spread * rng.normal(), "noise": rng.normal()} for code in codes]
    return X, [f"c{code}" for code in codes]


def payments(rows, rate=0.01, seed=0, signal=4.5):
    rng = np.random.default_rng(seed)
    is_fraud = rng.random(rows) < rate
    risks = (signal * is_fraud + rng.normal(size=rows)).tolist()
    amounts = rng.lognormal(3, 1, rows).round(2).tolist()
    X = [{"risk": risk, "amount": amount} for risk, amount in zip(risks, amounts, strict=True)]
    return X, np.where(is_fraud, "fraud", "ok").tolist()


class Rig:
    def __init__(self, model=None, challengers=None, loss=None, now=1_800_000_000.0, **tables):
        self.now = now
        self.model = model or sb.NaiveBayes()
        self.risk = loss and sb.MinimumRisk(self.model, loss)
        self.challengers = challengers or {}
        self.served = Served(ServedModel(self.model, self.risk))
        settings = Settings.model_validate({"kafka": {"bootstrap_servers": "kafka:9092"}, **tables})
        self.monitor = Monitor(settings, lambda: self.now)
        self.figures = self.monitor.figures
        self.monitor.serving(self.model, self.risk, 1)
        self.monitor.challenger_labels(dict.fromkeys(self.challengers, 0))
        self.monitor.lag({("events", 0): 0})
        self.monitor.ready()

    def predict(self, X, y=None, receipts=False):
        y = y or [None] * len(X)
        answers = self.model.process(X, y)
        if hasattr(answers, "together"):
            answers = answers.together()
        decisions = self.risk and self.risk.decide(answers, X)
        others = {name: model.process(X, y) for name, model in self.challengers.items()}
        self.monitor.challenger_labels(
            {name: sum(model.class_counts.values()) for name, model in self.challengers.items()}
        )
        return self.monitor.predicted(
            X, y, answers, decisions, challengers=others, receipts=receipts
        )

    def label(self, X, y, receipts, weights=None):
        for model in (self.model, *self.challengers.values()):
            model.process(X, y, predict=False, w=1 if weights is None else weights)
        self.monitor.labelled(X, y, receipts, [30.0] * len(X), weights)

    def feed(self, X, y=None, size=200):
        """A committed batch a second."""
        for start in range(0, len(X), size):
            self.predict(X[start : start + size], y and y[start : start + size])
            self.monitor.committed([1000 * self.now - 120])
            self.wait(1)

    def wait(self, seconds):
        self.now += seconds
        self.monitor.heartbeat()

    def hear(self, *others):
        """One round of the status topic, in which this worker and `others` report."""
        self.figures.peers.heard_self()
        for other in others:
            other.figures.refresh()
            self.figures.peers.heard(decode(encode(other.figures.overview.own), Report))
        self.figures.refresh()

    def metric(self, name, **labels):
        registry = CollectorRegistry()
        registry.register(FiguresCollector(self.figures))
        labels = {key.rstrip("_"): value for key, value in labels.items()}
        return registry.get_sample_value(f"streambayes_{name}", labels)

    @property
    def status(self):
        self.figures.refresh()
        return status(self.figures)

    @property
    def state(self):
        return self.status.state
