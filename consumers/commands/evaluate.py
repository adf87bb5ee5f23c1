"""`streambayes evaluate`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from consumers.commands import file_options as options

_REPORT_POINTS = 100
_FEWEST_ROWS_A_POINT = 20


def evaluate(
    data: options.Data,
    label: options.LabelColumn = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND", help="naive, weighted, gaussian or adaptive. Repeatable. Default: all."
        ),
    ] = None,
    delay: Annotated[
        int, typer.Option(min=0, metavar="N", help="Learn each label N rows late.")
    ] = 0,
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
    from consumers.files import evaluation
    from consumers.files.models import build_models
    from consumers.files.output import replacing
    from consumers.files.terminal import tracked

    with (
        replacing(report, data) if report else nullcontext() as page,
        options.opened(
            data, read, label=label, id=id_column, **options.column_kinds(kinds)
        ) as file,
    ):
        late = min(delay, file.rows)
        models = build_models(model or sb.MODELS, options.model_arguments(arguments), file.kinds)
        step = max(file.rows // _REPORT_POINTS, _FEWEST_ROWS_A_POINT) if page else None
        runs = evaluation.evaluate(tracked(file, "Evaluating", step), models, late, step)
        result = evaluation.summary(runs, file.rows, file.labelled, delay)
        if page:
            from consumers.files.report import render

            title = "standard input" if str(data) == "-" else data.name
            page.write_text(render(title, result, runs), "utf-8", "replace")
    if as_json:
        print(json.dumps(result))
    else:
        _print_table(result)


def _print_table(result: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from consumers.files.scoreboard import HEADINGS, caption, score_rows

    columns = (Column(heading, justify="right") for heading in HEADINGS[1:])
    table = Table(HEADINGS[0], *columns, box=box.SIMPLE_HEAD)
    for number, row in enumerate(score_rows(result)):
        table.add_row(*row, style=None if number < len(result["models"]) else "dim")
    Console().print(table)
    print(caption(result))
