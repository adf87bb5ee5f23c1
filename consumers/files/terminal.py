"""Notes and progress, on standard error."""

import sys
from collections.abc import Iterator

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from consumers.files.dataset import Batch, Dataset


def note(text: str) -> None:
    print(text, file=sys.stderr)


def tracked(data: Dataset, title: str, most_rows: int | None = None) -> Iterator[Batch]:
    """The file's batches, under a progress bar if there is a terminal to show it."""
    console = Console(stderr=True)
    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    ) as progress:
        task = progress.add_task(title, total=data.rows)
        for batch in data.batches(most_rows):
            yield batch
            progress.advance(task, len(batch.ids))
