"""`streambayes demo`."""

from typing import Annotated

import typer


def demo(
    events: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Send this many at full speed, then stop."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help="The dashboard's port. By default 8000, if it is free."
        ),
    ] = None,
) -> None:
    """Run a worker and its dashboard on a drifting stream. Needs no Kafka, Java or network."""
    from consumers.demo.run import run_demo

    run_demo(events, port)
