"""The result of an evaluation as one self-contained HTML page."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from consumers import charts
from consumers.files.evaluation import Run
from consumers.files.scoreboard import BASELINE_TITLES, HEADINGS, caption, score_rows


def render(title: str, result: dict[str, Any], runs: Mapping[str, Run]) -> str:
    """`result` is the `summary` of `runs`, which must have points."""
    best_first = dict(sorted(runs.items(), key=lambda item: -(item[1].scorer.tally.accuracy or 0)))
    points = next(iter(runs.values())).points
    rows = [point.row for point in points]
    accuracy = charts.accuracy(
        rows,
        {name: [point.accuracy for point in run.points] for name, run in best_first.items()},
        {title: [p.baselines[name] for p in points] for name, title in BASELINE_TITLES.items()},
        x_title="rows",
    )
    calibration = charts.calibration({name: run.scorer.tally for name, run in best_first.items()})
    panels = [
        _panel("Accuracy over time", accuracy),
        _panel("Calibration", calibration),
    ]
    for name, run in best_first.items():
        weights = charts.weights(rows, [point.weights for point in run.points], "rows")
        panels.append(_panel(f"{name}: weights of the heaviest attributes", weights))
        panels.append(_panel(f"{name}: confusion", charts.confusion(run.scorer.tally)))
    return Template((files(__package__) / "report.html").read_text("utf-8")).substitute(
        title=escape(title),
        caption=escape(caption(result)),
        headings=_row(HEADINGS, "th"),
        scores="\n".join(_row(row, "td") for row in score_rows(result)),
        panels="\n".join(panels),
        plotly=charts.plotly_js().decode(),
    )


def _row(cells: Sequence[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"


def _panel(heading: str, figure: charts.Figure) -> str:
    chart = f'<div data-figure="{escape(json.dumps(figure))}"></div>'
    return f"<section><h2>{escape(heading)}</h2>{chart}</section>"
