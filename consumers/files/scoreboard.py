"""The result of an evaluation as rows of text, for the terminal and the report."""

from typing import Any

from consumers.files.delay import in_words

_SCORES = {
    "accuracy": ("accuracy", ".2%"),
    "kappa": ("kappa", ".3f"),
    "macro_f1": ("macro F1", ".3f"),
    "log_loss": ("log loss", ".3f"),
    "skill": ("skill", ".1%"),
    "auc": ("ROC AUC", ".3f"),
    "average_precision": ("average precision", ".3f"),
    "rows_per_second": ("rows/s", ",.0f"),
}
_RARE_CLASS_SCORES = {
    "precision": "precision",
    "recall": "recall",
    "false_alarm_rate": "false alarms",
    "recall_at_1_percent": "recall at 1% flagged",
}
BASELINE_TITLES = {"majority": "majority label", "previous": "previous label"}
HEADINGS = ["model", *(title for title, _ in _SCORES.values())]
RARE_CLASS_HEADINGS = ["model", *_RARE_CLASS_SCORES.values()]
COST_HEADINGS = ["decided by", "cost a row"]


def score_rows(result: dict[str, Any]) -> list[list[str]]:
    """The models, then the baselines."""
    baselines = {BASELINE_TITLES[name]: scores for name, scores in result["baselines"].items()}
    return [
        [name, *(_figure(scores.get(key), style) for key, (_, style) in _SCORES.items())]
        for name, scores in (result["models"] | baselines).items()
    ]


def rare_class(result: dict[str, Any]) -> dict[str, Any] | None:
    """The first model's scores for the rarer of two classes."""
    return _rare_class_scores(_first_model(result))


def rare_class_rows(result: dict[str, Any]) -> list[list[str]]:
    rows = []
    for name, scores in result["models"].items():
        rare = _rare_class_scores(scores) or {}
        rows.append([name, *(_figure(rare.get(key), ".2%") for key in _RARE_CLASS_SCORES)])
    return rows


def cost_rows(result: dict[str, Any]) -> list[list[str]]:
    """The realised cost of each model, then that of each constant decision. None without a loss."""
    constants = _first_model(result).get("constant_costs")
    if not constants:
        return []
    costs = [(name, scores["cost"]) for name, scores in result["models"].items()]
    costs += [(f"always {constant['label']}", constant["cost"]) for constant in constants[:5]]
    return [[name, _figure(cost, ",.4f")] for name, cost in costs]


def caption(result: dict[str, Any]) -> str:
    """What became of every row."""
    first = _first_model(result)
    parts = [f"{first['answered']:,} scored", f"{first['unanswered']:,} before the first label"]
    if result["unlabelled"]:
        parts.append(f"{result['unlabelled']:,} without a label")
    sentences = [f"{result['rows']:,} rows: {', '.join(parts)}."]
    if result.get("delay_seconds"):
        sentences.append(f"Labels came {in_words(result['delay_seconds'])} late.")
    elif result["delay"]:
        sentences.append(f"Labels came {result['delay']:,} rows late.")
    if result.get("per"):
        sentences.append(
            f"Each of {first['keys']:,} values of {result['per']!r} had its own model."
        )
    return " ".join(sentences)


def _first_model(result: dict[str, Any]) -> dict[str, Any]:
    return next(iter(result["models"].values()))


def _rare_class_scores(scores: dict[str, Any]) -> dict[str, Any] | None:
    return next((row for row in scores["classes"] if row["label"] == scores["rare_class"]), None)


def _figure(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)
