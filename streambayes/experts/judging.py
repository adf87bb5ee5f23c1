"""Mixes the experts' opinions, gives each answer a receipt, and learns from that with the label."""

from streambayes.engine.arithmetic import larger, plain, smaller
from streambayes.engine.chance import scramble
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part
from streambayes.evidence.component import Component
from streambayes.evidence.neighbours import NeighbourState
from streambayes.evidence.state import Step
from streambayes.evidence.terms import add_shared_term
from streambayes.experts.mixer import Mixer, add_verdict, evidence_of, probability_of, refit_if_due
from streambayes.experts.panel import (
    BASE_RATE,
    EXPERT_NAMES,
    EXPERTS,
    LINEAR,
    LONG_RUN,
    RECENT,
    TREES,
    PanelState,
    is_idle,
)
from streambayes.experts.pending import (
    Pending,
    find_alike,
    find_receipt,
    hold,
    is_latest,
    key_of,
    release,
    sketch_latest,
)
from streambayes.experts.receipts import (
    EARLIER,
    JUST_NOW,
    MOST_OPTIONS,
    NEVER,
    Desk,
    copy_receipt,
    hide_fresh_columns,
    length_of,
    option_at,
    option_of,
    recall_columns,
    write_receipt,
)
from streambayes.inputs.rows import DISCARDED, EXCHANGED, HELD
from streambayes.statistics.memory import has_forgotten
from streambayes.statistics.scales import standardise
from streambayes.trees.columns import MOST_DERIVED
from streambayes.trees.describing import ColumnState

_FEW_ROWS = 5.0  # of a class, at which the linear and tree experts half defer to the long-run one
_FIRST_LABELS = 4000
_RESCORED = 3  # after those, one recalled row in so many
_TRUSTED = 0.25  # the recent expert's weight, above which it learns from every row
_WOKEN = 4  # an idle expert is asked about one row in so many
_TREES_ALONE = tuple(float(expert in (BASE_RATE, TREES)) for expert in range(EXPERTS))


class MixerState(ColumnState, NeighbourState, PanelState):
    mixer = Part(Mixer, stored="mixer")
    pending = Part(Pending, stored="pending")
    desk = Part(Desk)


@kernel
def _fetch(state: MixerState, step: Step) -> int:
    """When a labelled row was predicted. If that was earlier, its receipt is put on the desk."""
    rows = step.rows
    desk = state.desk
    pending = state.pending
    if rows.receipts == HELD:
        slot = find_receipt(pending, state.row, state.tags.serial)
        if slot < 0 and pending.latest:
            standardise(state.scales, state.row)
            slot = find_alike(pending, state.row, state.scales.z)
        desk.slot = slot
        if slot < 0 or is_latest(pending, slot):
            return NEVER if slot < 0 else JUST_NOW
        is_sound = copy_receipt(pending.receipt[slot], plain(0), pending.width, desk.receipt)
    else:
        start = rows.given_start[step.row_number]
        length = rows.given_start[step.row_number + 1] - start
        is_sound = copy_receipt(rows.given, start, length, desk.receipt)
    return EARLIER if is_sound else NEVER


@kernel
def _plan(state: MixerState, step: Step) -> None:
    """Spend time where it pays.

    A row with a receipt is scored again only so that the Bayes experts can learn their weights,
    for which a sample will do while they matter little. An idle expert is asked about a sample.
    """
    desk = state.desk
    panel = state.panel
    desk.slot = -1
    if step.repeat == 0:
        desk.asked = JUST_NOW if step.is_asked else _fetch(state, step)
    panel.is_recalled = desk.asked == EARLIER or (desk.asked == JUST_NOW and step.repeat > 0)
    state.terms.is_current &= 1 - panel.is_recalled
    is_drawn = panel.labels < _FIRST_LABELS or scramble(int(panel.labels)) % _RESCORED == 0
    is_trusted = panel.weight[RECENT] > _TRUSTED
    panel.consults_long_run = is_drawn or is_trusted or not panel.is_recalled
    panel.consults_recent = panel.consults_long_run
    if panel.consults_recent and is_idle(panel, RECENT):
        panel.consults_recent = key_of(state.row, state.tags.serial) % _WOKEN == 0


