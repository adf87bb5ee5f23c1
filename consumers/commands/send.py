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
        str | None,
        typer.Option(
            metavar="LATE",
            help="Send each label to topics.labels this late: 500 rows, or with --time, 7d or 12h.",
        ),
    ] = None,
    time_column: options.TimeColumn = None,
    default_label: options.DefaultLabel = None,
    label: options.LabelColumn = None,
    id_column: options.IdColumn = None,
    kinds: options.Kinds = None,
    read: options.Read = None,
) -> None:
    """Replay a file into the events topic."""
    from consumers.commands import file_arguments as parse
    from consumers.files.notes import Notes
    from consumers.files.replay import check_times, prepare_topics, replay
    from consumers.files.terminal import tracked
    from consumers.kafka import connect
    from consumers.settings import load_settings
    from streambayes.inputs.profile import is_id_name

    notes = Notes()
    late = None if delay is None else parse.label_delay(delay, time_column)
    settings = load_settings(config)
    topics = settings.topics
    if rate is not None and not 0 < rate < math.inf:
        raise UserError("--rate must be above 0")
    if delay is not None and topics.labels is None:
        raise UserError("--delay needs a topic for the labels: set topics.labels")
    configured = settings.model.build().arguments["kinds"]
    known = dict(configured) if isinstance(configured, dict) else {}
    if settings.model.per is not None:
        known[settings.model.per] = "categorical"
    request = parse.column_kinds(kinds) | {
        "label": label,
        "default_label": default_label,
        "id": id_column,
        "time": time_column,
        "key": settings.model.per,
        "labels": "optional",
        "messages": settings.messages,
        "model_kinds": known,
    }
    if isinstance(configured, str):
        request["other_kind"] = request["other_kind"] or configured
    with (
        parse.opened(data, read, notes, **request) as file,
        closing(connect(settings.kafka)) as client,
    ):
        labels = file.labels.counts if file.labels else {}
        default = file.labels.default if file.labels else None
        if not labels:
            notes.add(
                "No labels found, so the model will learn nothing; --label names their column."
            )
        if file.times:
            check_times(file.times, late, notes)
        for name, kind in list(file.attributes.kinds.items())[:10]:
            is_guessed = name not in file.attributes.declared
            is_recognised = is_guessed and (kind == "text" or is_id_name(name))
            if kind != known.get(name, configured) and not is_recognised:
                notes.add(f"For the worker to read {name!r} as {kind}, set it in model.kinds.")
        prepare_topics(client, settings, late is not None, file.times)
        burst = math.ceil(rate / _BURSTS_A_SECOND) if rate else 1_000
        with closing(client.producer()) as producer:
            replay(tracked(file, "Sending", burst), producer, settings, late, default, rate)
    where = "inline" if late is None else f"to '{topics.labels}'"
    sent = sum(count for label, count in labels.items() if label != default)
    print(f"Sent {file.rows:,} events to '{topics.events}', and {sent:,} labels {where}.")
