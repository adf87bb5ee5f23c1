"""A classifier as a list of components, and all that follows from their declarations."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from streambayes.classifiers.loop import Kernels, compile_loop
from streambayes.engine.compiler import inlined
from streambayes.engine.fields import Array, Sizes
from streambayes.engine.storing import stored_fields
from streambayes.evidence.component import Component
from streambayes.evidence.state import State

_PRIOR = Component(row_roles=("prior",))  # term 0 of every row, which the loop itself adds


class ScoredIf:
    """Components that score a row only if a kernel says so, as do those that they bring along."""

    def __init__(self, condition: Callable[[Any], bool], *components: Component) -> None:
        self.condition = condition
        self.components = components


class Recipe:
    """Components, in the order in which they run.

    `is_naive` promises that a row of numbers is scored by the weighted terms of `NORMAL` alone,
    which lets a long table go a column at a time.
    """

    def __init__(self, *components: Component | ScoredIf, is_naive: bool = False) -> None:
        self.is_naive = is_naive
        self._conditions: dict[Component, Any] = {_PRIOR: None}
        for entry in components:
            group = entry.components if isinstance(entry, ScoredIf) else [entry]
            for component in _with_needs(group):
                self._conditions.setdefault(component, getattr(entry, "condition", None))
        self.components = tuple(self._conditions)
        self.learns_more = any(each.learn or each.reweigh for each in self.components)
        self.roles = [role for each in self.components for role in _roles_of(each)]
        self.state = _joined([each.state for each in self.components])
        _refuse_repeats("role", self.roles)
        stored = list(stored_fields(self.state()))
        _refuse_repeats("stored name", [name for name, _, _ in stored])
        self._arrays = [field for _, _, field in stored if isinstance(field, Array)]

    def bytes_for_each(self, axis: str, sizes: Sizes) -> int:
        """What one more index along `axis` adds to all that is learned."""
        one = {**sizes, axis: 1}
        arrays = [array for array in self._arrays if axis in array.axes]
        return sum(math.prod(array.shape(one)) * array.dtype.itemsize for array in arrays)

    def most_terms(self, attributes: int) -> int:
        """How many terms a row of so many attributes can have."""
        return sum(
            len(each.attribute_roles) * attributes + len(each.row_roles) for each in self.components
        )

    @functools.cached_property
    def loop(self) -> Callable[[int, int, Any, Any], int]:
        """The compiled loop of these components."""
        kernels = Kernels(
            plan=self._in_turn("plan"),
            score=self._scorer(),
            reserve=self._in_turn("reserve"),
            answer=self._in_turn("answer"),
            reweigh=self._in_turn("reweigh"),
            learn=self._in_turn("learn"),
            flush=self._in_turn("flush"),
            learns_weights=any(each.reweigh for each in self.components),
        )
        return compile_loop(self.state, kernels)

    def _in_turn(self, hook: str) -> Any:
        kernels = [getattr(each, hook) for each in self.components]
        return _chained([kernel for kernel in kernels if kernel])

    def _scorer(self) -> Any:
        kernels = []
        role = 0
        for each in self.components:
            if each.score:
                kernels.append(_from_role(each.score, role, self._conditions[each]))
            role += len(_roles_of(each))
        return _chained(kernels)


def _with_needs(components: Iterable[Component]) -> Iterator[Component]:
    for component in components:
        yield from _with_needs(component.needs)
        yield component


def _roles_of(component: Component) -> tuple[str, ...]:
    return component.attribute_roles + component.row_roles


def _refuse_repeats(what: str, names: list[str]) -> None:
    for name in names:
        if names.count(name) > 1:
            raise TypeError(f"two components of a recipe use the {what} {name!r}")


def _joined(states: list[type[State]]) -> type[State]:
    """A state with the parts of all `states`."""
    distinct = list(dict.fromkeys(states))
    leaves = [each for each in distinct if sum(issubclass(other, each) for other in distinct) == 1]
    return type("State", tuple(reversed(leaves)), {})


@inlined
def _nothing(state: State, argument: Any) -> None:
    pass


def _chained(kernels: Sequence[Any]) -> Any:
    """One kernel that calls each in turn. A balanced tree compiles faster than a long chain."""
    if len(kernels) <= 1:
        return kernels[0] if kernels else _nothing
    first = _chained(kernels[: len(kernels) // 2])
    second = _chained(kernels[len(kernels) // 2 :])

    @inlined
    def both(state: State, argument: Any) -> None:
        first(state, argument)
        second(state, argument)

    return both


def _from_role(score: Any, role: int, condition: Any) -> Any:
    @inlined
    def scorer(state: State, _: Any) -> None:
        score(state, role)

    @inlined
    def scorer_if(state: State, _: Any) -> None:
        if condition(state):
            score(state, role)

    return scorer_if if condition else scorer
