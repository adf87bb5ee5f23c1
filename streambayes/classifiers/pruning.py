"""Keeps a model bounded: drops stray classes, and the attributes and cells that say least."""

from typing import TYPE_CHECKING

import numpy as np

from streambayes import limits
from streambayes.engine.arithmetic import TINY
from streambayes.engine.fields import Vector
from streambayes.inputs.kinds import CATEGORICAL
from streambayes.inputs.schema import Schema
from streambayes.statistics.census import ESTABLISHED, REVIEW_EVERY

if TYPE_CHECKING:
    from streambayes.classifiers.core import Core

_CROWD_SHARE = 0.25  # of the limit in bytes, while most classes were seen once
_SLAB = 1 << 20  # counts that are weighed at a time


def room_for_classes(core: "Core") -> int:
    """How many new classes one call may bring: none, once the limit is taken by real ones."""
    if len(core.schema.classes) < limits.MOST_CLASSES:
        return limits.MOST_CLASSES
    established = np.count_nonzero(core.state.census.rows >= ESTABLISHED)
    return limits.MOST_CLASSES if established < limits.MOST_CLASSES else 0


def shed_classes(core: "Core") -> None:
    """Drop the least seen classes while there are too many, or a crowd of them is too large."""
    census = core.state.census
    while True:
        classes = len(core.schema.classes)
        is_too_large = census.is_crowded() and (
            classes * core.bytes_for_each("classes") > _CROWD_SHARE * limits.MOST_TABLE_BYTES
        )
        if classes <= limits.MOST_CLASSES and not is_too_large:
            return
        core.drop_classes(census.least_seen())


def after_row(core: "Core", was_new: bool) -> None:
    """Call this after each labelled row whose class was new, or while `core.needs_reviews`."""
    if was_new:
        shed_classes(core)
    if core.state.census.clock % REVIEW_EVERY == 0:
        review(core)
    elif was_new:
        core.needs_reviews = core.state.census.needs_reviews()


def review(core: "Core") -> None:
    strays = core.state.census.review()
    if len(strays):
        core.drop_classes(strays)
    core.needs_reviews = core.state.census.needs_reviews()


def thin(core: "Core") -> None:
    """Drop the half that says least of whatever has passed its limit."""
    shed_classes(core)
    old = core.schema
    state = core.state
    classes = len(old.classes)
    shares = state.prior.weight[:classes] / max(state.prior.weight.sum(), TINY)
    held = state.moments.count.T + state.tallies.total
    attribute_worth = _worth(held[: len(old.attributes), :classes], shares, state.coverage.uses)
    cell_counts = state.tallies.count[: len(old.owners), :classes]
    cell_worth = _worth(cell_counts, shares, state.coverage.cell_uses)
    schema, moves = old.thinned(attribute_worth, cell_worth)
    core.adopt(schema, moves, **_losses(old, moves["attributes"], moves["cells"]))


def _worth(counts: Vector, shares: Vector, uses: Vector) -> Vector:
    """What each entry says about the class, from its (entries, classes) counts.

    That is its uses times the divergence of its classes from the prior, which one or two uses
    cannot show. A small term for the uses alone keeps common entries before one-off ones.
    """
    uses = uses[: len(counts)]
    divergence = np.empty(len(counts))
    log_shares = np.log(np.maximum(shares, TINY))
    step = max(_SLAB // max(len(shares), 1), 1)
    for first in range(0, len(counts), step):
        slab = np.ascontiguousarray(counts[first : first + step].T)
        slab = slab / np.maximum(slab.sum(axis=0), TINY)
        surprise = np.log(slab + 1e-12) - log_shares[:, None]
        divergence[first : first + step] = (slab * surprise).sum(axis=0)
    worth = divergence * uses * uses / (uses + 2) + np.log1p(uses)
    return worth.round(6)  # so that ties go by age, and not by rounding


def _losses(schema: Schema, attribute_moves: Vector, cell_moves: Vector) -> dict[str, int]:
    losses = {"attributes": int(np.count_nonzero(attribute_moves < 0)), "categories": 0, "words": 0}
    for attribute in filter(lambda each: each.cells, schema.attributes):
        cells = np.fromiter(attribute.cells.values(), np.int64, len(attribute.cells))
        what = "categories" if attribute.kind == CATEGORICAL else "words"
        losses[what] += int(np.count_nonzero(cell_moves[cells] < 0))
    return losses
