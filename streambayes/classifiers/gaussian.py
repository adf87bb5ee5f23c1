"""The Gaussian discriminant: one multivariate normal for each class."""

from collections.abc import Callable

from streambayes.classifiers.base import BayesClassifier, number_in, one_of
from streambayes.classifiers.loop import Recipe, State
from streambayes.classifiers.naive import NAIVE, add_naive_terms, correct_for_ties
from streambayes.engine.compiler import inlined
from streambayes.engine.fields import Part
from streambayes.evidence.ellipsoids import Ellipsoids, catch_up, fit_ellipsoids
from streambayes.evidence.joint import Joint, locate, replace_with_normal
from streambayes.evidence.tables import measure_table
from streambayes.inputs.kinds import KindsArgument
from streambayes.inputs.rows import Rows
from streambayes.statistics.covariance import (
    Covariance,
    queue_row,
    restart_covariance,
    settle_covariance,
)

MOST_JOINT = 256
_FEW = 16  # with up to this many attributes factorising is cheap, and no row waits past a call


class CovarianceState(State):
    covariance = Part(Covariance)
    ellipsoids = Part(Ellipsoids)
    joint = Part(Joint)

    def cover(self, joint: list[int]) -> None:
        self.covariance.cover(joint)


class GaussianState(CovarianceState):
    def foresee(self, rows: Rows, run_first: Callable[[], None]) -> None:
        if self.covariance.seen > 2 * _FEW:
            run_first()  # brings the ellipsoids up to date
            rows.distances = measure_table(rows, self.ellipsoids, self.covariance, self.moments)
            rows.is_measured = 1


@inlined
def _score(state: CovarianceState) -> None:
    covariance, shapes, classes = state.covariance, state.ellipsoids, state.prior.known
    add_naive_terms(state)
    if not covariance.is_factorised:
        fit_ellipsoids(shapes, covariance, classes)
        covariance.is_factorised = 1
    catch_up(shapes, covariance)
    locate(state.joint, shapes, covariance, state.densities, state.row, classes)
    replace_with_normal(state.terms, state.joint, shapes.n)
    correct_for_ties(state)


@inlined
def _settle(state: CovarianceState, fully: bool) -> None:
    covariance = state.covariance
    if fully or (covariance.queued > 0 and covariance.seen <= _FEW):
        settle_covariance(covariance, state.prior.known, state.prior.unit)


@inlined
def learn_covariance(state: CovarianceState, label: int, weight: float, amount: float) -> None:
    for j in range(state.coverage.restarts):
        restart_covariance(state.covariance, state.coverage.restart[j], state.prior.known)
    if queue_row(state.covariance, state.row, label, amount):
        settle_covariance(state.covariance, state.prior.known, state.prior.unit)


_GAUSSIAN = Recipe(GaussianState, _score, learn=learn_covariance, settle=_settle)


class GaussianBayes(BayesClassifier):
    """Quadratic or linear discriminant analysis, from a running mean and covariance per class.

    The covariance covers up to 256 numeric attributes. Any others enter as in `NaiveBayes`.

    Parameters
    ----------
    covariance
        "full": one for each class. "tied": one for all. "diagonal": no correlations.
    shrinkage
        "auto" adds one row's worth of each attribute's overall variance, so it fades as rows
        accumulate. 0 adds nothing. A number up to 1 also weakens the correlations by that share.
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
        self.covariance, self.shrinkage, self.half_life = covariance, shrinkage, half_life
        self.kinds, self.counts = kinds, counts
        one_of("covariance", covariance, ("full", "tied", "diagonal"))
        share = 0 if shrinkage == "auto" else number_in("shrinkage", shrinkage, 0, 1, '"auto" or ')
        smoothing = float(shrinkage != 0)
        if covariance == "diagonal":
            self._build(NAIVE, kinds, half_life, counts, smoothing)
            return
        state = self._build(_GAUSSIAN, kinds, half_life, counts, smoothing, MOST_JOINT)
        shapes, state.covariance.patience = state.ellipsoids, 64
        shapes.tied, shapes.smoothing, shapes.coupling = covariance == "tied", smoothing, 1 - share
