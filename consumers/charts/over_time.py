"""Line charts. `x` is in epoch milliseconds, or in rows or the like when `x_title` is given."""

from collections.abc import Mapping, Sequence
from typing import Any

from consumers.charts.names import distinct, in_natural_order
from consumers.charts.style import COLOURS, GREY, PALE_GREEN, RED, Figure, figure, text

Series = Mapping[Any, Sequence[float | None]]

_CLOCK = {
    "type": "date",
    "hoverformat": "%b %-d, %H:%M:%S",
    "tickformatstops": [
        {"dtickrange": [None, 59_000], "value": "%H:%M:%S"},
        {"dtickrange": [59_000, None], "value": "%H:%M"},
    ],
}


def lines(x: Sequence[float], series: Series, x_title: str | None = None, **yaxis: Any) -> Figure:
    """One line for each entry of `series`. Further arguments set up the y axis."""
    names = distinct(series, 28)
    traces = [
        {"type": "scatter", "mode": "lines", "name": text(names[name]), "x": x, "y": y}
        | {"line": {"width": 1.6}}
        for name, y in series.items()
    ]
    xaxis = _CLOCK if x_title is None else {"title": {"text": x_title}}
    return figure(
        traces,
        xaxis | {"showgrid": False, "tickangle": 0},
        {"rangemode": "tozero", "nticks": 6, "hoverformat": ".3~r"} | yaxis,
        showlegend=len(traces) > 1,
        hovermode="x unified",
    )


def accuracy(
    x: Sequence[float],
    models: Series,
    baselines: Series,
    drifts: Sequence[tuple[float, bool]] = (),
    x_title: str | None = None,
) -> Figure:
    """The first model is drawn boldest. `drifts` holds (x, whether accuracy fell)."""
    axis: dict[str, Any] = {"tickformat": ".0%", "hoverformat": ".1%", "range": [0, 1.02]}
    chart = lines(x, {**models, **baselines}, x_title, **axis)
    traces = chart["data"]
    if models:
        traces[0] |= {"line": {"width": 3, "color": COLOURS[0]}, "zorder": 1}
    for trace, dash in zip(traces[len(models) :], ("dash", "dot"), strict=False):
        trace["line"] = {"width": 1.3, "color": GREY, "dash": dash}
    chart["layout"]["shapes"] = [
        {"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        | {"line": {"color": RED if worse else PALE_GREEN, "width": 1.5 if worse else 1}}
        for at, worse in drifts
    ]
    latest = [at for at, worse in drifts if worse][-1:]
    chart["layout"]["annotations"] = [
        {"x": at, "yref": "paper", "y": 0.3, "text": "drift", "showarrow": False}
        | {"xanchor": "right", "font": {"color": "white"}, "bgcolor": RED, "borderpad": 2}
        for at in latest
    ]
    return chart


def has_weights(history: Sequence[Mapping[Any, float]]) -> bool:
    """Whether the model weighs its attributes at all."""
    return any(weight != 1 for point in history for weight in point.values())


def weights(
    x: Sequence[float], history: Sequence[Mapping[Any, float]], x_title: str | None = None
) -> Figure:
    """The heaviest attributes. `history` holds `model.weights` for each x."""
    latest = history[-1] if history else {}
    heaviest = sorted(latest, key=latest.__getitem__, reverse=True)[: len(COLOURS)]
    series = {name: [point.get(name) for point in history] for name in in_natural_order(heaviest)}
    chart = lines(x, series, x_title)
    chart["layout"]["showlegend"] = True
    return chart
