"""What the tables in `page/tables.html` show of a tally."""

from typing import Any, NamedTuple

from consumers.charts.names import distinct, in_natural_order
from consumers.scoring import Tally
from consumers.scoring.confusion import OTHERS, margins, pool

MOST_CLASSES = 50  # the rarer ones are pooled
FLAGGED_SHARES = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)


class Matrix(NamedTuple):
    labels: list[Any]
    counts: list[list[int]]  # [true][predicted]


def class_names(tally: Tally) -> dict[Any, str]:
    """The text of each class that is shown, in natural order, and last that of the others."""
    true, predicted = margins(tally.confusion)
    labels = (true.keys() | predicted.keys()) - {OTHERS}
    commonest = sorted(labels, key=lambda label: (-true[label], str(label)))[:MOST_CLASSES]
    return distinct(in_natural_order(commonest)) | {OTHERS: "(others)"}


def confusion_matrix(tally: Tally) -> Matrix:
    names = class_names(tally)
    cells = pool(tally.confusion, names)
    labels = [label for label in names if any(label in pair for pair in cells)]
    counts = [[round(cells.get((true, answer), 0)) for answer in labels] for true in labels]
    return Matrix(labels, counts)


def class_rows(tally: Tally, of_decisions: bool = False) -> list[dict[str, Any]]:
    """The scores of each class that is shown, in natural order."""
    rows = tally.per_decision() if of_decisions else tally.per_class()
    by_label = {row["label"]: row for row in rows}
    names = class_names(tally)
    return [by_label[label] | {"name": names[label]} for label in names if label in by_label]


def threshold_rows(tally: Tally, label: Any) -> list[dict[str, float]]:
    """The points of the class's curve that flag about 0.1%, 0.2% ... 50% of the rows."""
    curve = tally.curve(label)
    if curve is None:
        return []
    points = sorted(set(curve.flagged.searchsorted(FLAGGED_SHARES).tolist()))
    columns = curve._asdict()
    return [{name: float(column[point]) for name, column in columns.items()} for point in points]
