"""Charts of a tally: the confusion matrix and the calibration plot."""

from collections.abc import Mapping
from typing import Any

from consumers.charts.style import COLOURS, GREY, Figure, figure, text
from consumers.scoring import Tally

MAX_CLASSES = 50
MAX_NUMBERED = 10


def confusion(tally: Tally, max_names: int = 25) -> Figure:
    """Rows are true classes, shaded by their share of the row. The rarest classes are pooled.

    An axis names at most `max_names` of them; hovering shows the rest.
    """
    labels = [row["label"] for row in tally.per_class()]
    shown = sorted(labels[:MAX_CLASSES], key=lambda label: (isinstance(label, str), label))
    position = {label: index for index, label in enumerate(shown)}
    names = [text(label, 20) for label in shown] + ["(others)"] * (len(labels) > MAX_CLASSES)
    counts = [[0] * len(names) for _ in names]
    for (true, predicted), count in tally.confusion.items():
        counts[position.get(true, -1)][position.get(predicted, -1)] += round(count)
    numbered = len(names) <= MAX_NUMBERED
    heatmap = {
        "type": "heatmap",
        "z": [[round(count / total, 3) for count in row] for row, total in _with_sums(counts)],
        "text": [[str(count or "") for count in row] for row in counts],
        "texttemplate": "%{text}" if numbered else "",
        "hovertext": [
            [
                f"{true} taken for {name}: {n:,}" if n else ""
                for name, n in zip(names, row, strict=True)
            ]
            for true, row in zip(names, counts, strict=True)
        ],
        "hoverinfo": "text",
        "colorscale": [[0, "#f5f7fb"], [0.15, "#c5d4f7"], [1, COLOURS[0]]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }
    step = 1 + len(names) // (max_names + 1)
    axis: dict[str, Any] = {
        "tickvals": list(range(0, len(names), step)),
        "ticktext": names[::step],
        "tickfont": {"size": 12 if numbered else 10},
        "ticks": "",
        "showgrid": False,
    }
    return figure(
        [heatmap] if names else [],
        axis | {"title": {"text": "predicted"}},
        axis | {"title": {"text": "true", "standoff": 10}, "autorange": "reversed"},
    )


def _with_sums(counts: list[list[int]]) -> list[tuple[list[int], int]]:
    return [(row, sum(row) or 1) for row in counts]


def calibration(tallies: Mapping[str, Tally]) -> Figure:
    """For each model, how often answers of a given confidence were right."""
    traces = []
    for name, tally in tallies.items():
        bins = tally.calibration()
        traces.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": text(name),
                "x": [b["confidence"] for b in bins],
                "y": [b["accuracy"] for b in bins],
                "customdata": [b["rows"] for b in bins],
                "line": {"width": 1.2},
                "marker": {"size": [5 + 16 * (b["rows"] / tally.answered) ** 0.5 for b in bins]},
                "hovertemplate": "said %{x:.1%}, right %{y:.1%} of %{customdata:,}<extra></extra>",
            }
        )
    axis = {"range": [0, 1.06], "tickformat": ".0%", "dtick": 0.25}
    diagonal = {"type": "line", "x0": 0, "y0": 0, "x1": 1, "y1": 1, "layer": "below"}
    return figure(
        traces,
        axis | {"title": {"text": "confidence"}},
        axis | {"title": {"text": "share right"}},
        shapes=[diagonal | {"line": {"color": GREY, "width": 1, "dash": "dot"}}],
        showlegend=len(traces) > 1,
    )
