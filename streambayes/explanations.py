"""Splits each class's score among the attributes of a row."""

from collections.abc import Callable
from typing import Any

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs.rows import BAG, CATEGORY, WORD
from streambayes.inputs.schema import COUNTS, Schema
from streambayes.inputs.values import Label, Name

PRIOR = "(prior)"
Explanation = dict[Label, dict[Name, float]]


def explain(
    schema: Schema, codes: list[int], values: list[float], score: Callable[[Vector], Vector]
) -> Explanation:
    """`score(values)` gives each class's score, where a NaN value is left out.

    Attributes are put in one at a time, and each is credited with the change. Where evidence is
    joint the order matters, so that is the mean of going forwards and going backwards.
    """
    groups = _entries_by_attribute(schema, codes)
    full, credit = np.array(values, float), dict.fromkeys(groups, 0.0)
    for order in (list(groups), list(reversed(groups))):
        shown = full.copy()
        for entries in groups.values():
            shown[entries] = np.nan
        before = base = score(shown)
        for name in order:
            shown[groups[name]] = full[groups[name]]
            after = score(shown)
            credit[name], before = credit[name] + (after - before) / 2, after
    parts: dict[Any, Any] = credit | {PRIOR: base + credit.get(PRIOR, 0.0)}
    return {
        label: {name: float(parts[name][c]) for name in (PRIOR, *groups)}
        for c, label in enumerate(schema.classes)
    }


def _entries_by_attribute(schema: Schema, codes: list[int]) -> dict[Name, list[int]]:
    counts = {cell: name for name, cell in schema.attributes[COUNTS].cells.items()}
    groups: dict[Name, list[int]] = {}
    bag = COUNTS
    for entry, code in enumerate(codes):
        index, tag = divmod(code, 4)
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
    best, rival = explanation[labels[0]], explanation[labels[min(1, len(labels) - 1)]]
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
