"""Keeps a model bounded: drops stray classes, and the attributes and cells that say least."""

import math
from typing import TYPE_CHECKING

import numpy as np

from streambayes import limits
from streambayes.engine.arithmetic import TINY
from streambayes.engine.fields import Vector
from streambayes.inputs.kinds import CATEGORICAL
from streambayes.inputs.schema import Schema
from streambayes.statistics.census import ESTABLISHED, REVIEW_EVERY
from streambayes.statistics.prior import LARGEST_UNIT

if TYPE_CHECKING:
    from streambayes.classifiers.core import Core

_CROWD_SHARE = 0.25  # of the limit in bytes, while most classes were seen once
_SLAB = 1 << 14  # counts that are weighed at a time
_LARGE_DICT = 4096  # entries


def room_for_classes(core: "Core") -> int:
    """How many new classes one call may bring: none, once the limit is taken by real ones."""
    if len(core.schema.classes) < limits.MOST_CLASSES:
        return limits.MOST_CLASSES
    established = np.count_nonzero(core.state.census.rows >= ESTABLISHED)
    return limits.MOST_CLASSES if established < limits.MOST_CLASSES else 0


def shed_classes(core: "Core") -> None:
    """Drop the least seen classes while there are too many, or a crowd of them is too large."""
    census = core.state.census
    while len(core.schema.classes) > limits.MOST_CLASSES:
        drop_classes(core, census.least_seen())
    while _has_costly_crowd(core):
        drop_classes(core, census.newer_one_offs())


def _has_costly_crowd(core: "Core") -> bool:
    census = core.state.census
    if census.one_offs() < 2 * census.crowd():  # halving must leave a crowd, for the reviews
        return False
    if census.rows.max() < ESTABLISHED:  # at a cold start, real classes are one-offs too
        return False
    size = len(core.schema.classes) * core.bytes_for_each("classes")
    return size > _CROWD_SHARE * limits.MOST_TABLE_BYTES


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
        drop_classes(core, strays)
    core.needs_reviews = core.state.census.needs_reviews()


def drop_classes(core: "Core", numbers: Vector) -> None:
    """Forget these classes. Attributes and cells keep their numbers."""
    core.flush()
    schema = core.schema
    prior = core.state.prior
    kept = np.delete(np.arange(len(schema.classes)), numbers)
    move = np.full(len(schema.classes), -1)
    move[kept] = np.arange(len(kept))
    core.resize(
        schema,
        core.room | {"classes": max(len(kept), 2)},
        {"classes": move},
        (Schema.set_classes, schema, [schema.classes[c] for c in kept]),
        (type(prior).fields["known"].__set__, prior, len(kept)),
        core.counting(classes=len(numbers)),
    )
    core.state.recount()
    core.afford(schema)


def age(core: "Core", labels: int) -> None:
    """Move the clocks of forgetting and of the census on by so many labels."""
    core.begin_learning()
    prior = core.state.prior
    if prior.rate:
        core.flush()
        prior.unit = math.exp(min(labels * prior.rate, math.log(LARGEST_UNIT)))
        core.deflate()
    core.state.census.clock += labels
    review(core)
    core.is_sound = True


def tidy(core: "Core") -> None:
    """Do what the schema paused the rows for."""
    if core.schema.doubted:
        state = core.state
        mean_weight = state.prior.total.sum() / max(state.census.rows.sum(), 1)
        core.schema.review_words(np.rint(state.coverage.uses / max(mean_weight, TINY)))
        core.encoder.switch(core.schema)
        core.make_room()
    if core.schema.full:
        thin(core)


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
    tables = [table for each in old.attributes for table in (each.cells, each.spellings)]
    core.discarded = [table for table in tables if len(table) > _LARGE_DICT]
    core.adopt(schema, moves, **_losses(old, schema, moves["attributes"]))


def _worth(counts: Vector, shares: Vector, uses: Vector) -> Vector:
    """What each entry says about the class, from its (entries, classes) counts.

    That is its uses times the divergence of its classes from the prior, which one or two uses
    cannot show. A small term for the uses alone keeps common entries before one-off ones.
    """
    uses = uses[: len(counts)]
    worth = np.empty(len(counts))
    log_shares = np.log(np.maximum(shares, TINY))[:, None]
    step = max(_SLAB // max(len(shares), 1), 1)
    for first in range(0, len(counts), step):
        slab = np.array(counts[first : first + step].T, order="C")
        slab /= np.maximum(slab.sum(axis=0), TINY)
        divergence = (slab * (np.log(slab + 1e-12) - log_shares)).sum(axis=0)
        n = uses[first : first + step]
        worth[first : first + step] = divergence * n * n / (n + 2) + np.log(1 + n)
    return worth.round(6, out=worth)  # so that ties go by age, and not by rounding


def _losses(old: Schema, new: Schema, moves: Vector) -> dict[str, int]:
    losses = {"attributes": 0, "categories": 0, "words": 0}
    for attribute, number in zip(old.attributes, moves.tolist(), strict=True):
        kept = len(new.attributes[number].cells) if number >= 0 else 0
        losses["attributes"] += number < 0
        what = "categories" if attribute.kind == CATEGORICAL else "words"
        losses[what] += len(attribute.cells) - kept
    return losses
