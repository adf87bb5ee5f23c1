"""Naive Bayes with a weight for each attribute, recomputed on a sliding window."""

import numpy as np

from streambayes.classifiers.base import BayesClassifier, number_in, one_of
from streambayes.classifiers.loop import Recipe, State
from streambayes.classifiers.naive import score_naively
from streambayes.engine.compiler import inlined
from streambayes.engine.fields import Part, Vector
from streambayes.inputs.kinds import KindsArgument
from streambayes.weights.accuracy import Accuracies, learn_accuracies, weigh_by_accuracy
from streambayes.weights.likelihood import Likelihoods, learn_likelihoods, weigh_by_likelihood

LONGEST_WINDOW = 1_000_000


class AccuracyState(State):
    window = Part(Accuracies)


@inlined
def _score_by_accuracy(state: AccuracyState) -> None:
    score_naively(state)
    weigh_by_accuracy(state.window, state.terms, state.coverage.in_use)


@inlined
def _reweigh_by_accuracy(state: AccuracyState, label: int, weight: float) -> None:
    learn_accuracies(state.window, state.terms, label, weight)


class LikelihoodState(State):
    window = Part(Likelihoods)


@inlined
def _score_by_likelihood(state: LikelihoodState) -> None:
    score_naively(state)
    weigh_by_likelihood(state.window, state.terms)


@inlined
def _reweigh_by_likelihood(state: LikelihoodState, label: int, weight: float) -> None:
    learn_likelihoods(state.window, state.terms, label, weight)


_RECIPES = {
    "accuracy": Recipe(AccuracyState, _score_by_accuracy, _reweigh_by_accuracy),
    "likelihood": Recipe(LikelihoodState, _score_by_likelihood, _reweigh_by_likelihood),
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
        self.window, self.weighting, self.half_life = window, weighting, half_life
        self.kinds, self.counts, self.smoothing = kinds, counts, smoothing
        one_of("weighting", weighting, tuple(_RECIPES))
        if not number_in("window", window, 1, LONGEST_WINDOW).is_integer():
            raise ValueError(f"window must be a whole number of rows, not {window!r}")
        recipe = _RECIPES[weighting]
        state = self._build(recipe, kinds, half_life, counts, smoothing, window=int(window))
        state.window.size = window

    def _weights(self) -> Vector:
        state = self._core.state
        if self.weighting == "accuracy":
            return state.window.weights(state.coverage.in_use)
        descent = state.window.descent
        return np.where(descent.energy > 0, descent.weight, 1.0)[:, 0]
