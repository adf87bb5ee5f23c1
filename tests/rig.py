"""A real model that reports to a monitor as the worker does, on a clock that tests move."""

import numpy as np
from prometheus_client import CollectorRegistry

import streambayes as sb
from consumers.monitoring.metrics import FiguresCollector
from consumers.monitoring.monitor import Monitor
from consumers.monitoring.status import status
from consumers.worker.models.served import Served, ServedModel


def stream(rows, classes=3, seed=0, spread=0.4):
    rng = np.random.default_rng(seed)
    codes = rng.integers(classes, size=rows).tolist()
    X = [{"x": code + spread * rng.normal(), "noise": rng.normal()} for code in codes]
    return X, [f"c{code}" for code in codes]


class Rig:
    def __init__(self, model=None, challengers=None, loss=None):
        self.now = 1_800_000_000.0
        self.model = model or sb.NaiveBayes()
        self.risk = loss and sb.MinimumRisk(self.model, loss)
        self.challengers = challengers or {}
        self.served = Served(ServedModel(self.model, self.risk))
        self.monitor = Monitor(list(self.challengers), lambda: self.now)
        self.figures = self.monitor.figures
        self.monitor.serving(self.model, self.risk)
        self.monitor.ready()

    def predict(self, X, y=None, receipts=False):
        y = y or [None] * len(X)
        answers = self.model.process(X, y)
        decisions = self.risk and self.risk.decide(answers)
        others = {name: model.process(X, y) for name, model in self.challengers.items()}
        return self.monitor.predicted(
            X, y, answers, decisions, challengers=others, receipts=receipts
        )

    def feed(self, X, y=None, size=200):
        """A committed batch a second."""
        for start in range(0, len(X), size):
            self.predict(X[start : start + size], y and y[start : start + size])
            self.monitor.committed([1000 * self.now - 120])
            self.wait(1)

    def wait(self, seconds):
        self.now += seconds
        self.monitor.heartbeat()

    def metric(self, name, **labels):
        registry = CollectorRegistry()
        registry.register(FiguresCollector(self.figures))
        return registry.get_sample_value(f"streambayes_{name}", labels)

    @property
    def state(self):
        return status(self.figures).state
