"""The result of an evaluation as rows of text, for the terminal and the report."""

from typing import Any

_METRICS = {
    "accuracy": ("accuracy", ".2%"),
    "kappa": ("kappa", ".3f"),
    "macro_f1": ("macro F1", ".3f"),
    "log_loss": ("log loss", ".3f"),
    "rows_per_second": ("rows/s", ",.0f"),
}
BASELINE_TITLES = {"majority": "majority label", "previous": "previous label"}
HEADINGS = ["model", *(title for title, _ in _METRICS.values())]


def score_rows(result: dict[str, Any]) -> list[list[str]]:
    """The models, then the baselines."""
    baselines = {BASELINE_TITLES[name]: scores for name, scores in result["baselines"].items()}
    return [
        [name]
        + [
            "" if scores.get(key) is None else format(scores[key], style)
            for key, (_, style) in _METRICS.items()
        ]
        for name, scores in (result["models"] | baselines).items()
    ]


def caption(result: dict[str, Any]) -> str:
    """What became of every row."""
    first = next(iter(result["models"].values()))
    parts = [f"{first['answered']:,} scored", f"{first['unanswered']:,} before the first label"]
    if result["unlabelled"]:
        parts.append(f"{result['unlabelled']:,} without a label")
    late = f" Labels came {result['delay']:,} rows late." if result["delay"] else ""
    return f"{result['rows']:,} rows: {', '.join(parts)}.{late}"
