"""Charts of the tallies of one or more models: calibration, and precision against recall."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from consumers.charts.names import distinct
from consumers.charts.style import GREY, Figure, figure, text
from consumers.scoring import Tally
from consumers.scoring.window import rare_classes

_SHARE_AXIS = {"range": [0, 1.06], "tickformat": ".0%", "dtick": 0.25}
_GUIDE = {"type": "line", "layer": "below", "line": {"color": GREY, "width": 1, "dash": "dot"}}


def calibration(tallies: Mapping[str, Tally]) -> Figure:
    """For each model, how often answers of a given confidence were right."""
    traces = []
    for name, tally in zip(distinct(tallies).values(), tallies.values(), strict=True):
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
    return figure(
        traces,
        _SHARE_AXIS | {"title": {"text": "confidence"}},
        _SHARE_AXIS | {"title": {"text": "share right"}},
        shapes=[_GUIDE | {"x0": 0, "y0": 0, "x1": 1, "y1": 1}],
        showlegend=len(traces) > 1,
    )


def class_to_catch(tally: Tally) -> Any:
    """The class whose curve is worth a chart: the rarer of two, or one far rarer than the rest."""
    support = tally.support
    return tally.rare_class if len(support) == 2 or rare_classes(support) else None


def precision_recall(tallies: Mapping[str, Tally], label: Any) -> Figure | None:
    """One class against the rest. The dotted line is its share: what flagging at random gives."""
    traces = []
    share = None
    for name, tally in zip(distinct(tallies).values(), tallies.values(), strict=True):
        if (curve := tally.curve(label)) is None:
            continue
        share = float(curve.precision[-1])
        steps = np.diff(curve.recall, prepend=0) > 0
        steps = np.append(steps.argmax(), np.flatnonzero(steps))  # the first reaches back to 0
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "name": text(name),
                "x": [0, *curve.recall[steps[1:]].round(4).tolist()],
                "y": curve.precision[steps].round(4).tolist(),
                "customdata": np.column_stack([curve.threshold, curve.flagged])[steps].tolist(),
                "line": {"width": 1.8, "shape": "vh"},
                "hovertemplate": "threshold %{customdata[0]:.3~r}<br>flags %{customdata[1]:.2%}"
                "<br>precision %{y:.1%}<br>recall %{x:.1%}<extra></extra>",
            }
        )
    if not traces:
        return None
    return figure(
        traces,
        _SHARE_AXIS | {"title": {"text": "recall"}},
        _SHARE_AXIS | {"title": {"text": "precision"}},
        shapes=[_GUIDE | {"x0": 0, "y0": share, "x1": 1, "y1": share}],
        showlegend=len(traces) > 1,
    )
