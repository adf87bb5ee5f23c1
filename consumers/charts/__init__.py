"""The charts, tables and look that the dashboard and the report share.

A chart is a plotly figure as a plain dict, which `page/draw.js` draws. A table is a macro of
`page/tables.html`. Names and labels in both are escaped.
"""

from consumers.charts.classes import calibration, class_to_catch, precision_recall
from consumers.charts.over_time import accuracy, has_weights, lines, weights
from consumers.charts.style import Figure, plotly_js
from consumers.charts.templates import shared_file, templates

__all__ = [
    "Figure",
    "accuracy",
    "calibration",
    "class_to_catch",
    "has_weights",
    "lines",
    "plotly_js",
    "precision_recall",
    "shared_file",
    "templates",
    "weights",
]
