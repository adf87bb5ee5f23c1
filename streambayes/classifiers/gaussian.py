"""The Gaussian discriminant: one multivariate normal for each class."""

from streambayes.classifiers.arguments import number_in, one_of
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.naive import NAIVE, NAIVE_TERMS
from streambayes.classifiers.recipe import Recipe
from streambayes.evidence.discriminant import JOINT_NORMAL
from streambayes.evidence.ties import TIES
from streambayes.inputs.kinds import KindsArgument

MOST_JOINT = 256
_GAUSSIAN = Recipe(*NAIVE_TERMS, JOINT_NORMAL, TIES)


class GaussianBayes(BayesClassifier):
    """Quadratic or linear discriminant analysis, from a running mean and covariance per class.

    The covariance covers up to 256 numeric attributes. Any others enter as in `NaiveBayes`.

    Parameters
    ----------
    covariance
        "full": one for each class. "tied": one for all. "diagonal": no correlations.
    shrinkage
        "auto" adds one row's worth of each attribute's overall variance, and weakens correlations
        that too few rows bear out; both fade as rows accumulate. 0 does neither. A number up to 1
        adds the same, and weakens all correlations by that share.
    half_life, kinds, counts
        As for `NaiveBayes`.

    Examples
    --------
    >>> model = GaussianBayes()
    >>> for x in range(-20, 20):
    ...     model.learn_one({"a": x, "b": x + x % 3}, "together")
    ...     model.learn_one({"a": x, "b": x % 3 - x}, "apart")
    >>> model.predict_one({"a": 10, "b": -9})
    'apart'
    """

    kind = "gaussian"

    def __init__(
        self,
        covariance: str = "full",
        shrinkage: float | str = "auto",
        half_life: float | None = None,
        kinds: KindsArgument = None,
        counts: str = "multinomial",
    ) -> None:
        self.covariance = covariance
        self.shrinkage = shrinkage
        self.half_life = half_life
        self.kinds = kinds
        self.counts = counts
        one_of("covariance", covariance, ("full", "tied", "diagonal"))
        share = 0 if shrinkage == "auto" else number_in("shrinkage", shrinkage, 0, 1, '"auto" or ')
        smoothing = float(shrinkage != 0)
        if covariance == "diagonal":
            state = self._build(NAIVE, kinds, half_life, counts)
        else:
            state = self._build(_GAUSSIAN, kinds, half_life, counts, MOST_JOINT)
            state.covariance.patience = 64
            state.ellipsoids.tied = covariance == "tied"
            state.ellipsoids.smoothing = smoothing
            state.ellipsoids.is_cautious = shrinkage == "auto"
            state.ellipsoids.coupling = 1 - share
        state.densities.smoothing = smoothing
