"""Naive Bayes: one term for each attribute, all of weight 1."""

from streambayes.classifiers.arguments import number_in
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.recipe import Recipe
from streambayes.evidence.counts import BAGS, CATEGORIES, COMPLEMENT_WITHOUT_PRIOR
from streambayes.evidence.densities import NORMAL
from streambayes.evidence.ties import TIES
from streambayes.inputs.kinds import KindsArgument

NAIVE_TERMS = (NORMAL, CATEGORIES, BAGS, COMPLEMENT_WITHOUT_PRIOR)
NAIVE = Recipe(*NAIVE_TERMS, TIES, is_naive=True)
MOST_SMOOTHING = 1e6


class NaiveBayes(BayesClassifier):
    """Naive Bayes over numbers, categories, text and counts, with no schema.

    Parameters
    ----------
    half_life
        The number of labelled rows after which a row counts half. None never forgets.
    kinds
        "numeric", "categorical", "text", "bag", "count" or "ignore": one for all attributes, or a
        dict by name. Other attributes take their kind from their values.
    counts
        The form for text and counts: "multinomial", "bernoulli" or "complement".
    smoothing
        How many rows' worth of an attribute's overall variance each class's variance starts with.

    Examples
    --------
    >>> model = NaiveBayes()
    >>> model.learn_one({"amount": 12.5, "country": "DE"}, "ok")
    >>> model.learn_one({"amount": 900.0, "country": "XX"}, "fraud")
    >>> model.predict_one({"amount": 15.0})
    'ok'
    """

    kind = "naive"

    def __init__(
        self,
        half_life: float | None = None,
        kinds: KindsArgument = None,
        counts: str = "multinomial",
        smoothing: float = 1.0,
    ) -> None:
        self.half_life = half_life
        self.kinds = kinds
        self.counts = counts
        self.smoothing = smoothing
        state = self._build(NAIVE, kinds, half_life, counts)
        state.densities.smoothing = number_in("smoothing", smoothing, 0, MOST_SMOOTHING)
