"""Turns the text of the file commands' arguments into what `consumers.files` takes."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from consumers.commands.file_options import KINDS
from consumers.commands.signals import exiting_on_signals
from consumers.errors import UserError
from consumers.files.dataset import Dataset, open_dataset
from consumers.files.delay import Delay
from consumers.files.notes import Notes
from consumers.files.request import Request
from consumers.files.settings import ReadSettings


@contextmanager
def opened(
    data: list[Path], read: list[str] | None, notes: Notes, **request: Any
) -> Iterator[Dataset]:
    """Open DATA. The keywords are the fields of a `Request`."""
    wanted = Request(read=read_settings(read), **request)
    with exiting_on_signals(), open_dataset(data, wanted, notes) as file:
        yield file


def read_settings(pairs: list[str] | None) -> ReadSettings:
    try:
        return ReadSettings.model_validate(_split(pairs, "--read"))
    except ValidationError as error:
        fault = error.errors()[0]
        keys = f"the keys are {', '.join(ReadSettings.model_fields)}"
        advice = keys if fault["type"] == "extra_forbidden" else fault["msg"]
        raise UserError(f"--read {fault['loc'][0]}: {advice}") from None


def model_arguments(pairs: list[str] | None) -> dict[str, Any]:
    """The `--set` pairs."""
    return {key: _json_or_word(text) for key, text in _split(pairs, "--set").items()}


def column_kinds(pairs: list[str] | None) -> dict[str, Any]:
    """The `--kind` pairs, as fields of a `Request`."""
    kinds = {}
    for pair in pairs or []:
        column, _, kind = pair.rpartition("=")
        if kind not in KINDS:
            raise UserError(f"--kind: {kind!r} is not one of {', '.join(KINDS)}")
        kinds[column] = kind
    return {"other_kind": kinds.pop("", None), "kinds": kinds}


def loss_table(entries: list[str] | None) -> dict[str, dict[str, Any]]:
    """The `--loss` entries, as `loss[true][decided]`. An entry may be that whole table, in JSON."""
    loss: dict[str, dict[str, Any]] = {}
    for entry in entries or []:
        table = _json_or_word(entry)
        if not isinstance(table, dict):
            pair, _, cost = entry.rpartition("=")
            true, _, decided = pair.partition(":")
            table = {true: {decided: _json_or_word(cost)}} if true and decided and cost else None
        if not table or not all(isinstance(row, dict) for row in table.values()):
            raise UserError(f"--loss takes TRUE:DECIDED=COST, as in fraud:ok=50, not {entry!r}")
        for true, row in table.items():
            loss.setdefault(true, {}).update(row)
    return loss


def label_delay(text: str, time_column: str | None) -> Delay:
    """`--delay`, which counts time if there is a `--time` column, and else rows."""
    delay = Delay.parse(text)
    if delay.seconds is not None and time_column is None:
        raise UserError(f"--delay {text} needs --time COLUMN, which says when each row happened")
    if delay.rows and time_column is not None:
        raise UserError(f"with --time, --delay needs a unit, as in {text}s, {text}h or {text}d")
    return delay


def _json_or_word(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _split(pairs: list[str] | None, option: str) -> dict[str, str]:
    for pair in pairs or []:
        if "=" not in pair:
            raise UserError(f"{option} takes KEY=VALUE, not {pair!r}")
    return dict(pair.split("=", 1) for pair in pairs or [])
