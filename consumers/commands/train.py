"""`streambayes train`."""

from pathlib import Path
from typing import Annotated

import typer

from consumers.commands import file_options as options


def train(
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    label: options.LabelColumn = None,
    model: Annotated[
        str, typer.Option(metavar="KIND", help="naive, weighted, gaussian or adaptive.")
    ] = "adaptive",
    default_label: options.DefaultLabel = None,
    per: options.Per = None,
    id_column: options.IdColumn = None,
    kinds: options.Kinds = None,
    arguments: options.Arguments = None,
    read: options.Read = None,
) -> None:
    """Learn a file in one pass, and save the model."""
    from consumers.commands import file_arguments as parse
    from consumers.files.models import build_models, classes_of, process
    from consumers.files.notes import Notes
    from consumers.files.output import replacing
    from consumers.files.terminal import tracked

    model_arguments = parse.model_arguments(arguments)
    request = parse.column_kinds(kinds) | {
        "label": label,
        "default_label": default_label,
        "id": id_column,
        "key": per,
    }
    with replacing(out, *data) as draft, parse.opened(data, read, Notes(), **request) as file:
        learner = build_models([model], model_arguments, file.attributes)[model]
        learner.warm_up()
        row = 0
        for batch in tracked(file, "Training"):
            process(learner, batch.features, batch.labels, False, range(row, file.rows))
            row += batch.rows
        learner.save(draft)
    saved = f"the {model} model" if per is None else f"one {model} model for each {per!r}"
    print(
        f"Learned {file.labelled:,} rows, {len(file.attributes.columns):,} attributes and "
        f"{len(classes_of(learner)):,} classes. Saved {saved} to {out}."
    )
