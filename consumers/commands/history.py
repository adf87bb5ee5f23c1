"""`streambayes checkpoint` and `streambayes history`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from consumers.commands.connection import JsonOption, connected
from consumers.commands.run import ConfigOption

if TYPE_CHECKING:
    from consumers.worker.state.records import Checkpoint

HEADINGS = ("version", "time", "labels", "scored", "accuracy", "log loss", "reason")


def checkpoint(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Keep the served model as it is now, as a new version."""
    from consumers.worker.history.operations import take_checkpoint

    with connected(config) as (settings, client):
        taken = take_checkpoint(settings, client)
    if as_json:
        print(json.dumps({"version": taken.version}))
    else:
        print(f"Took version {taken.version}: {taken.labels:,.0f} labelled rows.")


def history(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List the versions of the model, each with its scores since the one before."""
    from consumers.worker.history.operations import checkpoints

    with connected(config) as (settings, client):
        entries = _entries(checkpoints(settings, client))
    if as_json:
        print(json.dumps(entries, indent=2))
    elif entries:
        _print_table([HEADINGS, *map(_cells, entries)])
        print(f"\nVersion {entries[-1]['version']} is {entries[-1]['model']}.")
    else:
        print("The group has no checkpoint yet.")


def _entries(checkpoints: Sequence[Checkpoint]) -> list[dict[str, Any]]:
    from consumers.worker.history.catalogue import format_time
    from consumers.worker.state.records import Scores

    entries = []
    before = Scores()
    for each in checkpoints:
        scored = each.scores.answered - before.answered
        has_scores = scored > 0
        entries.append(
            {
                "version": each.version,
                "time": format_time(each.time),
                "reason": each.reason,
                "installed": each.installs is not None,
                "model": each.model,
                "labels": round(each.labels),
                "bytes": each.size,
                "scored": round(scored),
                "accuracy": (each.scores.correct - before.correct) / scored if has_scores else None,
                "log_loss": (each.scores.log_loss - before.log_loss) / scored
                if has_scores
                else None,
            }
        )
        before = each.scores
    return entries


def _cells(entry: dict[str, Any]) -> Sequence[str]:
    has_scores = entry["accuracy"] is not None
    return [
        str(entry["version"]),
        entry["time"],
        f"{entry['labels']:,}",
        f"{entry['scored']:,}",
        f"{entry['accuracy']:.1%}" if has_scores else "-",
        f"{entry['log_loss']:.3f}" if has_scores else "-",
        entry["reason"],
    ]


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *figures, reason in rows:
        print(*map(str.rjust, figures, widths), reason, sep="  ")
