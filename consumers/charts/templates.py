"""HTML from templates. Every value is escaped, so that users' text stays text."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from consumers.charts import tables
from consumers.charts.names import distinct, isolated

_UNITS = ((86400, "d"), (3600, "h"), (60, "min"), (1, "s"))


def shared_file(name: str) -> str:
    """`theme.css` or `draw.js`, which every page needs."""
    return (files(__package__) / "page" / name).read_text("utf-8")


def templates(package: str, folder: str) -> Environment:
    """The templates in a package's folder. They may import `tables.html`."""
    loaders = [PackageLoader(package, folder), PackageLoader(__package__, "page")]
    environment = Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    formats: dict[str, Callable[[float], str]] = {
        "whole": "{:,.0f}".format,
        "score": "{:.3f}".format,
        "percent": _percent,
        "number": _number,
        "duration": _duration,
    }
    environment.filters |= {name: _or_dash(show) for name, show in formats.items()}
    environment.filters["isolated"] = isolated
    environment.globals.update(tables=tables, distinct=distinct)
    return environment


def _or_dash(show: Callable[[float], str]) -> Callable[[Any], str]:
    return lambda value: "\N{EN DASH}" if value is None else show(value)


def _percent(share: float) -> str:
    """A share near 0 gets the digits that tell it from 0."""
    return f"{100 * share:.2g}%" if 1e-6 <= abs(share) < 0.01 else f"{share:.1%}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def _duration(seconds: float) -> str:
    size, unit = next((pair for pair in _UNITS if seconds >= pair[0]), (0.001, "ms"))
    return f"{_number(seconds / size)} {unit}"
