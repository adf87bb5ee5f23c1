"""Plotly figures as plain dicts, for the dashboard and for reports.

Draw one with `Plotly.react(element, figure)`. Names and labels in them are escaped.
"""

from consumers.charts.classes import calibration, confusion
from consumers.charts.over_time import accuracy, lines, weights
from consumers.charts.style import Figure, plotly_js

__all__ = ["Figure", "accuracy", "calibration", "confusion", "lines", "plotly_js", "weights"]
