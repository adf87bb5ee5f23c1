"""`streambayes evaluate`."""

import json
import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from consumers.commands import file_options as options

_UNREPORTED = ("data", "report", "as_json")
_AT_ONCE = (
    "These figures assume that each label is known at once. If yours come later, "
    "pass --delay ROWS, or --time COLUMN --delay 7d."
)


def evaluate(
    context: typer.Context,
    data: options.Data,
    label: options.LabelColumn = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="naive, weighted, gaussian or adaptive. Repeatable. Default: all."
        ),
    ] = None,
    delay: Annotated[
        str,
        typer.Option(
            metavar="LATE", help="Learn each label this late: 500 rows, or with --time, 7d or 12h."
        ),
    ] = "0",
    time_column: options.TimeColumn = None,
    default_label: options.DefaultLabel = None,
    per: options.Per = None,
    loss: options.Loss = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="HTML", help="Also write a page with charts.")
    ] = None,
    id_column: options.IdColumn = None,
    kinds: options.Kinds = None,
    arguments: options.Arguments = None,
    read: options.Read = None,
) -> None:
    """Score the models on a file: predict each row, then learn it."""
    import streambayes as sb
    from consumers.commands import file_arguments as parse
    from consumers.files import evaluation
    from consumers.files.delay import check_order
    from consumers.files.models import build_models, checked_loss
    from consumers.files.notes import Notes
    from consumers.files.output import replacing
    from consumers.files.parts import display_name
    from consumers.files.terminal import print_result, tracked

    notes = Notes()
    late = parse.label_delay(delay, time_column)
    model_arguments = parse.model_arguments(arguments)
    loss_table = parse.loss_table(loss)
    request = parse.column_kinds(kinds) | {
        "label": label,
        "default_label": default_label,
        "id": id_column,
        "time": time_column,
        "key": per,
    }
    with (
        replacing(report, *data) if report else nullcontext() as page,
        parse.opened(data, read, notes, **request) as file,
    ):
        if file.times:
            check_order(file.times, late, notes)
        loss_table = checked_loss(loss_table, file.classes, file.attributes)
        models = build_models(model or sb.MODELS, model_arguments, file.attributes)
        marks = evaluation.report_marks(file.rows) if page else range(0)
        batches = tracked(file, "Evaluating")
        runs = evaluation.evaluate(file, batches, models, late, loss_table, marks)
        result = evaluation.summary(runs, file, late)
        if late.is_zero:
            notes.add(_AT_ONCE)
        elif not any(run.scorer.tally.answered for run in runs.values()):
            notes.add(
                "No label arrived before the file ended, so nothing is scored. Lower --delay."
            )
        if page:
            from consumers.files.report import render

            evaluation.trace_weights(runs.values(), file, late, marks)
            lines = [*_setup(context, file.labels.name if file.labels else ""), *notes]
            title = display_name([Path(path.name or path) for path in data])
            page.write_text(render(title, result, runs, lines), "utf-8", "replace")
    if as_json:
        print(json.dumps(result))
    else:
        print_result(result)


def _setup(context: typer.Context, label: str) -> list[str]:
    """What the command line shows in a terminal, for the reader of a report."""
    words = []
    for parameter in context.command.params:
        value = context.params[parameter.name or ""]
        if value and value != parameter.default and parameter.name not in _UNREPORTED:
            for each in value if isinstance(value, list | tuple) else [value]:
                words += [parameter.opts[0], each]
    return [f"The label column is {label!r}.", f"Options: {shlex.join(words) or 'none'}."]
