"""The look that all charts share."""

import html
from importlib.resources import files
from typing import Any

Figure = dict[str, Any]

COLOURS = ("#2457d6", "#e08a1e", "#14967f", "#9a55c9", "#d4568c", "#3aa6d9", "#7d8f2b", "#8c5a3c")
GREY = "#7b8494"
RED = "#cf3b3b"
_AXIS = {
    "gridcolor": "#edf0f4",
    "zeroline": False,
    "automargin": True,
    "fixedrange": True,
    "ticklabelstandoff": 4,
}


def plotly_js() -> bytes:
    """The JavaScript that draws figures, from plotly's wheel."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_bytes()


def text(value: object, limit: int = 40) -> str:
    """A name or label, shortened in the middle and safe from plotly's markup."""
    plain = str(value)
    if len(plain) > limit:
        plain = f"{plain[: limit // 2]}…{plain[limit // 2 + 1 - limit :]}"
    return html.escape(plain, quote=False)


def figure(
    traces: list[dict[str, Any]], xaxis: dict[str, Any], yaxis: dict[str, Any], **layout: Any
) -> Figure:
    return {
        "data": traces,
        "layout": {
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#49525f"},
            "margin": {"l": 8, "r": 12, "t": 8, "b": 8},
            "colorway": COLOURS,
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1.02,
                "yanchor": "bottom",
                "font": {"size": 11},
            },
            "hoverlabel": {"namelength": -1},
            "uirevision": "kept",
            "xaxis": _AXIS | xaxis,
            "yaxis": _AXIS | yaxis,
            **layout,
        },
        "config": {"displayModeBar": False, "responsive": True},
    }
