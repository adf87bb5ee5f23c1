"""All the evidence at two time scales, under weights learned from recent rows."""

import math

from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.gaussian import CovarianceState
from streambayes.classifiers.loop import Recipe
from streambayes.engine.arithmetic import larger
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part, Vector, scratch
from streambayes.evidence.counts import add_bags
from streambayes.evidence.densities import Densities, add_student, fit_densities, student
from streambayes.evidence.ellipsoids import Ellipsoids, fit_ellipsoids
from streambayes.evidence.joint import locate
from streambayes.evidence.neighbours import Neighbours, add_neighbours, learn_neighbours
from streambayes.evidence.odds import Odds, add_odds, find_bins, learn_odds
from streambayes.evidence.terms import Terms, add_shared_term, start_terms
from streambayes.inputs.kinds import KindsArgument
from streambayes.statistics.covariance import Covariance, queue_row, settle_covariance
from streambayes.statistics.moments import Moments, learn_moments
from streambayes.statistics.scales import Scales, learn_scales, standardise
from streambayes.weights.descent import Descent, descend, weigh_by_descent

ROLES = 12


class AdaptiveState(CovarianceState):
    pooled = Part(Ellipsoids)
    recent = Part(Moments)
    recent_densities = Part(Densities)
    recent_covariance = Part(Covariance)
    recent_ellipsoids = Part(Ellipsoids)
    recent_pooled = Part(Ellipsoids)
    scales = Part(Scales)
    odds = Part(Odds)
    neighbours = Part(Neighbours)
    descent = Part(Descent)
    own = scratch(ROLES)
    shared = scratch(ROLES)
    P = scratch(40)

    def cover(self, joint: list[int]) -> None:
        self.covariance.cover(joint)
        self.recent_covariance.cover(joint)
        self.neighbours.leading = self.neighbours.number.shape[1]


@kernel
def _add_joint(
    state: AdaptiveState,
    shapes: Ellipsoids,
    covariance: Covariance,
    densities: Densities,
    role: int,
) -> None:
    terms, joint = state.terms, state.joint
    locate(joint, shapes, covariance, densities, state.row, terms.classes)
    if joint.held:
        k = add_shared_term(terms, role)
        for c in range(terms.classes):
            terms.evidence[c, k] = joint.height[c] + student(
                joint.distance[c], float(joint.held), state.P[5]
            )


@kernel
def _limit(terms: Terms, top: Vector, floor: float) -> None:
    for k in range(terms.count):
        top[k] = -math.inf
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        for k in range(terms.count):
            top[k] = larger(evidence[k], top[k])
    for c in range(terms.classes):
        evidence = terms.evidence[c]
        for k in range(terms.count):
            evidence[k] = larger(evidence[k] - top[k], -floor)


@inlined
def _score(state: AdaptiveState) -> None:
    terms, row, classes, P = state.terms, state.row, state.prior.known, state.P
    start_terms(terms, state.prior, True)
    standardise(state.scales, row)
    find_bins(state.odds, state.scales.z, row.numbers)
    add_odds(terms, state.odds, state.tallies.count, row, (2, 3))
    if row.numbers:
        fit_densities(state.densities, state.moments, row, classes, 1.0)
        add_student(terms, state.densities, row, 6)
        fit_densities(state.recent_densities, state.recent, row, classes, 1.0)
        add_student(terms, state.recent_densities, row, 1)
        if not state.covariance.is_factorised:
            fit_ellipsoids(state.ellipsoids, state.covariance, classes)
            fit_ellipsoids(state.pooled, state.covariance, classes)
            state.covariance.is_factorised = 1
        if not state.recent_covariance.is_factorised:
            fit_ellipsoids(state.recent_ellipsoids, state.recent_covariance, classes)
            fit_ellipsoids(state.recent_pooled, state.recent_covariance, classes)
            state.recent_covariance.is_factorised = 1
        if P[20]:
            _add_joint(state, state.ellipsoids, state.covariance, state.densities, 1)
        if P[21]:
            _add_joint(state, state.pooled, state.covariance, state.densities, 2)
        if P[22]:
            _add_joint(
                state, state.recent_ellipsoids, state.recent_covariance, state.recent_densities, 3
            )
        if P[23]:
            _add_joint(
                state, state.recent_pooled, state.recent_covariance, state.recent_densities, 4
            )
    if row.bags:
        add_bags(terms, state.tallies, state.absences, row, state.form, 1.0)
    if P[24]:
        add_neighbours(terms, state.neighbours, row, state.scales.inverse, 5, P)
    _limit(terms, state.descent.gradient, P[0])
    start = 1 / math.sqrt(row.numbers + row.categories + 1e-9)
    state.own[0], state.own[2], state.own[4], state.own[6] = (
        P[6],
        P[7] * start,
        P[8] * start,
        P[9] * start,
    )
    weigh_by_descent(state.descent, terms, state.own, state.shared)


