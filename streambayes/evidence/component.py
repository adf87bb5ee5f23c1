"""How a source of evidence, a statistic or a weighting rule declares itself to a recipe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from streambayes.evidence.state import State, Step

Hook = Callable[[Any, Step], None]


@dataclass(frozen=True, eq=False)
class Component:
    """Its blocks, its terms and its kernels. Each kernel first takes the model's whole state.

    For each row the loop calls `plan`, `score`, `reserve`, `answer`, `reweigh` and `learn`, in that
    order and as far as the row needs them. Each runs for all components, in the recipe's order.
    """

    state: type[State] = State
    """A subclass of `State` with a `Part` for each of its blocks. A block merges by `absorb`."""
    needs: tuple["Component", ...] = ()
    """Components that must come before it. The recipe adds them, once each."""

    attribute_roles: tuple[str, ...] = ()
    """A name for each term that it may add for every attribute of a row."""
    row_roles: tuple[str, ...] = ()
    """A name for each term that it may add for the row as a whole."""

    plan: Hook | None = None
    """Decides what the step needs scored. It may run twice for a step, so must learn nothing."""
    score: Callable[[Any, int], None] | None = None
    """Adds or weighs terms for `state.row`, given the number of its first role.

    Its roles count up from there, those of attributes first. It must learn nothing.
    """
    reserve: Hook | None = None
    """Sets the `Extent`s that the step needs. If one changes, the step starts again."""
    answer: Hook | None = None
    """Acts on a row that was asked for, once `state.terms` holds its probabilities."""
    reweigh: Hook | None = None
    """Learns weights from a labelled row, as it was scored before it is learned."""
    learn: Hook | None = None
    """Learns a labelled row, after the statistics of `State` have."""
    flush: Callable[[Any, bool], None] | None = None
    """Adds the deferred statistics that are due or, if told to, all of them."""
