"""What the commands draw in a terminal: a progress bar, and tables of scores."""

import io
import sys
import textwrap
from collections.abc import Iterator
from typing import Any

from consumers.files import scoreboard
from consumers.files.dataset import Batch, Dataset

_HEADING_WIDTH = 9


def tracked(data: Dataset, title: str, most_rows: int | None = None) -> Iterator[Batch]:
    """The file's batches, under a progress bar if there is a terminal to show it."""
    if not sys.stderr.isatty():
        yield from data.batches(most_rows)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as progress:
        task = progress.add_task(title, total=data.rows)
        for batch in data.batches(most_rows):
            yield batch
            progress.advance(task, batch.rows)


def print_result(result: dict[str, Any]) -> None:
    """The tables of an evaluation."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # whose encoding may lack a class's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    models = len(result["models"])
    _print_table(scoreboard.HEADINGS, scoreboard.score_rows(result), models)
    if rare := scoreboard.rare_class(result):
        print(
            f"ROC AUC and average precision are those of the rarer class, {rare['label']!r}, "
            f"with {rare['support']:,.0f} rows:"
        )
        _print_table(scoreboard.RARE_CLASS_HEADINGS, scoreboard.rare_class_rows(result), models)
    if costs := scoreboard.cost_rows(result):
        _print_table(scoreboard.COST_HEADINGS, costs, models)
    print(scoreboard.caption(result))


def _print_table(headings: list[str], rows: list[list[str]], models: int) -> None:
    """The rows after those of the `models` are baselines. No figure is cut to fit a terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(headings[0], box=box.SIMPLE_HEAD, padding=0, show_edge=False)
    for heading in headings[1:]:
        table.add_column("\n".join(textwrap.wrap(heading, _HEADING_WIDTH)), justify="right")
    for number, row in enumerate(rows):
        table.add_row(*map(Text, row), style=None if number < models else "dim")
    Console(width=200).print(table)
    print()
