"""The `streambayes` command."""

import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from consumers.commands.demo import demo
from consumers.commands.evaluate import evaluate
from consumers.commands.export import export
from consumers.commands.history import checkpoint, history
from consumers.commands.install import deploy, forget, promote, rollback
from consumers.commands.predict import predict
from consumers.commands.run import run
from consumers.commands.send import send
from consumers.commands.train import train
from consumers.errors import UserError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(demo)
app.command()(run)
app.command()(send)
app.command()(export)
app.command()(checkpoint)
app.command()(history)
app.command()(rollback)
app.command()(deploy)
app.command()(promote)
app.command()(forget)
app.command()(evaluate)
app.command()(train)
app.command()(predict)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"streambayes {version('streambayes')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Online Bayes classifiers for Kafka topics and files."""


def _show_own_logs() -> None:
    """Show the library's notices, such as that it is compiling. `run` sets up fuller logs."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: record.name.startswith(("streambayes", "consumers")))
    logging.basicConfig(format="%(message)s", handlers=[handler])
    logging.getLogger("streambayes").setLevel(logging.INFO)


def main() -> None:
    _show_own_logs()
    try:
        app()
    except UserError as error:
        sys.exit(f"streambayes: {error}")
