"""Decisions of least expected loss."""

import math
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from river import base

from streambayes.answers import Answers, choices_like
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.naive import NaiveBayes
from streambayes.engine.fields import Vector
from streambayes.inputs.values import as_category


class Decisions(NamedTuple):
    """One decision for each row of a batch."""

    options: list[Any]
    risks: Vector
    """(rows, options); infinite for a class not yet known at that row."""
    best: Vector
    """(rows,) the index of the option of least risk; -1 for no answer."""


class MinimumRisk(base.Wrapper, base.Classifier):
    """Decides what has the least expected loss, by any river classifier's probabilities.

    Parameters
    ----------
    model
        The classifier.
    loss
        `loss[true][decided]`. A pair that is not named costs 0 if right and 1 if wrong. A decision
        need not be a class: "review" at the same cost for every class is a reject option.
        A class may be named by its spelling, as in TOML or JSON: "1" for 1, and "true" for True.

    Examples
    --------
    >>> model = MinimumRisk(NaiveBayes(), loss={"fraud": {"ok": 50}})
    >>> model.learn_one({}, "ok", w=9)
    >>> model.learn_one({}, "fraud")
    >>> {decision: round(risk, 1) for decision, risk in model.risk_one({}).items()}
    {'ok': 5.0, 'fraud': 0.9}
    >>> model.predict_one({})
    'fraud'
    """

    def __init__(self, model: Any, loss: Mapping[Any, Mapping[Any, float]] | None = None) -> None:
        self.model, self.loss = model, loss
        given = {} if loss is None else loss
        if not isinstance(given, Mapping) or not all(
            isinstance(r, Mapping) for r in given.values()
        ):
            raise ValueError('loss must be like {"fraud": {"ok": 50}}: loss[true][decided]')
        costs = {(y, d): cost for y, row in given.items() for d, cost in row.items()}
        for (true, decided), cost in costs.items():
            if not (isinstance(cost, Real) and math.isfinite(cost)):
                raise ValueError(f"loss[{true!r}][{decided!r}] must be a number, not {cost!r}")
        self._costs = {(_spelt(y), _spelt(d)): cost for (y, d), cost in costs.items()}
        self._named = {_spelt(decided): decided for _, decided in costs}
        self._last: tuple[list[Any], list[Any], Vector] = ([], [], np.empty((0, 0)))

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveBayes()}

    def cost(self, true: Any, decided: Any) -> float:
        return float(self._costs.get((_spelt(true), _spelt(decided)), true != decided))

    def _matrix(self, classes: list[Any]) -> tuple[list[Any], Vector]:
        """The options, classes first, and the loss of each (class, option)."""
        last = self._last
        if last[0] != classes:
            spellings = set(map(_spelt, classes))
            options = classes + [d for spelt, d in self._named.items() if spelt not in spellings]
            costs = 1 - np.eye(len(classes), len(options))
            priced = [j for j, decided in enumerate(options) if _spelt(decided) in self._named]
            for j in priced:
                costs[:, j] = [self.cost(true, options[j]) for true in classes]
            self._last = last = (classes, options, costs)
        return last[1:]

    def decide(self, answers: Answers) -> Decisions:
        """The decisions for answers that the model has given."""
        if not answers.classes:
            return Decisions([], answers.probabilities, answers.best)
        options, matrix = self._matrix(list(answers.classes))
        risks = answers.probabilities @ matrix
        if answers.known.min(initial=len(options)) < len(answers.classes):
            unnamed = np.array([_spelt(option) not in self._named for option in options])
            risks[unnamed & (np.arange(len(options)) >= answers.known[:, None])] = np.inf
        return Decisions(options, risks, np.where(answers.known > 0, _least(risks), -1))

    def risk_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        """The expected loss of each decision; empty before anything is learned."""
        probabilities = self.model.predict_proba_one(x, **kwargs)
        if not probabilities:
            return {}
        options, matrix = self._matrix(list(probabilities))
        risks = np.dot(list(probabilities.values()), matrix)
        return dict(zip(options, risks.tolist(), strict=True))

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        risks = self.risk_one(x, **kwargs)
        return list(risks)[_least(np.array(list(risks.values())))] if risks else None

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        return self.model.predict_proba_one(x, **kwargs)

    def learn_one(self, x: Any, y: Any, *args: Any, **kwargs: Any) -> None:
        self.model.learn_one(x, y, *args, **kwargs)

    def learn_many(self, X: Any, y: Any, **kwargs: Any) -> None:
        self.model.learn_many(X, y, **kwargs)

    def predict_proba_many(self, X: Any, **kwargs: Any) -> Any:
        return self.model.predict_proba_many(X, **kwargs)

    def predict_many(self, X: Any, **kwargs: Any) -> Any:
        if isinstance(self.model, BayesClassifier):
            answers = self.model.process(X)
        else:
            import narwhals as nw

            frame = nw.from_native(self.predict_proba_many(X, **kwargs), eager_only=True)
            chances, known = frame.to_numpy(), np.full(len(X), len(frame.columns))
            answers = Answers(frame.columns, chances, known, known - 1)
        decisions = self.decide(answers)
        return choices_like(X, decisions.options, decisions.best)


def _spelt(label: Any) -> Any:
    return as_category(label) or label


def _least(risks: Vector) -> Any:
    """The first option of least risk, where risks that differ only by rounding are equal."""
    least = risks.min(axis=-1, keepdims=True)
    return (risks <= least + 1e-14 * np.abs(least)).argmax(axis=-1)
