"""Brings the contents of an older model file up to the current format, a version at a time.

A step edits the description and the arrays. For what an older version lacks it can leave
`defaults`, by the stored name of a field or of a whole part: a value to fill it with, or None for
what a new model holds. Arrays that the model no longer has are passed over, and weights along the
axis "roles" find their places by the names in `description["roles"]`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from streambayes.inputs.profile import Profile
from streambayes.inputs.schema import COUNTS, NOT_COUNTS
from streambayes.model_file import VERSION, Contents

# Version 1 numbered the terms of the whole row (attribute 0) apart from those of an attribute.
_ROW_ROLES_1 = [
    "prior",
    "own_shape",
    "pooled_shape",
    "sharp_neighbours",
    "broad_neighbours",
    "recent_neighbours",
]
_ATTRIBUTE_ROLES_1 = [
    "bag",
    "density",
    "recent_density",
    "bins",
    "recent_bins",
    "category_odds",
    "recent_category_odds",
]


def _packed_window(arrays: dict[str, Any]) -> dict[str, Any]:
    """Version 1 gave each row of a window as much room as the widest row ever."""
    lengths = arrays["window.length"]
    pushed = arrays["window.pushed"].item()
    slots = np.arange(max(pushed - len(lengths), 0), pushed) % len(lengths)  # the oldest first
    is_used = np.arange(arrays["window.attribute"].shape[1]) < lengths[slots, None]
    end = int(is_used.sum())
    room = max(end, 64)
    starts = np.zeros_like(lengths)
    starts[slots] = np.cumsum(lengths[slots]) - lengths[slots]

    def packed(table: Any, fill: float) -> Any:
        entries = np.full((room, *table.shape[2:]), fill, table.dtype)
        entries[:end] = table[slots][is_used]
        return entries

    found = {
        "window.start": starts,
        "window.room": np.array([room], np.int64),
        "window.end": np.array([end], np.int64),
        "window.attribute": packed(arrays["window.attribute"], -1),
    }
    if "window.change" in arrays:
        return found | {"window.change": packed(arrays["window.change"][..., None], 0)}
    return found | {"window.evidence": packed(arrays["window.evidence"].swapaxes(1, 2), -1e30)}


def _with_readings(schema: dict[str, Any], kinds: Any) -> dict[str, Any]:
    """Version 1 read every value as it was written, and kept two counts for a trial."""
    named = [name for name, _ in kinds] if isinstance(kinds, list) else []
    readings: list[dict[str, Any]] = [
        {"verbatim": True, "given": isinstance(kinds, str) or name in named}
        for name, *_ in schema["attributes"]
    ]
    for number, values, words in schema.get("trials", ()):
        trial = Profile(values=values, strings=values, numbers=values - words)
        readings[number]["trial"] = trial.to_data()
    added = {"readings": readings[COUNTS + 1 :], "count_rows": NOT_COUNTS, "guesses_counts": False}
    return schema | added


def _add_experts(arrays: dict[str, Any], defaults: dict[str, Any]) -> None:
    """Version 1 was the recent expert alone. It keeps all the weight while the others begin."""
    for name in ("weight", "energy", "steps"):
        arrays[f"long_run.{name}"] = arrays[f"descent.{name}"].copy()
    for name, fill in (("queue", np.nan), ("queue_label", 0), ("queue_amount", 0)):
        queue = arrays[f"covariance.{name}"]  # it had room for 48 rows, and now has 128
        more = [(0, 128 - 48)] + [(0, 0)] * (queue.ndim - 1)
        arrays[f"covariance.{name}"] = np.pad(queue, more, constant_values=fill)
    cells = len(arrays["tallies.owner"])
    arrays["tags.serial"] = np.arange(1, cells + 1)
    arrays["tags.issued"] = np.array([cells])
    arrays["panel.weight"] = np.array([1.0, 0.0, 1.0, 0.0, 0.0])
    arrays["mixer.until_fit"] = np.array([200])
    new_parts = ["linear", "columns", "ids", "tree_window", "forest", "booster", "mixer", "pending"]
    defaults.update(
        dict.fromkeys(
            [*new_parts, "panel", "rows_since_tree", "recent_tree_loss", "usual_tree_loss"]
        )
    )


def _from_version_1(contents: Contents) -> Contents:
    description: dict[str, Any] = contents.description | {"roles": ["prior"]}
    description["schema"] = _with_readings(description["schema"], description["arguments"]["kinds"])
    arrays = dict(contents.arrays)
    defaults = dict(contents.defaults)
    defaults["census"] = None
    arrays["census.rows"] = np.clip(np.ceil(arrays["prior.total"]), 1, 1e15).astype(np.int64)
    if description["kind"] == "weighted":
        rule = description["arguments"]["weighting"]
        arrays |= _packed_window(arrays)
        arrays = {name.replace("window.", f"{rule}."): each for name, each in arrays.items()}
    if description["kind"] == "adaptive":
        description["roles"] = _ROW_ROLES_1 + _ATTRIBUTE_ROLES_1
        for name in ("descent.weight", "descent.energy"):
            old = arrays[name]
            arrays[name] = np.zeros((len(old), len(description["roles"])))
            arrays[name][0, : len(_ROW_ROLES_1)] = old[0, : len(_ROW_ROLES_1)]
            arrays[name][1:, len(_ROW_ROLES_1) :] = old[1:]
        _add_experts(arrays, defaults)
    return Contents(description, arrays, defaults)


_STEPS: dict[int, Callable[[Contents], Contents]] = {1: _from_version_1}


def migrate(contents: Contents, version: int) -> Contents:
    for older in range(version, VERSION):
        contents = _STEPS[older](contents)
    return contents
