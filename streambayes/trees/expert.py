"""The trees as an expert: their answer, which rows they learn from, and how fast they grow."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from streambayes.engine.arithmetic import larger
from streambayes.engine.chance import uniform
from streambayes.engine.compiler import inlined
from streambayes.engine.fields import Part, Scalar, Vector, scratch
from streambayes.evidence import odds
from streambayes.evidence.component import Component
from streambayes.evidence.state import Step
from streambayes.experts.panel import TREES, PanelState, give_opinion, sampling_chance, softmax
from streambayes.statistics.tags import LARGEST_TAG, TAGS
from streambayes.trees.boosting import Booster, replace_tree
from streambayes.trees.columns import CATEGORY, make_room
from streambayes.trees.describing import ColumnState, add_columns, describe_row, learn_ids
from streambayes.trees.forest import Forest, sum_trees
from streambayes.trees.window import LONGEST, push_row

_FEWEST_ROWS = 20
_SAMPLED_FROM = 8192  # rows in the window
_PACE = 128  # rows for each tree, with a full window and few classes
_EASY_ROW = 0.25  # what a row counts at least towards the next tree


class TreeState(ColumnState, PanelState):
    forest = Part(Forest, stored="forest")
    booster = Part(Booster, stored="booster")
    rows_since_tree = Scalar(float, stored="rows_since_tree")
    tree_score = scratch("classes")
    tree_probability = scratch("classes")

    def absorb(self, others: Sequence[Self]) -> None:
        """Bring the others' columns and serial numbers into line with ours, then average."""
        self.tags.absorb([other.tags for other in others])
        moves = self.columns.unite([other.columns for other in others])
        owner = np.max([part.tallies.owner for part in (self, *others)], axis=0)
        for other, move in zip(others, moves, strict=True):
            other._renumber_categories(self.tags.serial)
            other._move_columns(move, self.columns.origin)
            self.ids.pool_usual(other.ids, owner)
        if others:
            parts = [self, *others]
            weights = [float(part.window.weight.sum()) for part in parts]
            self.forest.average([part.forest for part in parts], weights)
        super().absorb(others)

    def shares_of_gain(self, attributes: int) -> Vector:
        """Each attribute's share in what splits have lately gained."""
        owners = self.columns.attribute
        gains = np.bincount(owners[owners >= 0], self.booster.bins.gain[owners >= 0], attributes)
        return gains / max(gains.sum(), 1e-9)

    def _renumber_categories(self, serial: Vector) -> None:
        """A category that was dropped gets the number 0, which no row has."""
        learned = np.flatnonzero(self.tags.serial)
        learned = learned[np.argsort(self.tags.serial[learned] & LARGEST_TAG)]
        old = np.append(self.tags.serial[learned] & LARGEST_TAG, LARGEST_TAG + 1)
        new = np.append(serial[learned] & LARGEST_TAG, 0)

        def translated(numbers: Vector) -> Vector:
            places = np.minimum(np.searchsorted(old, numbers), len(old) - 1)
            return np.where(old[places] == numbers, new[places], 0 * numbers)

        is_category = self.columns.measure == CATEGORY
        self.window.value[is_category] = translated(self.window.value[is_category])
        tests = is_category[self.forest.column]
        self.forest.high[tests] = translated(self.forest.high[tests])
        self.forest.low[tests] = self.forest.high[tests] - 0.5

    def _move_columns(self, move: Vector, origin: Vector) -> None:
        """A row stops at a node whose column has found no room."""
        shift = np.zeros_like(origin)
        shift[: len(move)] = self.columns.origin[: len(move)] - origin[move]
        self.window.value += shift[:, None]
        self.forest.low += shift[self.forest.column]
        values = np.full_like(self.window.value, math.nan)
        values[move[move >= 0]] = self.window.value[np.flatnonzero(move >= 0)]
        self.window.value = values
        forest = self.forest
        column = np.append(move, -1)[np.minimum(forest.column, len(move))]
        trees, nodes = np.nonzero(column < 0)
        forest.child[trees, nodes] = nodes[:, None]
        forest.column = np.maximum(column, 0)


@inlined
def _sum_scores(state: TreeState, classes: int) -> None:
    sum_trees(state.forest, state.columns.value, classes)
    for c in range(classes):
        state.tree_score[c] = state.prior.log_share[c] + state.forest.total[c]


@inlined
def _score(state: TreeState, role: int) -> None:
    describe_row(state)
    _sum_scores(state, state.prior.known)
    give_opinion(state.panel, TREES, state.tree_score, state.prior.known)


@inlined
def _offer_row(state: TreeState, step: Step) -> int:
    """Returns the slot that the row in hand takes in the window, or -1."""
    classes = state.terms.classes
    window = state.window
    if state.columns.derived:  # a receipt may have put them back as they were
        _sum_scores(state, classes)
    softmax(state.tree_score, classes, state.tree_probability)
    is_sampled = window.held >= _SAMPLED_FROM
    chance = sampling_chance(state.tree_probability[step.label]) if is_sampled else 1.0
    state.rows_since_tree += larger(chance, _EASY_ROW)
    if is_sampled and uniform(state.booster.dice) >= chance:
        return -1
    slot = push_row(window, state.columns, classes, step.label, step.amount / chance)
    for c in range(classes):
        state.forest.totals[c, slot] = state.forest.total[c]
    return slot


@inlined
def _learn(state: TreeState, step: Step) -> None:
    classes = state.terms.classes
    slot = -1
    columns = state.columns.count
    add_columns(state)
    if step.label >= classes:
        state.forest.is_summed = 0
    elif 0 < columns == state.columns.count:  # else the row would seem to lack the new columns
        slot = _offer_row(state, step)
    learn_ids(state, step.label, step.weight, slot)
    held = state.window.held
    due = _PACE * (0.05 + held / LONGEST) * (0.9 + classes / 20)
    if slot >= 0 and classes > 1 and held >= _FEWEST_ROWS and state.rows_since_tree >= due:
        state.rows_since_tree = 0.0
        replace_tree(
            state.booster,
            state.forest,
            state.window,
            state.columns,
            state.prior.log_share,
            classes,
            state.prior.unit,
        )
    make_room(state.columns)


TREE_EXPERT = Component(TreeState, needs=(odds.ODDS, TAGS), score=_score, learn=_learn)
