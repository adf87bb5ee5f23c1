"""The group's figures over time: each second for ten minutes, and the worst of them for a day."""

from __future__ import annotations

from itertools import islice
from typing import NamedTuple

import msgspec

from consumers.monitoring.overview import Overview

RECENT_SECONDS = 600
DAY_SECONDS = 24 * 3600
STEP_SECONDS = 120
TRACKED_WEIGHTS = 12
_HIGH_IS_BAD = ("lag", "latency", "log_loss", "cost")
_LOW_IS_BAD = ("accuracy", "challenger", "baseline", "recall", "precision", "lowest_throughput")


class Point(NamedTuple):
    time: float
    values: dict[str, float]  # by series, such as "lag" or "weight/amount"


def point_of(group: Overview) -> Point:
    short, long = group.scores
    values = {
        "throughput": group.throughput,
        "lowest_throughput": group.throughput,
        "lag": group.lag,
        "latency": group.slowest("latency") if group.throughput else None,
        "accuracy": short.accuracy,
        "log_loss": short.log_loss,
        "cost": long.cost,
        "constant_cost": min(long.constant_costs.values(), default=None),
    }
    for name, accuracy in short.baselines.items():
        values[f"baseline/{name}"] = accuracy
    for name in group.challenger_labels:
        values[f"challenger/{name}"] = group.scores_of(name).short.accuracy
    for name, weight in islice(group.busiest.model.weights.items(), TRACKED_WEIGHTS):
        values[f"weight/{name}"] = weight
    caught, rows = long.caught().get(group.busiest.rare_class, (0, 0))
    if group.busiest.rare_class is not None and rows:
        values["recall"] = caught / rows
    known = {name: float(f"{value:.4g}") for name, value in values.items() if value is not None}
    return Point(group.own.time, known)


class History(msgspec.Struct):
    recent: list[Point] = []
    day: list[Point] = []  # a step's first time, and the worst or the mean of each series
    points_in_step: int = 0

    def add(self, point: Point) -> None:
        self.recent.append(point)
        if self.day and point.time - self.day[-1].time < STEP_SECONDS:
            self.points_in_step += 1
            self.day[-1] = _merged(self.day[-1], point, self.points_in_step)
        else:
            self.points_in_step = 1
            self.day.append(point)
        _drop_before(self.recent, point.time - RECENT_SECONDS)
        _drop_before(self.day, point.time - DAY_SECONDS)

    def resume(self, earlier: History) -> None:
        """Put another process's history before this one's, which has only just begun."""
        end = earlier.recent[-1].time if earlier.recent else 0
        later = [point for point in self.recent if point.time > end]
        self.recent = earlier.recent
        self.day = earlier.day
        self.points_in_step = earlier.points_in_step
        for point in later:
            self.add(point)

    def copy(self) -> History:
        return History(list(self.recent), list(self.day), self.points_in_step)


def _drop_before(points: list[Point], time: float) -> None:
    del points[: next(index for index, point in enumerate(points) if point.time >= time)]


def _merged(step: Point, point: Point, points: int) -> Point:
    """A short dip or spike stays in view."""
    values = {name: value for name, value in step.values.items() if not name.startswith("weight/")}
    for name, value in point.values.items():
        earlier = step.values.get(name, value)
        series = name.partition("/")[0]
        if series in _HIGH_IS_BAD:
            values[name] = max(earlier, value)
        elif series in _LOW_IS_BAD:
            values[name] = min(earlier, value)
        else:
            values[name] = earlier + (value - earlier) / points
    return Point(step.time, values)