@kernel
def _score(state: MixerState, role: int) -> None:
    """Give all the weight to a term for each expert."""
    terms = state.terms
    panel = state.panel
    opinion = panel.opinion
    for k in range(terms.count):
        terms.weight[k] = 0.0
    if panel.is_recalled:
        return
    for c in range(terms.classes):
        opinion[BASE_RATE, c] = state.prior.log_share[c]
        if not panel.consults_recent:
            opinion[RECENT, c] = opinion[BASE_RATE, c]
        rows = state.prior.total[c]
        deference = 1 / (1 + (rows / _FEW_ROWS) * (rows / _FEW_ROWS))
        for expert in (LINEAR, TREES):  # these learn a new class slowly
            opinion[expert, c] += deference * (opinion[LONG_RUN, c] - opinion[expert, c])
    for expert in range(EXPERTS):
        k = add_shared_term(terms, role + expert)
        is_resting = expert == RECENT and is_idle(panel, RECENT)
        terms.weight[k] = 0.0 if is_resting else panel.weight[expert]
        for c in range(terms.classes):
            terms.evidence[c, k] = evidence_of(opinion[expert, c], opinion[BASE_RATE, c], expert)


@kernel
def _reserve(state: MixerState, step: Step) -> None:
    options = smaller(state.prior.known, MOST_OPTIONS)
    verdicts = state.mixer.verdicts
    verdicts.options = larger(verdicts.options, options)
    if step.label < 0 and step.rows.receipts == HELD:
        width = option_at(options) + 2 * smaller(state.columns.derived, MOST_DERIVED)
        state.pending.width = larger(state.pending.width, width)


@inlined
def _write(state: MixerState) -> None:
    terms = state.terms
    tags = state.tags.of_class
    write_receipt(state.desk, state.panel, terms.score, tags, terms.classes, state.columns)


@kernel
def _answer(state: MixerState, step: Step) -> None:
    rows = step.rows
    receipt = state.desk.receipt
    if not state.terms.classes or rows.receipts == DISCARDED:
        return
    _write(state)
    if rows.receipts == EXCHANGED:
        start = rows.issued_floats[0]
        length = length_of(receipt)
        for i in range(length):
            rows.issued[start + i] = receipt[i]
        rows.issued_floats[0] = rows.issued_end[step.row_number] = start + length
    elif step.label < 0:
        hold(state.pending, key_of(state.row, state.tags.serial), receipt)
        sketch_latest(state.pending, state.row, state.scales.z)


@kernel
def _reweigh(state: MixerState, step: Step) -> None:
    desk = state.desk
    panel = state.panel
    release(state.pending, desk.slot)
    panel.labels += step.weight
    if step.label >= state.terms.classes:
        desk.asked = NEVER
        return
    if panel.is_recalled:
        recall_columns(desk.receipt, state.columns)
    elif not step.is_asked:
        _write(state)
    was_asked = desk.asked != NEVER
    if not was_asked:
        hide_fresh_columns(state.columns)
    right = option_of(desk.receipt, state.tags.of_class[step.label])
    panel.tree_probability = probability_of(desk.receipt, right, _TREES_ALONE)
    add_verdict(state.mixer, panel.weight, desk.receipt, right, step.weight, was_asked)
    trusts_unasked = not has_forgotten(state.memory, state.terms.classes)
    refit_if_due(state.mixer, panel.weight, trusts_unasked)


MIXER = Component(
    MixerState,
    row_roles=tuple(f"{name}_expert" for name in EXPERT_NAMES),
    plan=_plan,
    score=_score,
    reserve=_reserve,
    answer=_answer,
    reweigh=_reweigh,
)
