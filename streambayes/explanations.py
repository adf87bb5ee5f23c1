"""Splits each class's score among the attributes of a row."""

from collections.abc import Callable
from typing import Any

from streambayes.engine.fields import Vector
from streambayes.inputs.codes import BAG, CATEGORY, WORD, code_of, index_of, tag_of
from streambayes.inputs.schema import COUNTS, Schema
from streambayes.inputs.values import Label, Name

PRIOR = "(prior)"
Explanation = dict[Label, dict[Name, float]]
Groups = dict[Name, list[int]]
_MOST_IN_TURN = 256  # attributes; the cost of that way grows with their square


def explain(
    schema: Schema, x: Any, codes: list[int], score: Callable[[list[int]], Vector]
) -> Explanation:
    """`score(entries)` gives each class's score from only those entries of the encoded row."""
    groups = _entries_by_attribute(schema, x, codes)
    fixed = [entry for entry, code in enumerate(codes) if code == code_of(COUNTS, BAG)]
    base = score(fixed)
    share_out = _in_turn if len(groups) <= _MOST_IN_TURN else _each_alone
    credit = share_out(groups, lambda entries: score(sorted(fixed + entries)) - base)
    parts = credit | {PRIOR: base + credit.get(PRIOR, 0.0)}
    return {
        label: {name: float(parts[name][c]) for name in (PRIOR, *groups)}
        for c, label in enumerate(schema.classes)
    }


def _in_turn(groups: Groups, gain: Callable[[list[int]], Vector]) -> dict[Name, Any]:
    """Credit each attribute with the change as it is put in, going forwards and backwards."""
    credit: dict[Name, Any] = dict.fromkeys(groups, 0.0)
    for order in (list(groups), list(reversed(groups))):
        shown: list[int] = []
        before: Any = 0.0
        for name in order:
            shown += groups[name]
            after = gain(shown)
            credit[name] = credit[name] + (after - before) / 2
            before = after
    return credit


def _each_alone(groups: Groups, gain: Callable[[list[int]], Vector]) -> dict[Name, Any]:
    """Credit each with what it adds alone, and an equal share of what they add only together."""
    alone = {name: gain(entries) for name, entries in groups.items()}
    rest = gain([entry for entries in groups.values() for entry in entries]) - sum(alone.values())
    return {name: part + rest / len(groups) for name, part in alone.items()}


def _entries_by_attribute(schema: Schema, x: Any, codes: list[int]) -> Groups:
    counts = {schema.attributes[COUNTS].cells.get(name): name for name in x}
    groups: Groups = {}
    bag = COUNTS
    for entry, code in enumerate(codes):
        index = index_of(code)
        tag = tag_of(code)
        bag = index if tag == BAG else bag
        if tag <= CATEGORY or bag != COUNTS:
            name = schema.attributes[index if tag <= CATEGORY else bag].name
            groups.setdefault(name, []).append(entry)
        elif tag == WORD and index >= 0:
            groups[counts[index]] = [entry]
    return groups


def describe(explanation: Explanation, x: Any, probabilities: dict[Label, float]) -> str:
    """A table with a column for each class, the most probable first."""
    labels = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    if not labels:
        return "No answer: the model has learned nothing yet."
    best = explanation[labels[0]]
    rival = explanation[labels[min(1, len(labels) - 1)]]
    table = [["attribute", "value", *map(str, labels)]]
    for name in sorted(best, key=lambda name: -abs(best[name] - rival[name])):
        parts = [f"{explanation[label][name]:.3f}" for label in labels]
        table.append([str(name), " ".join(str(x.get(name, "")).split())[:30], *parts])
    table.append(["score", "", *[f"{sum(explanation[label].values()):.3f}" for label in labels]])
    table.append(["probability", "", *[f"{probabilities[label]:.3f}" for label in labels]])
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table
    )
