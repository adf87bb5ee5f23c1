"""What the commands that act on a group have in common."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from consumers.kafka.client import Client
    from consumers.settings import Settings

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def connected(config: Path | None) -> Iterator[tuple[Settings, Client]]:
    from consumers.kafka import connect
    from consumers.settings import load_settings

    settings = load_settings(config)
    with closing(connect(settings.kafka)) as client:
        yield settings, client
