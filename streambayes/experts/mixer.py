"""One non-negative weight for each expert, fitted by Newton steps to a sliding window of receipts.

score(c) = w_0 ln P(c) + sum_e w_e (ln P_e(c | x) - ln P(c))
"""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from streambayes.engine.arithmetic import dot, larger, log, rough_exp, single, smaller
from streambayes.engine.block import Block
from streambayes.engine.chance import Dice, uniform
from streambayes.engine.compiler import hot_kernel, inlined, kernel
from streambayes.engine.fields import Array, Extent, Part, Scalar, Vector, scratch
from streambayes.engine.rings import GrowingRing, take_slot
from streambayes.experts.panel import BASE_RATE, EXPERTS, RECENT, USUAL, sampling_chance
from streambayes.experts.receipts import MOST_OPTIONS, OPTIONS, POOLED, option_at

_RIDGE = 25.0
_LONGEST = 8192  # rows
_SAMPLED_FROM = 1024
_OLDEST = 0.1  # the root of the weight of the window's oldest row, against the newest's
_SHORTEST_WAIT = 4
_DAMPING = 0.7
_LONGEST_STEP = 0.3
_LEAST_WEIGHT = 1e-4
_ABSENT = -1e4
_ASKED_LATELY = 1000  # labels
_ENOUGH_ASKED = 50.0  # rows, at which those that were never asked count half


class Verdicts(GrowingRing):
    """Each expert's evidence for each option of a row, less its evidence for the right one."""

    size = Extent("mixer_rows", stored="size", start=16)
    options = Extent("options", stored="options", start=2)
    evidence = Array("options", EXPERTS, "mixer_rows", dtype=np.float32, stored="evidence")
    offset = Array("options", "mixer_rows", dtype=np.float32, fill=_ABSENT, stored="offset")
    """ln of the number of classes that an option stands for."""
    weight = Array("mixer_rows", dtype=np.float32, stored="weight")
    was_asked = Array("mixer_rows", dtype=np.float32, stored="was_asked")

    def is_consistent(self) -> bool:
        return super().is_consistent() and self.options <= MOST_OPTIONS


class Mixer(Block):
    verdicts = Part(Verdicts, stored="window")
    dice = Part(Dice, stored="dice")
    until_fit = Scalar(int, start=_SHORTEST_WAIT, stored="until_fit")  # rows of the window
    unasked_wait = Scalar(int, stored="unasked_wait")  # labels until unasked rows count again

    probability = scratch("options", "mixer_rows", dtype=np.float32)
    mean = scratch(EXPERTS, "mixer_rows", dtype=np.float32)
    emphasis = scratch("mixer_rows", dtype=np.float32)
    top = scratch("mixer_rows", dtype=np.float32)
    total = scratch("mixer_rows", dtype=np.float32)
    gradient = scratch(EXPERTS)
    hessian = scratch(EXPERTS, EXPERTS)
    step = scratch(EXPERTS)

    def absorb(self, others: Sequence[Self]) -> None:
        self.unasked_wait = max(part.unasked_wait for part in (self, *others))
        super().absorb(others)


@hot_kernel
def evidence_of(opinion: float, base_rate: float, expert: int) -> float:
    return opinion if expert == BASE_RATE else opinion - base_rate


@hot_kernel
def _lead(receipt: Vector, option: int, right: int, expert: int) -> float:
    ours = option_at(option) + 1
    theirs = option_at(right) + 1
    opinion = receipt[ours + expert] - receipt[theirs + expert]
    return evidence_of(opinion, receipt[ours + BASE_RATE] - receipt[theirs + BASE_RATE], expert)


@kernel
def probability_of(receipt: Vector, right: int, weights: Any) -> float:
    """The probability of option `right`, or 0 for none, with the experts under these weights."""
    total = 0.0
    for option in range(int(receipt[OPTIONS]) if right >= 0 else 0):
        score = 0.0
        for expert in range(EXPERTS):
            score += weights[expert] * _lead(receipt, option, right, expert)
        total += math.exp(smaller(score, 30.0))
    return 1 / total if total else 0.0


@kernel
def add_verdict(
    mixer: Mixer, weights: Vector, receipt: Vector, right: int, weight: float, was_asked: bool
) -> None:
    """Offer the window a receipt whose option `right` came true."""
    mixer.unasked_wait = _ASKED_LATELY if was_asked else larger(mixer.unasked_wait - 1, 0)
    verdicts = mixer.verdicts
    options = int(receipt[OPTIONS])
    if not 2 <= options <= verdicts.options or right < 0 or (mixer.unasked_wait and not was_asked):
        return
    is_sampled = verdicts.held >= _SAMPLED_FROM
    chance = sampling_chance(probability_of(receipt, right, weights)) if is_sampled else 1.0
    if uniform(mixer.dice) >= chance:
        return
    slot = take_slot(verdicts, _LONGEST)
    verdicts.weight[slot] = smaller(weight / chance, 1e6)
    verdicts.was_asked[slot] = was_asked
    for option in range(verdicts.options):
        verdicts.offset[option, slot] = 0.0 if option < options else _ABSENT
        for expert in range(EXPERTS):
            lead = _lead(receipt, option, right, expert) if option < options else 0.0
            verdicts.evidence[option, expert, slot] = lead
    verdicts.offset[options - 1, slot] = log(1.0 * receipt[POOLED])
    mixer.until_fit = larger(mixer.until_fit - 1, 0)


