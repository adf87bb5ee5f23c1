"""The peers for late labels. Row i is predicted when `known[i]` labels have come."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd

_BOOSTING = {
    "learning_rate": 0.07,
    "feature_fraction": 0.8,
    "lambda_l2": 5,
    "min_data_per_group": 20,
    "num_threads": 1,
    "verbose": -1,
}
_BINS = 16


def lightgbm(x: pd.DataFrame, y: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fitted afresh on all known labels for each fiftieth of the stream that is scored."""
    import lightgbm as lgb

    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    x.columns = [f"x{j}" for j in range(x.shape[1])]
    classes = y.max() + 1
    task = (
        {"objective": "multiclass", "num_class": classes}
        if classes > 2
        else {"objective": "binary"}
    )
    probabilities = np.zeros((len(y), classes))
    edges = [len(y) * part // 50 for part in range(5, 51)]
    fitted = 0
    for first, end in pairwise(edges):
        if known[first] > fitted:
            fitted = known[first]
            model = lgb.train(_BOOSTING | task, lgb.Dataset(x[:fitted], y[:fitted]), 100)
        if fitted:
            found = model.predict(x[first:end], num_threads=1)
            probabilities[first:end] = found if classes > 2 else np.c_[1 - found, found]
    return probabilities


def _features(name: str, column: pd.Series, known_rows: int) -> pd.Series:
    """A number is standardised and also cut into bins, by what the first rows show."""
    if name == "text":
        return column.map(lambda text: " ".join(re.findall(r"\w+", text.lower())))
    prefix = re.sub(r"\W", "_", name)
    if column.dtype.kind not in "if":
        return (f"{prefix}=" + column.str.replace(r"\W", "_", regex=True)).fillna("")
    first = column[:known_rows]
    z = ((column - first.mean()) / (first.std() or 1)).clip(-10, 10).round(4)
    edges = np.unique(first.quantile(np.arange(1, _BINS) / _BINS))
    bins = pd.Series(np.searchsorted(edges, column)).astype(str)
    return (f"{prefix}:" + z.astype(str) + f" {prefix}=" + bins).where(column.notna(), "")


def vowpal_wabbit(x: pd.DataFrame, y: np.ndarray, known: np.ndarray) -> np.ndarray:
    import vowpalwabbit

    classes = y.max() + 1
    task = f"--oaa {classes} --probabilities" if classes > 2 else "--link logistic"
    model = vowpalwabbit.Workspace(f"{task} --loss_function logistic -b 20 --quiet")
    columns = [_features(name, column, len(y) // 25).tolist() for name, column in x.items()]
    lines = ["| " + " ".join(parts) for parts in zip(*columns, strict=True)]
    labels = (y + 1 if classes > 2 else 2 * y - 1).tolist()
    answers = []
    learned = 0
    for line, due in zip(lines, known.tolist(), strict=True):
        for row in range(learned, due):
            model.learn(f"{labels[row]} {lines[row]}")
        learned = due
        answers.append(model.predict(line))
    model.finish()
    found = np.array(answers)
    return found if classes > 2 else np.c_[1 - found, found]
