"""`streambayes rollback`, `deploy`, `promote` and `forget`: change what a group serves."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from consumers.commands.connection import connected
from consumers.commands.run import ConfigOption
from consumers.errors import UserError

if TYPE_CHECKING:
    from consumers.worker.state.records import Checkpoint


def rollback(
    to: Annotated[
        str,
        typer.Option(metavar="VERSION|TIME", help="This checkpoint, or the last before this time."),
    ],
    config: ConfigOption = None,
) -> None:
    """Serve an earlier version of the model, and learn on from there."""
    from consumers.worker.history import operations

    with connected(config) as (settings, client):
        _report(operations.rollback(settings, client, to))


def deploy(
    model: Annotated[Path | None, typer.Argument(metavar="MODEL", help="A model file.")] = None,
    config: ConfigOption = None,
    changes: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="In place of a file: change an argument of the served model. Repeatable.",
        ),
    ] = None,
) -> None:
    """Serve a model file, or the present model with other arguments."""
    from consumers.commands.file_arguments import model_arguments
    from consumers.files.models import load_model
    from consumers.worker.history import operations

    if (model is None) == (not changes):
        raise UserError("give either a model file or --set KEY=VALUE")
    loaded = model and load_model(model)
    with connected(config) as (settings, client):
        if model:
            _report(operations.deploy(settings, client, loaded, model.name))
        else:
            _report(operations.change_arguments(settings, client, model_arguments(changes)))


def promote(
    challenger: Annotated[str, typer.Argument(help="Its name, or else its kind.")],
    config: ConfigOption = None,
) -> None:
    """Serve a challenger, with all that it has learned."""
    from consumers.worker.history import operations

    with connected(config) as (settings, client):
        _report(operations.promote(settings, client, challenger))


def forget(
    key: Annotated[str, typer.Argument(help="A value of the attribute that model.per names.")],
    config: ConfigOption = None,
) -> None:
    """Remove one key's model for good, also from every checkpoint."""
    from consumers.worker.history import operations

    with connected(config) as (settings, client):
        checkpoint = operations.forget(settings, client, key)
    print(f"Forgot {key!r}, as of version {checkpoint.version}.")


def _report(installed: Checkpoint) -> None:
    print(f"Installed version {installed.version} ({installed.reason}): {installed.model}.")
    print(f"To undo: streambayes rollback --to {installed.version - 1}")
