"""Seeded synthetic streams, one for each shape of row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class Stream(NamedTuple):
    rows: list[dict[str, Any]]
    labels: list[str]
    values: str = "numeric"  # or "categorical", or "text"

    @property
    def kinds(self) -> dict[str, str] | None:
        return {"body": "text"} if self.values == "text" else None

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def head(self, rows: int) -> "Stream":
        return Stream(self.rows[:rows], self.labels[:rows], self.values)


def normal(rows: int, attributes: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Overlapping normal classes, as (rows, attributes) values and (rows,) class numbers."""
    rng = np.random.default_rng(0)
    labels = rng.integers(classes, size=rows)
    centres = rng.normal(size=(classes, attributes)) * 1.5 / attributes**0.5
    return centres[labels] + rng.normal(size=(rows, attributes)), labels


def numeric(rows: int, attributes: int = 8, classes: int = 2) -> Stream:
    values, labels = normal(rows, attributes, classes)
    names = [f"x{i}" for i in range(attributes)]
    records = [dict(zip(names, row, strict=True)) for row in values.round(6).tolist()]
    return Stream(records, [f"c{label}" for label in labels])


def categorical(rows: int) -> Stream:
    records, labels, _ = numeric(rows, 20)
    binned = [{name: f"v{round(value * 3)}" for name, value in row.items()} for row in records]
    return Stream(binned, labels, "categorical")


def text(rows: int) -> Stream:
    """Twenty words a row, from a Zipf vocabulary of 20,000."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=rows)
    words = (
        rng.zipf(1.2, (rows, 20)) + labels[:, None] * rng.integers(2, size=(rows, 20))
    ) % 20_000
    records = [{"body": " ".join(f"w{word}" for word in row)} for row in words.tolist()]
    return Stream(records, [f"c{label}" for label in labels], "text")


def _picked(rows: int, attributes: int, kept: int, shuffled: bool) -> Stream:
    """Each row has its own `kept` of the attributes."""
    rng = np.random.default_rng(1)
    records, labels, _ = numeric(rows, attributes)
    picks = rng.random((rows, attributes)).argsort()[:, :kept]
    picks = picks if shuffled else np.sort(picks)
    pairs = zip(records, picks.tolist(), strict=True)
    return Stream([{f"x{i}": row[f"x{i}"] for i in pick} for row, pick in pairs], labels)


SHAPES: dict[str, Callable[[int], Stream]] = {
    "narrow (8 numbers)": numeric,
    "wide (200 numbers)": lambda rows: numeric(rows // 5, 200),
    "50 classes": lambda rows: numeric(rows // 2, 8, 50),
    "20 categorical": categorical,
    "text (20 words)": text,
    "half of 20 missing": lambda rows: _picked(rows, 20, 10, shuffled=False),
    "8 keys in any order": lambda rows: _picked(rows, 8, 8, shuffled=True),
    "10 keys out of 100": lambda rows: _picked(rows // 2, 100, 10, shuffled=True),
}
