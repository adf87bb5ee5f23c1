"""Mixes the experts' opinions, gives each answer a receipt, and learns from that with the label."""

from streambayes.engine.arithmetic import larger, smaller
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part
from streambayes.evidence.component import Component
from streambayes.evidence.neighbours import NeighbourState
from streambayes.evidence.state import Step
from streambayes.evidence.terms import add_shared_term
from streambayes.experts.mixer import Mixer, add_verdict, evidence_of, refit_if_due
from streambayes.experts.panel import (
    BASE_RATE,
    EXPERT_NAMES,
    EXPERTS,
    LINEAR,
    LONG_RUN,
    TREES,
    PanelState,
)
from streambayes.experts.pending import Pending, hold, key_of, redeem
from streambayes.experts.receipts import (
    MOST_OPTIONS,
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
from streambayes.trees.columns import MOST_DERIVED
from streambayes.trees.describing import ColumnState

_FEW_ROWS = 25.0  # squared


class MixerState(ColumnState, NeighbourState, PanelState):
    mixer = Part(Mixer, stored="mixer")
    pending = Part(Pending, stored="pending")
    desk = Part(Desk)


@kernel
def _score(state: MixerState, role: int) -> None:
    """Give all the weight to a term for each expert."""
    terms = state.terms
    opinion = state.panel.opinion
    for k in range(terms.count):
        terms.weight[k] = 0.0
    for c in range(terms.classes):
        opinion[BASE_RATE, c] = state.prior.log_share[c]
    for c in range(terms.classes):
        rows = state.prior.total[c]
        for expert in (LINEAR, TREES):  # these learn a new class slowly, so they defer at first
            lead = opinion[expert, c] - opinion[LONG_RUN, c]
            opinion[expert, c] -= lead * _FEW_ROWS / (_FEW_ROWS + rows * rows)
    for expert in range(EXPERTS):
        k = add_shared_term(terms, role + expert)
        terms.weight[k] = state.mixer.weight[expert]
        for c in range(terms.classes):
            terms.evidence[c, k] = evidence_of(opinion[expert, c], opinion[BASE_RATE, c], expert)


@inlined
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


@inlined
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


@inlined
def _fetch(state: MixerState, step: Step) -> bool:
    """Put on the desk the receipt that a labelled row was given earlier, if it has one."""
    rows = step.rows
    receipt = state.desk.receipt
    if rows.receipts == HELD:
        return redeem(state.pending, state.row, state.tags.serial, receipt)
    start = rows.given_start[step.row_number]
    return copy_receipt(rows.given, start, rows.given_start[step.row_number + 1] - start, receipt)


@inlined
def _reweigh(state: MixerState, step: Step) -> None:
    desk = state.desk
    if step.repeat == 0:
        desk.was_asked[0] = state.terms.classes > 0 and (step.is_asked or _fetch(state, step))
    state.pending.latest = 0
    if step.label >= state.terms.classes:
        return
    was_asked = desk.was_asked[0] != 0
    if was_asked:
        recall_columns(desk.receipt, state.columns)
    else:
        hide_fresh_columns(state.columns)
        _write(state)
    right = option_of(desk.receipt, state.tags.of_class[step.label])
    add_verdict(state.mixer, desk.receipt, right, step.weight, was_asked)
    refit_if_due(state.mixer, not has_forgotten(state.memory, state.terms.classes))


MIXER = Component(
    MixerState,
    row_roles=tuple(f"{name}_expert" for name in EXPERT_NAMES),
    score=_score,
    reserve=_reserve,
    answer=_answer,
    reweigh=_reweigh,
)