@inlined
def _reweigh(state: AdaptiveState, label: int, weight: float) -> None:
    terms, P = state.terms, state.P
    if label < terms.classes:
        rate = P[1] * terms.count ** -P[3]
        for k in range(terms.count):
            state.descent.rate[k] = (
                rate if terms.attribute[k] and terms.role[k] else P[2] * terms.count ** -P[4]
            )
        descend(state.descent, terms, label, weight)


@inlined
def _settle(state: AdaptiveState) -> None:
    settle_covariance(state.covariance, 1.0)
    settle_covariance(state.recent_covariance, 1.0)


@inlined
def _learn(state: AdaptiveState, label: int, amount: float) -> None:
    row, scales = state.row, state.scales
    standardise(scales, row)
    find_bins(state.odds, scales.z, row.numbers)
    learn_odds(state.odds, row, state.prior.known, label, amount)
    learn_moments(state.recent, row.numeric, scales.tame, row.numbers, label, amount)
    learn_scales(scales, row, amount)
    learn_neighbours(state.neighbours, row, label)
    queue_row(state.recent_covariance, row.numeric, scales.tame, row.numbers, label, amount)
    if queue_row(state.covariance, row.numeric, row.value, row.numbers, label, amount):
        _settle(state)


_ADAPTIVE = Recipe(AdaptiveState, _score, _reweigh, _learn, _settle)
D = dict(
    floor=8,
    rate=0.3,
    srate=0.9,
    rexp=0.5,
    sexp=0.5,
    dof=10,
    bag0=1,
    bin0=0,
    cat0=1,
    t0=1,
    cap=2,
    catd=1,
    eps=0.01,
    tau=50,
    n1=0.25,
    n2=1,
    n3=0.5,
    _17=0,
    _18=0,
    _19=0,
    q=1,
    l=1,
    fq=1,
    fl=1,
    knn=1,
    _25=0,
    _26=0,
    _27=0,
    _28=0,
    _29=0,
    mem=19,
    cmem=50,
    keep=0.9,
    ring=128,
    patience=16,
    joint=48,
    csm=1,
    sm=1,
    s1=0,
    s2=0,
    k1=0,
    k2=0,
    k3=0,
)


class AdaptiveBayes(BayesClassifier):
    """Naive, joint and local evidence at two time scales. It needs no tuning."""

    kind = "adaptive"

    def __init__(self, kinds: KindsArgument = None) -> None:
        self.kinds = kinds
        s = self._build(
            _ADAPTIVE,
            kinds,
            smoothing=D["sm"],
            most_joint=D["joint"],
            roles=ROLES,
            queue=64,
            ring=D["ring"],
        )
        s.P[:30] = list(D.values())[:30]
        s.shared[:8] = 1, D["s1"], D["s2"], 0, 0, D["k1"], D["k2"], D["k3"]
        s.coverage.spike = 1e3
        s.recent.memory, s.recent_densities.smoothing, s.odds.keep, s.neighbours.size = (
            D["mem"],
            D["sm"],
            D["keep"],
            D["ring"],
        )
        s.recent_covariance.memory = D["cmem"]
        s.covariance.patience = s.recent_covariance.patience = D["patience"]
        for e in (s.ellipsoids, s.pooled, s.recent_ellipsoids, s.recent_pooled):
            e.smoothing, e.coupling = D["csm"], 1
        s.pooled.tied = s.recent_pooled.tied = 1

    def _weights(self) -> Vector:
        return self._core.state.descent.weight.sum(axis=1)
