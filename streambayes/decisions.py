"""Decisions of least expected loss."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from river import base

from streambayes.answers import Answers, choices_like, probabilities_like
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.naive import NaiveBayes
from streambayes.engine.fields import Vector
from streambayes.inputs.kinds import NUMERIC
from streambayes.inputs.lookup import numbers_named
from streambayes.inputs.reading import Reading
from streambayes.losses import Losses, Prices, slip_for, spelt

Loss = Mapping[Any, Mapping[Any, float | str]]
_PATIENCE = 10_000  # decisions, after which a class that has not appeared is reported
_ANY_NUMBER = Reading(NUMERIC)


class Decisions(NamedTuple):
    """One decision for each row of a batch."""

    options: list[Any]
    risks: Vector
    """(rows, options); infinite for a class not yet known at that row."""
    best: Vector
    """(rows,) the index of the option of least risk; -1 for no answer."""


class _Table(NamedTuple):
    """The losses, laid out for the classes that the model knows."""

    classes: list[Any]
    options: list[Any]
    prices: Prices
    strangers: list[Any]


class MinimumRisk(base.Wrapper, base.Classifier):
    """Decides what has the least expected loss, by any river classifier's probabilities.

    Parameters
    ----------
    model
        The classifier.
    loss
        `loss[true][decided]`: a number, or the name of the attribute that holds each row's own.
        A pair that is not named costs 0 if right and 1 if wrong. A decision need not be a class:
        "review" at the same cost for every class is a reject option.
        A class may be named by its spelling, as in TOML or JSON: "1" for 1, and "true" for True.

    Examples
    --------
    >>> model = MinimumRisk(NaiveBayes(), loss={"fraud": {"ok": "amount"}})
    >>> model.learn_one({}, "ok", w=9)
    >>> model.learn_one({}, "fraud")
    >>> {decision: round(risk, 1) for decision, risk in model.risk_one({"amount": 50}).items()}
    {'ok': 5.0, 'fraud': 0.9}
    >>> model.predict_one({"amount": 50}), model.predict_one({"amount": 5})
    ('fraud', 'ok')
    """

    def __init__(self, model: Any, loss: Loss | None = None) -> None:
        self.model = model
        self.loss = loss

    @property
    def loss(self) -> Loss | None:
        return self._loss

    @loss.setter
    def loss(self, loss: Loss | None) -> None:
        self._losses = Losses({} if loss is None else loss)
        self._loss = loss
        self._last_table: _Table | None = None
        self._decided = 0
        self._warnings: set[str] = set()

    @property
    def cost_attributes(self) -> list[str]:
        """The attributes that `loss` names."""
        return list(self._losses.attributes)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"loss"}

    @property
    def _wrapped_model(self) -> Any:
        return self.model

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveBayes()}

    def learn_one(self, x: Any, y: Any, *args: Any, **kwargs: Any) -> None:
        self.model.learn_one(x, y, *args, **kwargs)

    def learn_many(self, X: Any, y: Any, **kwargs: Any) -> None:
        self.model.learn_many(X, y, **kwargs)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        by_class = self.model.predict_proba_one(x, **kwargs)
        if not self._lacks_prior():
            return by_class
        probabilities = self._with_prior(list(by_class), np.array([list(by_class.values())]))
        return dict(zip(by_class, probabilities[0].tolist(), strict=True))

    def predict_proba_many(self, X: Any, **kwargs: Any) -> Any:
        if not self._lacks_prior():
            return self.model.predict_proba_many(X, **kwargs)
        answers = self._answers(X, **kwargs)
        probabilities = self._with_prior(answers.classes, answers.probabilities)
        return probabilities_like(X, answers._replace(probabilities=probabilities))

    def risk_one(self, x: Any, loss: Loss | None = None, **kwargs: Any) -> dict[Any, float]:
        """The expected loss of each decision; empty before anything is learned.

        A `loss` given here, or to `predict_one` or `predict_many`, holds for that call alone.
        """
        if loss is not None:
            return MinimumRisk(self.model, loss).risk_one(x, **kwargs)
        by_class = self.predict_proba_one(x, **kwargs)
        if not by_class:
            return {}
        table = self._table(list(by_class))
        risks = self._risks(table, np.array([list(by_class.values())]), [x])
        return dict(zip(table.options, risks[0].tolist(), strict=True))

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        risks = self.risk_one(x, **kwargs)
        return list(risks)[_least(np.array(list(risks.values())))] if risks else None

    def predict_many(self, X: Any, loss: Loss | None = None, **kwargs: Any) -> Any:
        rule = self if loss is None else MinimumRisk(self.model, loss)
        decisions = rule.decide(self._answers(X, **kwargs), X)
        return choices_like(X, decisions.options, decisions.best)

    def decide(self, answers: Answers, X: Any = None) -> Decisions:
        """The decisions for the model's answers. A loss that names attributes needs the rows."""
        if not answers.classes:
            return Decisions([], answers.probabilities, answers.best)
        table = self._table(list(answers.classes))
        options = table.options
        risks = self._risks(table, self._with_prior(table.classes, answers.probabilities), X)
        if answers.known.min(initial=len(options)) < len(answers.classes):
            unnamed = np.array([spelt(option) not in self._losses.decisions for option in options])
            risks[unnamed & (np.arange(len(options)) >= answers.known[:, None])] = np.inf
        return Decisions(options, risks, np.where(answers.known > 0, _least(risks), -1))

    def losses(self, X: Any, y: Sequence[Any], options: Sequence[Any]) -> Vector:
        """(rows, options) what each option costs for each row, given its true label."""
        places = {label: place for place, label in enumerate(dict.fromkeys(y))}
        classes = list(places)
        true = np.fromiter(map(places.__getitem__, y), np.int64, len(y))
        prices = self._losses.prices(classes, options)
        losses = prices.constant[true]
        for i, j, costs in self._variable_costs(classes, prices, X):
            losses[true == i, j] = costs[true == i]
        return losses

    def cost(self, true: Any, decided: Any, x: Any = None) -> float:
        """What deciding `decided` costs for the row `x`, if its label is `true`."""
        return self.losses(None if x is None else [x], [true], [decided]).item()

    def _answers(self, X: Any, **kwargs: Any) -> Answers:
        if isinstance(self.model, BayesClassifier):
            return self.model.process(X)
        import narwhals as nw

        frame = nw.from_native(self.model.predict_proba_many(X, **kwargs), eager_only=True)
        known = np.full(len(X), len(frame.columns))
        return Answers(frame.columns, frame.to_numpy(), known, known - 1)

    def _classifier(self) -> Any:
        """The model, or the last step of a pipeline."""
        return getattr(self.model, "_last_step", self.model)

    def _lacks_prior(self) -> bool:
        classifier = self._classifier()
        is_complement = getattr(classifier, "counts", None) == "complement"
        return is_complement and classifier.kind != "adaptive"

    def _with_prior(self, classes: list[Any], probabilities: Vector) -> Vector:
        """Put back the prior that the complement form leaves out, since a risk depends on it."""
        if not self._lacks_prior():
            return probabilities
        prior = self._classifier()._prior()
        weighted = probabilities * [prior.get(label, 0.0) for label in classes]
        totals = weighted.sum(axis=1, keepdims=True)
        return np.divide(weighted, totals, out=probabilities.copy(), where=totals > 0)

    def _table(self, classes: list[Any]) -> _Table:
        table = self._last_table
        if table is None or table.classes != classes:
            options = self._losses.options(classes)
            prices = self._losses.prices(classes, options)
            table = _Table(classes, options, prices, self._losses.strangers(classes))
            self._last_table = table
            for name in table.strangers:
                if (meant := slip_for(name, classes)) is not None:
                    self._warn(f"loss names {name!r}, which is no class. Did you mean {meant!r}?")
        return table

    def _risks(self, table: _Table, probabilities: Vector, X: Any) -> Vector:
        self._decided += len(probabilities)
        for name in table.strangers if self._decided > _PATIENCE else ():
            self._warn(f"loss names {name!r}, but the model has not yet learned such a class.")
        risks = probabilities @ table.prices.constant
        for i, j, costs in self._variable_costs(table.classes, table.prices, X):
            risks[:, j] += probabilities[:, i] * costs
        return risks

    def _variable_costs(
        self, classes: list[Any], prices: Prices, X: Any
    ) -> Iterator[tuple[int, int, Vector]]:
        """For each loss that an attribute holds: its class, its option and each row's cost."""
        columns: dict[str, Vector] = {}
        for i, j, name in prices.variable:
            if X is None:
                raise ValueError(f"loss takes a cost from {name!r}, so the rows must be passed too")
            if name not in columns:
                columns[name] = np.abs(numbers_named(X, name, self._reading(name)))
            costs = columns[name]
            if (missing := np.isnan(costs)).any():
                self._warn(f"A row has no number in {name!r}, so loss takes its class's usual one.")
                costs = np.where(missing, self._usual_cost(classes[i], name), costs)
            yield i, j, costs

    def _reading(self, name: str) -> Reading:
        """As the model reads it, unless that is in the manner of release 0.1.0."""
        reading = self.model._reading(name) if isinstance(self.model, BayesClassifier) else None
        return reading if reading and not reading.verbatim else _ANY_NUMBER

    def _usual_cost(self, label: Any, name: str) -> float:
        """The class's mean of that attribute, but no less than any constant loss."""
        mean = self.model._mean(label, name) if isinstance(self.model, BayesClassifier) else 0.0
        return max(abs(mean), self._losses.largest)

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            warnings.warn(message, stacklevel=2)


def _least(risks: Vector) -> Any:
    """The first option of least risk, where risks that differ only by rounding are equal."""
    least = risks.min(axis=-1, keepdims=True)
    return (risks <= least + 1e-14 * np.abs(least)).argmax(axis=-1)
