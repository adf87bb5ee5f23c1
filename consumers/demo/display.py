"""What the demo prints while it runs, and at its end."""

import logging

from rich.console import Console, Group, RenderableType
from rich.table import Table

from consumers.monitoring.figures import Figures
from consumers.monitoring.status import status

BAR_WIDTH = 30


class CompilingNotice(logging.Filter):
    """The library says for each classifier that it compiles. This says it once for them all."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._said = False

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.getMessage().startswith("Compiling"):
            return True
        if not self._said:
            self._console.print(
                "First use compiles the four classifiers. Later runs start at once."
            )
        self._said = True
        return False


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def progress(figures: Figures) -> str:
    with figures.lock:
        accuracy = percent(figures.overview.scores.short.accuracy)
        return (
            f"{figures.process.events:>9,} events {figures.overview.throughput:>7,.0f}/s   "
            f"recent accuracy {accuracy:>6}   {status(figures).state}"
        )


def summary(figures: Figures, seconds: float) -> RenderableType:
    """For a worker that has stopped."""
    figures.refresh()
    totals = figures.process
    if not totals.events:
        return "Stopped before the first event."
    group = figures.overview
    recent = group.scores.short
    models = _table("Model", f"Last {recent.rows:,} labels")
    models.add_row(f"{figures.model.name} (served)", percent(recent.accuracy))
    for name in group.challenger_labels:
        models.add_row(name, percent(group.scores_of(name).short.accuracy))
    models.add_row("majority class", percent(recent.baselines["majority"]))
    models.add_row("previous label", percent(recent.baselines["previous"]))

    weights = _table("Attribute weights", "")
    heaviest = max(figures.model.weights.values(), default=0) or 1
    for name, weight in figures.model.weights.items():
        weights.add_row(name, f"{weight:.2f}", "#" * round(BAR_WIDTH * weight / heaviest))
    return Group(
        "",
        f"Events      {totals.events:,}",
        f"Accuracy    {percent(totals.tally.accuracy)}, each event predicted before it was learned",
        f"Throughput  {totals.events / seconds:,.0f} events/s, with the challengers and the feeder",
        f"Drift       {totals.drifts.get('worse', 0)} detected",
        "",
        models,
        "",
        weights,
    )


def _table(names: str, values: str) -> Table:
    table = Table(names, box=None, pad_edge=False)
    table.add_column(values, justify="right")
    return table
