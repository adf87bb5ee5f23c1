"""The dashboard's charts."""

from collections.abc import Sequence

from consumers import charts
from consumers.monitoring.history import STEP_SECONDS, Point
from consumers.monitoring.overview import Overview

BASELINE_NAMES = {"majority": "majority class", "previous": "previous label"}
RECENT_GAP_SECONDS = 15  # a longer silence breaks the lines


class Timeline:
    """Points as series over one axis. Plotly has no time zones, so times are shifted."""

    def __init__(self, points: Sequence[Point], gap: float, utc_offset: int) -> None:
        self._utc_offset = utc_offset
        self._points: list[Point] = []
        for point in points:
            if self._points and point.time - self._points[-1].time > gap:
                self._points.append(Point(self._points[-1].time + 1, {}))
            self._points.append(point)
        self.x = [self.place(point.time) for point in self._points]

    def place(self, time: float) -> int:
        return round((time + self._utc_offset) * 1000)

    def series(self, name: str, scale: float = 1) -> list[float | None]:
        values = (point.values.get(name) for point in self._points)
        return [value and scale * value for value in values]

    def lines(self, titles: dict[str, str], scale: float = 1, **yaxis: str) -> charts.Figure | None:
        """The series with these names and titles, or None if the first has no value."""
        series = {title: self.series(name, scale) for name, title in titles.items()}
        if all(value is None for value in next(iter(series.values()))):
            return None
        return charts.lines(self.x, series, **yaxis)

    def weights(self) -> list[dict[str, float]]:
        prefix = "weight/"
        return [
            {name[len(prefix) :]: v for name, v in point.values.items() if name.startswith(prefix)}
            for point in self._points
        ]


def plots(
    group: Overview, points: Sequence[Point], whole_day: bool, utc_offset: int
) -> dict[str, charts.Figure]:
    """The charts that have anything to show, by the id of their box."""
    drawn: dict[str, charts.Figure | None] = {}
    tally = group.scores.long
    if tally.rows:
        drawn["calibration"] = charts.calibration({"served": tally})
        drawn["curve"] = charts.precision_recall({"served": tally}, charts.class_to_catch(tally))
    if len(points) > 1:
        gap = 2 * STEP_SECONDS if whole_day else RECENT_GAP_SECONDS
        drawn |= _over_time(group, Timeline(points, gap, utc_offset), whole_day)
    return {name: figure for name, figure in drawn.items() if figure}


def _over_time(group: Overview, time: Timeline, whole_day: bool) -> dict[str, charts.Figure | None]:
    lowest = {"lowest_throughput": "lowest"} if whole_day else {}
    weights = time.weights()
    recall = time.lines({"recall": "caught"}, tickformat=".0%", hoverformat=".1%")
    return {
        "accuracy": _accuracy(group, time),
        "recall": None if group.busiest.rare_class is None else recall,
        "log_loss": time.lines({"log_loss": "log loss"}),
        "cost": time.lines({"cost": "least risk", "constant_cost": "one class always"}),
        "throughput": time.lines({"throughput": "mean"} | lowest),
        "latency": time.lines({"latency": "ms"}, scale=1000),
        "lag": time.lines({"lag": "messages"}),
        "weights": charts.weights(time.x, weights) if charts.has_weights(weights[-1:]) else None,
    }


def _accuracy(group: Overview, time: Timeline) -> charts.Figure | None:
    served = time.series("accuracy")
    if all(value is None for value in served):
        return None
    challengers = {name: time.series(f"challenger/{name}") for name in group.challenger_labels}
    marks = [(time.place(drift.time), drift.direction == "worse") for drift in group.drifts]
    return charts.accuracy(
        time.x,
        {f"{group.busiest.model.name} (served)": served, **challengers},
        {title: time.series(f"baseline/{name}") for name, title in BASELINE_NAMES.items()},
        [(at, worse) for at, worse in marks if at >= time.x[0]],
    )
