"""Naive Bayes: one term for each attribute, all of weight 1."""

from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.loop import Recipe, State
from streambayes.engine.compiler import inlined
from streambayes.evidence.counts import COMPLEMENT, add_bags, add_categories
from streambayes.evidence.densities import add_normal, fit_densities
from streambayes.evidence.terms import start_terms
from streambayes.evidence.ties import discount_ties
from streambayes.inputs.kinds import KindsArgument


@inlined
def add_naive_terms(state: State) -> None:
    """The prior, then the numeric attributes in the row's order, then the others."""
    terms, row, unit = state.terms, state.row, state.prior.unit
    start_terms(terms, state.prior, state.form != COMPLEMENT)
    if row.numbers:
        fit_densities(state.densities, state.moments, row, terms.classes, unit)
        add_normal(terms, state.densities, row)
    if row.categories:
        add_categories(terms, state.tallies, row, unit)
    if row.bags:
        add_bags(terms, state.tallies, state.absences, row, state.form, unit)


@inlined
def correct_for_ties(state: State) -> None:
    if state.row.numbers and state.densities.has_constant:
        discount_ties(state.terms, state.densities, state.coverage, state.row)


@inlined
def score_naively(state: State) -> None:
    add_naive_terms(state)
    correct_for_ties(state)


NAIVE = Recipe(State, score_naively)


class NaiveBayes(BayesClassifier):
    """Naive Bayes over numbers, categories, text and counts, with no schema.

    Parameters
    ----------
    half_life
        The number of labelled rows after which a row counts half. None never forgets.
    kinds
        "numeric", "categorical", "text", "count" or "ignore": one for all attributes, or a dict
        by name. Other attributes take their kind from their values.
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
        self.half_life, self.kinds = half_life, kinds
        self.counts, self.smoothing = counts, smoothing
        self._build(NAIVE, kinds, half_life, counts, smoothing)
