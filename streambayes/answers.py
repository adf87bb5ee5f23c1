"""Answers to a batch, and how they go back to the caller in the caller's own type."""

from typing import Any, NamedTuple

import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs.values import Label


class Answers(NamedTuple):
    """One answer for each row of a batch."""

    classes: list[Label]
    probabilities: Vector
    """(rows, classes); 0 for a class not yet known at that row."""
    known: Vector
    """(rows,) how many of the classes, from the first, were known; 0 for no answer."""
    best: Vector
    """(rows,) the index of the most probable class; -1 for no answer."""
    receipts: list[bytes | None] | None = None
    """For each row, what to hand back with its label; only if `process` was given receipts."""


def is_dicts(X: Any) -> bool:
    """Whether `X` is a sequence of rows rather than a frame or an array."""
    return isinstance(X, list | tuple) and not (X and isinstance(X[0], list | tuple | np.ndarray))


def _as_frame(X: Any) -> Any:
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame) else None


def table_like(X: Any, columns: list[Any], matrix: Vector) -> Any:
    """`matrix` in the type of `X`. Polars and Arrow columns can only be named by text."""
    frame = _as_frame(X)
    if frame is None:
        return matrix
    import narwhals as nw

    if frame.implementation.is_pandas_like():
        return nw.get_native_namespace(frame).DataFrame(matrix, X.index, columns, copy=False)
    names = list(map(str, columns))
    names = names if len(set(names)) == len(names) else list(map(repr, columns))
    named = {name: matrix[:, j] for j, name in enumerate(names)}
    return nw.from_dict(named, backend=frame.implementation).to_native()


def probabilities_like(X: Any, answers: Answers) -> Any:
    if not is_dicts(X):
        return table_like(X, answers.classes, answers.probabilities)
    rows = zip(answers.probabilities.tolist(), answers.known.tolist(), strict=True)
    return [dict(zip(answers.classes, row[:known], strict=False)) for row, known in rows]


def choices_like(X: Any, options: list[Any], best: Vector) -> Any:
    """`options[best]` as a series, array or list like `X`, with None where `best` is -1."""
    values = [*options, None] if (best < 0).any() else options
    kinds = set(map(type, values))
    chosen = np.array(values, None if kinds in ({int}, {float}, {bool}) else object)[best]
    if is_dicts(X):
        return chosen.tolist()
    frame = _as_frame(X)
    if frame is None:
        return chosen
    import narwhals as nw

    if frame.implementation.is_pandas_like():
        return nw.get_native_namespace(frame).Series(chosen, X.index)
    if len(set(map(type, options))) > 1:  # a column has one type
        chosen = np.array([*map(str, options), None], object)[best]
    column = chosen.tolist() if chosen.dtype == object else chosen
    return nw.new_series("", column, backend=frame.implementation).to_native()
