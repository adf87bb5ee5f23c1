"""What the demo prints while it runs, and at its end."""

from rich.console import Group, RenderableType
from rich.table import Table

from consumers.monitoring.figures import Figures
from consumers.monitoring.status import status

BAR_WIDTH = 30


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def progress(figures: Figures) -> str:
    with figures.lock:
        return (
            f"{figures.process.events:>9,} events {figures.history.throughput():>7,.0f}/s   "
            f"recent accuracy {percent(figures.window.accuracy):>6}   {status(figures).state}"
        )


def summary(figures: Figures, seconds: float) -> RenderableType:
    """For a worker that has stopped."""
    figures.summarise()
    totals = figures.process
    if not totals.events:
        return "Stopped before the first event."
    models = _table("Model", f"Last {figures.window.rows:,} labels")
    served, majority, previous, *challengers = figures.accuracy
    models.add_row(f"{figures.model_name} (served)", percent(served))
    for name, accuracy in zip(figures.challengers, challengers, strict=True):
        models.add_row(name, percent(accuracy))
    models.add_row("majority class", percent(majority))
    models.add_row("previous label", percent(previous))

    weights = _table("Attribute weights", "")
    heaviest = max(figures.weights.values(), default=0) or 1
    for name, weight in figures.weights.items():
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
