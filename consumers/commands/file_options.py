"""The arguments that the commands for files share."""

from __future__ import annotations

import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from consumers.errors import UserError

if TYPE_CHECKING:
    from consumers.files.dataset import Dataset

KINDS = ("numeric", "categorical", "text", "count", "ignore")

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="CSV, TSV or JSON Lines (plain or gzipped), Parquet, or - for standard input.",
    ),
]
LabelColumn = Annotated[
    str | None, typer.Option("--label", metavar="COLUMN", help="The column to predict.")
]
IdColumn = Annotated[
    str | None,
    typer.Option("--id", metavar="COLUMN", help="The column that names each row, if not 'id'."),
]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind",
        metavar="COLUMN=KIND",
        help=f"One of {', '.join(KINDS)}. Without COLUMN=, for all other columns. Repeatable.",
    ),
]
Arguments = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="A model argument, such as half_life=500. Repeatable."
    ),
]
Read = Annotated[
    list[str] | None,
    typer.Option(
        "--read",
        metavar="KEY=VALUE",
        help="How to read the file: encoding, delimiter, skip, header, quotes, decimal or missing."
        " Repeatable.",
    ),
]


def model_arguments(pairs: list[str] | None) -> dict[str, Any]:
    """The `--set` pairs. A value is JSON, or else a word."""
    arguments: dict[str, Any] = _split(pairs, "--set")
    for key, text in arguments.items():
        try:
            arguments[key] = json.loads(text)
        except ValueError:
            continue
    return arguments


def column_kinds(pairs: list[str] | None) -> dict[str, Any]:
    """The `--kind` pairs, as fields of a `Request`."""
    kinds = {column: kind for column, _, kind in (pair.rpartition("=") for pair in pairs or [])}
    for kind in kinds.values():
        if kind not in KINDS:
            raise UserError(f"--kind: {kind!r} is not one of {', '.join(KINDS)}")
    return {"other_kind": kinds.pop("", None), "kinds": kinds}


@contextmanager
def opened(data: Path, read: list[str] | None, **request: Any) -> Iterator[Dataset]:
    """Open DATA. The keywords are the fields of a `Request`."""
    from pydantic import ValidationError

    from consumers.files.dataset import Request, open_dataset
    from consumers.files.settings import ReadSettings
    from consumers.files.terminal import note

    try:
        settings = ReadSettings.model_validate(_split(read, "--read"))
    except ValidationError as error:
        fault = error.errors()[0]
        keys = f"the keys are {', '.join(ReadSettings.model_fields)}"
        advice = keys if fault["type"] == "extra_forbidden" else fault["msg"]
        raise UserError(f"--read {fault['loc'][0]}: {advice}") from None
    with _exiting_on_signals(), open_dataset(data, Request(read=settings, **request), note) as file:
        yield file


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Exit by an exception, so that the scratch files are removed."""
    received = []

    def leave(number: int, _: object) -> None:
        received.append(number)
        sys.exit(128 + number)

    previous = {number: signal.signal(number, leave) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received:  # again, since DuckDB turns an exit inside a query into its own error
            sys.exit(128 + received[0])


def _split(pairs: list[str] | None, option: str) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair:
            raise UserError(f"{option} takes KEY=VALUE, not {pair!r}")
    return dict(pair.split("=", 1) for pair in pairs or [])
