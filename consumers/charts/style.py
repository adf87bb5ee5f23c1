"""The look that all charts share. It suits a light page and a dark one."""

import html
from importlib.resources import files
from typing import Any

from consumers.charts.names import isolated

Figure = dict[str, Any]

COLOURS = ("#3b74f2", "#e08a1e", "#17a388", "#a563d6", "#dd5c93", "#3aa6d9", "#8b9c30", "#a8714d")
GREY = "#858e9e"
RED = "#d94444"
PALE_GREEN = "rgba(40, 160, 100, 0.35)"
_CLEAR = "rgba(0, 0, 0, 0)"
_AXIS = {
    "gridcolor": "rgba(130, 140, 160, 0.17)",
    "zeroline": False,
    "automargin": True,
    "fixedrange": True,
    "ticklabelstandoff": 4,
}


def plotly_js() -> bytes:
    """The JavaScript that draws figures, from plotly's wheel."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_bytes()


def text(name: str) -> str:
    """A name, safe from plotly's markup."""
    return html.escape(isolated(name), quote=False)


def figure(
    traces: list[dict[str, Any]], xaxis: dict[str, Any], yaxis: dict[str, Any], **layout: Any
) -> Figure:
    return {
        "data": traces,
        "layout": {
            "font": {"family": "system-ui, sans-serif", "size": 12},  # theme.css has the colour
            "paper_bgcolor": _CLEAR,
            "plot_bgcolor": _CLEAR,
            "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
            "colorway": COLOURS,
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1.02,
                "yanchor": "bottom",
                "font": {"size": 11},
            },
            "hoverlabel": {"namelength": -1, "bgcolor": "#28303d", "font": {"color": "white"}},
            "uirevision": "kept",
            "xaxis": _AXIS | xaxis,
            "yaxis": _AXIS | yaxis,
            **layout,
        },
        "config": {"displayModeBar": False, "responsive": True},
    }
