"""Takes one attribute out of rows of any form."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from streambayes.answers import is_dicts
from streambayes.engine.fields import Vector
from streambayes.inputs.reading import Reading


def value_named(x: Any, name: Any) -> Any:
    """The value of that name, or the nested one that its dots lead to; else None."""
    if not isinstance(x, Mapping):
        return None
    if name in x or not isinstance(name, str):
        return x.get(name)
    for dot in (place for place, letter in enumerate(name) if letter == "."):
        if (value := value_named(x.get(name[:dot]), name[dot + 1 :])) is not None:
            return value
    return None


def numbers_named(X: Any, name: str, reading: Reading) -> Vector:
    """One attribute of dicts or a frame, as numbers. NaN where a row has none."""
    if is_dicts(X):
        return np.array([reading.number(value_named(x, name)) for x in X], float)
    import narwhals as nw

    frame = nw.from_native(X, eager_only=True, pass_through=True)
    columns = frame.columns if isinstance(frame, nw.DataFrame) else []
    holders = [column for column in columns if f"{name}.".startswith(f"{column}.")]
    if not holders:
        return np.full(X.shape[0] if hasattr(X, "shape") else len(X), np.nan)
    return numbers_named(frame.select(holders).rows(named=True), name, reading)