@kernel
def _emphasise(mixer: Mixer, trusts_unasked: bool) -> None:
    """Weigh each row by its age. One that was never asked says nothing for the recent expert."""
    verdicts = mixer.verdicts
    held = verdicts.held
    was_asked = verdicts.was_asked
    asked = 0.0
    for r in range(held):
        asked += was_asked[r]
    unasked = _ENOUGH_ASKED / (_ENOUGH_ASKED + asked)
    newest = verdicts.next - 1
    for r in range(held):
        age = newest - r + (held if r > newest else 0)
        youth = 1 - (1 - _OLDEST) * age / held
        mixer.emphasis[r] = verdicts.weight[r] * youth * youth * larger(1.0 * was_asked[r], unasked)
    for option in range(0 if trusts_unasked or asked == held else verdicts.options):
        evidence = verdicts.evidence[option, RECENT]
        for r in range(held):
            evidence[r] *= was_asked[r]


@inlined
def _add_scaled(total: Vector, factor: float, addend: Vector, n: int) -> None:
    for r in range(n):
        total[r] += factor * addend[r]


@kernel
def _predict_window(mixer: Mixer, weights: Vector) -> None:
    """Set each option's `probability`, and the `mean` of each expert's evidence under those."""
    verdicts = mixer.verdicts
    held = verdicts.held
    top = mixer.top
    total = mixer.total
    for r in range(held):
        top[r] = -math.inf
        total[r] = 0
    for option in range(verdicts.options):
        score = mixer.probability[option]
        offset = verdicts.offset[option]
        for r in range(held):
            score[r] = offset[r]
        for expert in range(EXPERTS):
            weight = single(weights[expert])
            _add_scaled(score, weight, verdicts.evidence[option, expert], held)
        for r in range(held):
            top[r] = score[r] if score[r] > top[r] else top[r]
    for option in range(verdicts.options):
        probability = mixer.probability[option]
        for r in range(held):
            probability[r] = rough_exp(probability[r] - top[r])
            total[r] += probability[r]
    for option in range(verdicts.options):
        probability = mixer.probability[option]
        for r in range(held):
            probability[r] /= total[r]
    for expert in range(EXPERTS):
        mean = mixer.mean[expert]
        for r in range(held):
            mean[r] = 0
        for option in range(verdicts.options):
            probability = mixer.probability[option]
            evidence = verdicts.evidence[option, expert]
            for r in range(held):
                mean[r] += probability[r] * evidence[r]


@kernel
def _covariance(mixer: Mixer, first: int, second: int) -> float:
    """The summed covariance of two experts' evidence, which is an entry of the Hessian."""
    verdicts = mixer.verdicts
    emphasis = mixer.emphasis
    first_mean = mixer.mean[first]
    second_mean = mixer.mean[second]
    total = np.float32(0)
    for option in range(verdicts.options):
        probability = mixer.probability[option]
        one = verdicts.evidence[option, first]
        other = verdicts.evidence[option, second]
        for r in range(verdicts.held):
            product = (one[r] - first_mean[r]) * (other[r] - second_mean[r])
            total += emphasis[r] * probability[r] * product
    return float(total)


@kernel
def _take_newton_step(mixer: Mixer, weights: Vector) -> None:
    """Solve for the step by coordinate descent, which can keep each weight from going negative."""
    hessian = mixer.hessian
    step = mixer.step
    for expert in range(EXPERTS):
        pull = _RIDGE * (USUAL[expert] - weights[expert])
        mixer.gradient[expert] = pull - dot(mixer.emphasis, mixer.mean[expert], mixer.verdicts.held)
        for other in range(expert + 1):
            hessian[expert, other] = hessian[other, expert] = _covariance(mixer, expert, other)
        hessian[expert, expert] += _RIDGE
        step[expert] = 0.0
    for _ in range(40):
        for expert in range(EXPERTS):
            rest = mixer.gradient[expert] - dot(hessian[expert], step, EXPERTS)
            moved = step[expert] + rest / hessian[expert, expert]
            step[expert] = larger(moved, -weights[expert])
    longest = 1e-9
    for expert in range(EXPERTS):
        longest = larger(abs(step[expert]), longest)
    for expert in range(EXPERTS):
        weight = weights[expert] + smaller(_DAMPING, _LONGEST_STEP / longest) * step[expert]
        weights[expert] = weight if weight > _LEAST_WEIGHT else 0.0


@kernel
def refit_if_due(mixer: Mixer, weights: Vector, trusts_unasked: bool) -> None:
    if not mixer.until_fit:
        mixer.until_fit = _SHORTEST_WAIT + mixer.verdicts.held // 64
        _emphasise(mixer, trusts_unasked)
        _predict_window(mixer, weights)
        _take_newton_step(mixer, weights)
