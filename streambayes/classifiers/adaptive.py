"""Four experts, weighted by how right they were at the time when each row was predicted."""

import numpy as np

from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.recipe import Recipe, ScoredIf
from streambayes.engine.fields import Vector
from streambayes.evidence.counts import BAGS
from streambayes.evidence.densities import STUDENT
from streambayes.evidence.discriminant import JOINT_STUDENT
from streambayes.evidence.neighbours import LEAST_RELEVANCE, NEIGHBOURS
from streambayes.evidence.odds import HISTOGRAMS, ODDS, RECENT_ODDS
from streambayes.evidence.recent import RECENT_STUDENT
from streambayes.experts.bayes import (
    LONG_RUN_EXPERT,
    RECENT_EXPERT,
    consults_long_run,
    consults_recent,
)
from streambayes.experts.judging import MIXER
from streambayes.experts.linear import LINEAR_EXPERT
from streambayes.experts.panel import LINEAR, LONG_RUN, RECENT, TREES, USUAL
from streambayes.experts.receipts import LONGEST_RECEIPT
from streambayes.inputs.kinds import KindsArgument
from streambayes.inputs.schema import COUNTS, SHARED
from streambayes.trees.expert import TREE_EXPERT

MOST_JOINT = 128

_ADAPTIVE = Recipe(
    HISTOGRAMS,
    # Each Bayes expert weighs all the terms before it.
    ScoredIf(consults_long_run, ODDS, BAGS, STUDENT, JOINT_STUDENT, LONG_RUN_EXPERT),
    ScoredIf(consults_recent, RECENT_ODDS, RECENT_STUDENT, NEIGHBOURS, RECENT_EXPERT),
    LINEAR_EXPERT,
    TREE_EXPERT,
    MIXER,
)


class AdaptiveBayes(BayesClassifier):
    """Bayes, linear and tree experts, weighted by how right they were when asked. Needs no tuning.

    Parameters
    ----------
    kinds, counts
        As for `NaiveBayes`.
    half_life
        Makes the long-run statistics forget too. Drift is followed without it.

    Examples
    --------
    >>> model = AdaptiveBayes()
    >>> for i in range(400):
    ...     model.learn_one({"a": i % 2 == 0, "b": i % 4 < 2}, "same" if i % 4 in (0, 3) else "not")
    >>> model.predict_one({"a": True, "b": False})
    'not'
    """

    kind = "adaptive"
    _longest_receipt = LONGEST_RECEIPT

    def __init__(
        self,
        kinds: KindsArgument = None,
        half_life: float | None = None,
        counts: str = "multinomial",
    ) -> None:
        self.kinds = kinds
        self.half_life = half_life
        self.counts = counts
        state = self._build(_ADAPTIVE, kinds, half_life, counts, MOST_JOINT)
        state.set_roles(_ADAPTIVE.roles)
        state.panel.weight[:] = USUAL
        state.coverage.spike = 1e3
        state.covariance.patience = 32

    def _weights(self) -> Vector:
        """What each expert gives an attribute, times that expert's own weight."""
        state = self._core.state
        count = len(self._core.schema.attributes)
        relevance = np.maximum(state.histograms.gain[:count], 0) + LEAST_RELEVANCE
        relevance[state.histograms.gain_rows[:count] == 0] = relevance[: COUNTS + 1] = 0
        relevance /= max(relevance.sum(), 1e-9)
        mixer = state.panel.weight
        weights = mixer[LINEAR] * relevance + mixer[TREES] * state.shares_of_gain(count)
        for expert, descent in ((LONG_RUN, state.long_run_weights), (RECENT, state.recent_weights)):
            shared = descent.weight[SHARED, 1:].sum()
            weights += mixer[expert] * (descent.weight[:count].sum(axis=1) + shared * relevance)
        return weights
