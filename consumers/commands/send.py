"""`streambayes send`."""

import math
from contextlib import closing
from typing import Annotated

import typer

from consumers.commands import file_options as options
from consumers.commands.run import ConfigOption
from consumers.errors import UserError

_BURSTS_A_SECOND = 100


def send(
    data: options.Data,
    config: ConfigOption = None,
    rate: Annotated[
        float | None, typer.Option(metavar="N", help="Events a second. Default: no limit.")
    ] = None,
    delay: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Send each label to topics.labels, N rows late."),
    ] = None,
    label: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    kinds: options.Kinds = None,
    read: options.Read = None,
) -> None:
    """Replay a file into the events topic."""
    from consumers.files.replay import check_topics, replay
    from consumers.files.terminal import note, tracked
    from consumers.kafka import connect
    from consumers.settings import load_settings

    settings = load_settings(config)
    topics = settings.topics
    if rate is not None and not 0 < rate < math.inf:
        raise UserError("--rate must be above 0")
    if delay is not None and topics.labels is None:
        raise UserError("--delay needs a topic for the labels: set topics.labels")
    configured = settings.model.build()._get_params()["kinds"]
    known = configured if isinstance(configured, dict) else {}
    request = options.column_kinds(kinds) | {
        "labels": "optional",
        "messages": settings.messages,
        "model_kinds": known,
    }
    if isinstance(configured, str):
        request["other_kind"] = request["other_kind"] or configured
    with (
        options.opened(data, read, label=label, id=id_column, **request) as file,
        closing(connect(settings.kafka)) as client,
    ):
        if not file.labelled:
            note("No labels found, so the model will learn nothing; --label names their column.")
        unset = [name for name, kind in file.kinds.items() if kind != known.get(name, configured)]
        for name in sorted(unset)[:10]:
            note(f"For the worker to read {name!r} as {file.kinds[name]}, set it in model.kinds.")
        check_topics(client, topics, late=delay is not None)
        burst = math.ceil(rate / _BURSTS_A_SECOND) if rate else 1_000
        with closing(client.producer()) as producer:
            replay(tracked(file, "Sending", burst), producer, settings, delay, rate)
    where = "inline" if delay is None else f"to '{topics.labels}'"
    print(f"Sent {file.rows:,} events to '{topics.events}', and {file.labelled:,} labels {where}.")
