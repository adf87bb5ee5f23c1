"""Naive Bayes with a weight for each attribute, recomputed on a sliding window."""

from typing import Self

import numpy as np

from streambayes.classifiers import transfer
from streambayes.classifiers.arguments import number_in, one_of, whole_number_in
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.naive import MOST_SMOOTHING, NAIVE_TERMS
from streambayes.classifiers.recipe import Recipe
from streambayes.engine.fields import Vector
from streambayes.evidence.ties import TIES
from streambayes.inputs.kinds import KindsArgument
from streambayes.model_file import Contents
from streambayes.weights.accuracy import BY_ACCURACY
from streambayes.weights.likelihood import BY_LIKELIHOOD

LONGEST_WINDOW = 1_000_000
_RECIPES = {
    "accuracy": Recipe(*NAIVE_TERMS, TIES, BY_ACCURACY, is_naive=True),
    "likelihood": Recipe(*NAIVE_TERMS, TIES, BY_LIKELIHOOD, is_naive=True),
}


class WeightedNaiveBayes(BayesClassifier):
    """Naive Bayes that trusts each attribute as far as the latest rows bear it out.

    Parameters
    ----------
    window
        The number of latest labelled rows that set the weights.
    weighting
        "accuracy": in proportion to each attribute's accuracy by itself.
        "likelihood": to maximise the likelihood of the window's labels.
    half_life, kinds, counts, smoothing
        As for `NaiveBayes`.

    Examples
    --------
    >>> model = WeightedNaiveBayes(window=100)
    >>> for i in range(200):
    ...     model.learn_one({"telling": i % 2 == 0, "idle": "same"}, i % 2)
    >>> {name: round(weight, 2) for name, weight in model.weights.items()}
    {'idle': 0.67, 'telling': 1.33}
    """

    kind = "weighted"

    def __init__(
        self,
        window: int = 1000,
        weighting: str = "accuracy",
        half_life: float | None = None,
        kinds: KindsArgument = None,
        counts: str = "multinomial",
        smoothing: float = 1.0,
    ) -> None:
        self.window = window
        self.weighting = weighting
        self.half_life = half_life
        self.kinds = kinds
        self.counts = counts
        self.smoothing = smoothing
        one_of("weighting", weighting, tuple(_RECIPES))
        size = whole_number_in("window", window, 1, LONGEST_WINDOW)
        recipe = _RECIPES[weighting]
        state = self._build(recipe, kinds, half_life, counts, window=size)
        state.densities.smoothing = number_in("smoothing", smoothing, 0, MOST_SMOOTHING)
        state.window.size = size

    def _contents_for(self, other: Self) -> Contents:
        if other.window == self.window:
            return self._contents()
        core = self.copy()._core
        core.axes["window"] = other._core.axes["window"]
        core.state.window.refill([core.state.window], core.axes["window"])
        core.adopt(core.schema)
        return transfer.export(core)

    def _weights(self) -> Vector:
        state = self._core.state
        if self.weighting == "accuracy":
            return state.window.weights(state.coverage.in_use)
        descent = state.window.descent
        return np.where(descent.energy > 0, descent.weight, 1.0)[:, 0]
