"""The trees as an expert: their answer, which rows they learn from, and how fast they grow."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import TINY, larger, log, smaller
from streambayes.engine.chance import uniform
from streambayes.engine.compiler import inlined, kernel
from streambayes.engine.fields import Part, Scalar, Use, Vector, scratch
from streambayes.evidence.component import Component
from streambayes.evidence.odds import HISTOGRAMS
from streambayes.evidence.state import Step
from streambayes.evidence.terms import start_terms
from streambayes.experts.panel import TREES, PanelState, give_opinion, is_idle, sampling_chance
from streambayes.statistics.tags import TAGS
from streambayes.trees.boosting import Booster, replace_tree
from streambayes.trees.columns import fill_columns, make_room
from streambayes.trees.describing import ColumnState, add_columns, describe_ids, learn_ids
from streambayes.trees.forest import ALL_ROWS, LEAVES, STANDING, Forest, sum_trees
from streambayes.trees.merging import move_columns, renumber_categories
from streambayes.trees.window import LONGEST, push_row

_FEWEST_ROWS = 20
_SAMPLED_FROM = 8192  # rows in the window
_PACE = 96  # rows for each tree, with a full window and few classes
_IDLE_PACE = 4.0
_MOST_HASTE = 2.0  # trees to which the mixer gives more than 1 are too timid, and learn faster
_REGROWTH = 4 / 3  # so that four equal parts get a whole new forest
_LATELY = 200.0  # labels
_USUALLY = 10_000.0
_MOST_URGENCY = 6.0
_EASY_ROW = 0.25  # what a row counts at least towards the next tree


class TreeState(ColumnState, PanelState):
    forest = Part(Forest, stored="forest")
    booster = Part(Booster, stored="booster")
    rows_since_tree = Scalar(float, stored="rows_since_tree")
    recent_loss = Scalar(float, stored="recent_tree_loss")
    usual_loss = Scalar(float, stored="usual_tree_loss")
    trees_owed = Scalar(int, Use.SETTING)  # after a merge
    tree_score = scratch("classes")
    _summed: Vector | None = None  # the array that the forest's totals were last kept in

    def cover(self, joint: list[int]) -> None:
        super().cover(joint)
        if self.forest.totals is not self._summed:
            self.forest.unsummed = ALL_ROWS
            self._summed = self.forest.totals

    def absorb(self, others: Sequence[Self]) -> None:
        """Pool the windows, and keep the weightiest part's trees.

        As many of those as the other parts outweigh are then grown again on the pooled window.
        """
        self.tags.absorb([other.tags for other in others])
        moves = self.columns.unite([other.columns for other in others])
        parts = [self, *others]
        owner = np.max([part.tallies.owner for part in parts], axis=0)
        for other, move in zip(others, moves, strict=True):
            renumber_categories(other.window, other.forest, other.columns, other.tags, self.tags)
            move_columns(other.window, other.forest, other.columns, move, self.columns)
            self.ids.pool_usual(other.ids, owner)
        weights = np.array([part.window.weight.sum() for part in parts]) + TINY
        self.forest.adopt(parts[weights.argmax()].forest)
        super().absorb(others)
        if self.window.held >= _FEWEST_ROWS:
            unseen = 1 - weights.max() / weights.sum()
            self.trees_owed = min(round(_REGROWTH * unseen * STANDING), STANDING)
        if self.trees_owed:  # they grow in one step, which cannot ask for room
            self.forest.room = STANDING
            self.booster.splits.most_leaves = LEAVES

    def shares_of_gain(self, attributes: int) -> Vector:
        """Each attribute's share in what splits have lately gained."""
        owners = self.columns.attribute
        gains = np.bincount(owners[owners >= 0], self.booster.bins.gain[owners >= 0], attributes)
        return gains / max(gains.sum(), 1e-9)


@kernel
def _score(state: TreeState, role: int) -> None:
    fill_columns(state.columns, state.tags, state.row)
    if not state.panel.is_recalled:
        classes = state.prior.known
        describe_ids(state)
        sum_trees(state.forest, state.columns.value, classes)
        for c in range(classes):
            state.tree_score[c] = state.prior.log_share[c] + state.forest.total[c]
        give_opinion(state.panel, TREES, state.tree_score, classes)


@kernel
def _urgency(state: TreeState) -> float:
    """About 1 while the trees do as well as usual, and more while they do worse."""
    loss = -log(larger(state.panel.tree_probability, 1e-4))
    state.recent_loss += (loss - state.recent_loss) / smaller(state.panel.labels + 1, _LATELY)
    state.usual_loss += (loss - state.usual_loss) / smaller(state.panel.labels + 1, _USUALLY)
    ratio = state.recent_loss / (state.usual_loss + TINY)
    return smaller(larger(ratio * ratio, 1.0), _MOST_URGENCY)


@kernel
def _offer_row(state: TreeState, step: Step) -> int:
    """Returns the slot that the row in hand takes in the window, or -1."""
    is_sampled = state.window.held >= _SAMPLED_FROM
    chance = sampling_chance(state.panel.tree_probability) if is_sampled else 1.0
    state.rows_since_tree += larger(chance, _EASY_ROW) * _urgency(state)
    if is_sampled and uniform(state.booster.dice) >= chance:
        return -1
    state.forest.unsummed += 1
    classes = state.terms.classes
    return push_row(state.window, state.columns, classes, step.label, step.amount / chance)


@kernel
def _is_tree_due(state: TreeState) -> bool:
    """The wait grows as a tree's cost does, so that each row pays about the same."""
    held = state.window.held
    classes = state.terms.classes
    wait = _PACE * (0.04 + (held / LONGEST) ** 1.3) * (0.9 + classes / 20)
    if is_idle(state.panel, TREES):
        wait *= _IDLE_PACE
    return classes > 1 and held >= _FEWEST_ROWS and state.rows_since_tree >= wait


@kernel
def _grow(state: TreeState) -> None:
    prior = state.prior
    haste = smaller(larger(state.panel.weight[TREES], 1.0), _MOST_HASTE)
    replace_tree(
        state.booster,
        state.forest,
        state.window,
        state.columns,
        prior.log_share,
        state.terms.classes,
        prior.unit,
        haste,
    )


@inlined
def _grow_owed(state: TreeState, fully: bool) -> None:
    if state.trees_owed and state.prior.known > 1 and state.columns.count:
        start_terms(state.terms, state.prior)
        for _ in range(state.trees_owed):
            _grow(state)
    state.trees_owed = 0


@kernel
def _learn(state: TreeState, step: Step) -> None:
    slot = -1
    columns = state.columns.count
    add_columns(state)
    if step.label >= state.terms.classes:
        state.forest.unsummed = ALL_ROWS
    elif 0 < columns == state.columns.count:  # else the row would seem to lack the new columns
        slot = _offer_row(state, step)
    learn_ids(state, step.label, step.weight, slot)
    if slot >= 0 and _is_tree_due(state):
        state.rows_since_tree = 0.0
        _grow(state)
    make_room(state.columns)


TREE_EXPERT = Component(
    TreeState, needs=(HISTOGRAMS, TAGS), score=_score, learn=_learn, flush=_grow_owed
)
