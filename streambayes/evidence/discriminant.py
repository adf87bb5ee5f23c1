"""The components that keep each class's covariance and score a row by a multivariate density."""

from collections.abc import Callable

from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part
from streambayes.evidence.component import Component
from streambayes.evidence.densities import DENSITIES, NORMAL, DensityState
from streambayes.evidence.ellipsoids import Ellipsoids, catch_up, fit_ellipsoids
from streambayes.evidence.joint import Joint, add_joint_student, locate, replace_with_normal
from streambayes.evidence.state import Step
from streambayes.evidence.tables import measure_table
from streambayes.inputs.rows import Rows
from streambayes.statistics.covariance import (
    Covariance,
    flush_covariance,
    queue_row,
    restart_covariance,
)

_FEW = 16  # with up to this many attributes factorising is cheap, and no row waits past a call


class CovarianceState(DensityState):
    covariance = Part(Covariance, stored="covariance")
    ellipsoids = Part(Ellipsoids)
    joint = Part(Joint)

    def cover(self, joint: list[int]) -> None:
        super().cover(joint)
        self.covariance.cover(joint)


@inlined
def _learn(state: CovarianceState, step: Step) -> None:
    for j in range(state.coverage.restarts):
        restart_covariance(state.covariance, state.coverage.restart[j], state.prior.known)
    if queue_row(state.covariance, state.row, step.label, step.amount):
        flush_covariance(state.covariance, state.prior.known, state.prior.unit)


@inlined
def _flush_if_told(state: CovarianceState, fully: bool) -> None:
    if fully:
        flush_covariance(state.covariance, state.prior.known, state.prior.unit)


COVARIANCE = Component(CovarianceState, learn=_learn, flush=_flush_if_told)


class NormalState(CovarianceState):
    def precompute(self, rows: Rows, run_first: Callable[[], None]) -> None:
        if self.covariance.seen > 2 * _FEW:
            run_first()  # brings the ellipsoids up to date
            rows.distances = measure_table(rows, self.ellipsoids, self.covariance, self.moments)
            rows.is_measured = 1


@inlined
def _score_normal(state: NormalState, role: int) -> None:
    covariance = state.covariance
    shapes = state.ellipsoids
    if not covariance.is_factorised:
        fit_ellipsoids(shapes, covariance, state.prior.known)
        covariance.is_factorised = 1
    catch_up(shapes, covariance)
    locate(state.joint, shapes, covariance, state.densities, state.row, state.prior.known)
    replace_with_normal(state.terms, state.joint, shapes.n, role)


@inlined
def _flush_if_few(state: NormalState, fully: bool) -> None:
    covariance = state.covariance
    if covariance.queued > 0 and covariance.seen <= _FEW:
        flush_covariance(covariance, state.prior.known, state.prior.unit)


JOINT_NORMAL = Component(
    NormalState,
    needs=(NORMAL, COVARIANCE),
    row_roles=("joint_normal",),
    score=_score_normal,
    flush=_flush_if_few,
)


class StudentState(CovarianceState):
    pooled = Part(Ellipsoids, tied=1)


@kernel
def _score_student(state: StudentState, role: int) -> None:
    covariance = state.covariance
    classes = state.prior.known
    if state.row.numbers:
        for is_pooled in range(2):
            shapes = state.pooled if is_pooled else state.ellipsoids
            if not covariance.is_factorised:
                fit_ellipsoids(shapes, covariance, classes)
            locate(state.joint, shapes, covariance, state.densities, state.row, classes)
            add_joint_student(state.terms, state.joint, role + is_pooled)
        covariance.is_factorised = 1


JOINT_STUDENT = Component(
    StudentState,
    needs=(DENSITIES, COVARIANCE),
    row_roles=("own_shape", "pooled_shape"),
    score=_score_student,
)
