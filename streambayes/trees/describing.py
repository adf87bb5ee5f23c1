"""Turns the row in hand into the columns of the trees, and adds columns as attributes appear."""

import math

from streambayes.engine.arithmetic import plain, sum_of
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part, Scalar, Use
from streambayes.evidence.odds import OddsState
from streambayes.statistics.tags import TagState
from streambayes.trees.columns import (
    CALM,
    CATEGORY,
    MEASURES,
    NUMBER,
    ODDS,
    RECENT_ODDS,
    SHARE,
    SINCE_RARE,
    SINCE_RUN,
    UNUSUAL,
    Columns,
    add_column,
    column_of,
)
from streambayes.trees.ids import Ids, deviations, learn_id, seek_partners
from streambayes.trees.window import Window

_MANY = 24  # an attribute with more categories is treated as an id
_RARE = 0.2  # a class with less of the rows
_LEAST_USES = 8  # for a column, so that a stray name takes none
_FAR = 1e3  # deviations from 0, beyond which a column counts from its mean


class ColumnState(OddsState, TagState):
    columns = Part(Columns, stored="columns")
    ids = Part(Ids, stored="ids")
    window = Part(Window, stored="tree_window")
    cell_room = Scalar(int, Use.SETTING)

    def cover(self, joint: list[int]) -> None:
        super().cover(joint)
        self.columns.leading = len(self.columns.of_attribute)
        self.cell_room = len(self.tallies.owner)


@kernel
def _reference_class(state: ColumnState) -> int:
    """The class whose odds describe an id: the commonest or, of two, the lower tag."""
    if state.prior.known == 2:
        return int(state.tags.of_class[1] < state.tags.of_class[0])
    commonest = 0
    for c in range(state.prior.known):
        if state.prior.weight[c] > state.prior.weight[commonest]:
            commonest = c
    return commonest


@kernel
def describe_ids(state: ColumnState) -> None:
    """Set the derived columns. Trees see only the order of values, so none needs a logarithm."""
    columns = state.columns
    if not columns.derived:
        return
    ids = state.ids
    classes = state.prior.known
    reference = _reference_class(state)
    rows = sum_of(state.prior.weight, classes)
    chance = state.prior.weight[reference] / rows
    for column in range(columns.count):
        measure = columns.measure[column]
        a = columns.attribute[column]
        own = column_of(columns, a, CATEGORY) if measure >= SHARE else -1
        cell = columns.cell[own] if own >= 0 else -1
        if cell < 0:
            continue
        value = math.nan
        if measure == SHARE:
            value = sum_of(state.tallies.count[cell], classes) / rows
        elif measure == ODDS:
            counts = state.tallies.count[cell]
            smoothing = 2 * state.prior.unit
            lead = counts[reference] - chance * sum_of(counts, classes)
            value = lead / (sum_of(counts, classes) + smoothing)
        elif measure == RECENT_ODDS:
            counts = state.histograms.lately[cell]
            lead = counts[reference] - chance * sum_of(counts, classes)
            value = lead / (sum_of(counts, classes) + 1)
        elif measure == UNUSUAL:
            partner = columns.partner[column]
            number = column_of(columns, partner, NUMBER)
            if number >= 0:
                value = deviations(ids, a, cell, partner, columns.value[number])
        elif ids.last_rare[cell] > 0:
            if measure == SINCE_RARE:
                value = ids.now - ids.last_rare[cell]
            elif measure == SINCE_RUN:
                value = ids.now - ids.run_start[cell]
            elif measure == CALM:
                value = ids.calm[cell]
        columns.value[column] = value


@inlined
def _deserves_column(state: ColumnState, a: int, measure: int) -> bool:
    return column_of(state.columns, a, measure) < 0 and state.coverage.uses[a] >= _LEAST_USES


@kernel
def add_columns(state: ColumnState) -> None:
    """Give columns to the attributes of the row in hand that lack them."""
    columns = state.columns
    row = state.row
    for j in range(row.numbers):
        a = row.numeric[j]
        if _deserves_column(state, a, NUMBER):
            mean = state.scales.mean[a]
            is_far = mean * mean * state.scales.count[a] > _FAR**2 * state.scales.squares[a] > 0
            add_column(columns, a, plain(NUMBER), plain(-1), mean if is_far else 0.0)
    for j in range(row.categories):
        a = row.categorical[j]
        last = MEASURES if state.tallies.distinct[a] > _MANY else CATEGORY + 1
        for measure in range(CATEGORY, last):
            if measure != UNUSUAL and _deserves_column(state, a, measure):
                add_column(columns, a, measure, plain(-1), 0.0)


@kernel
def learn_ids(state: ColumnState, label: int, weight: float, slot: int) -> None:
    """Learn the ids of the row in hand, which took `slot` of the window, or -1."""
    columns = state.columns
    row = state.row
    ids = state.ids
    prior = state.prior
    ids.now += weight
    is_rare = prior.weight[label] < _RARE * sum_of(prior.weight, prior.known)
    for j in range(row.categories if columns.derived else 0):
        a = row.categorical[j]
        own = column_of(columns, a, CATEGORY)
        if own >= 0 and column_of(columns, a, SHARE) >= 0:
            learn_id(ids, columns, a, row.category[j], is_rare, weight)
            if slot >= 0:
                if columns.cell[own] >= 0:
                    seek_partners(
                        ids, columns, state.window, state.tallies.owner, state.cell_room, own
                    )
                ids.last_slot[row.category[j]] = slot
