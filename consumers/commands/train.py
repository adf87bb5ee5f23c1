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
    id_column: options.IdColumn = None,
    kinds: options.Kinds = None,
    arguments: options.Arguments = None,
    read: options.Read = None,
) -> None:
    """Learn a file in one pass, and save the model."""
    from consumers.files.models import build_models, process
    from consumers.files.output import replacing
    from consumers.files.terminal import tracked

    with (
        replacing(out, data) as draft,
        options.opened(
            data, read, label=label, id=id_column, **options.column_kinds(kinds)
        ) as file,
    ):
        learner = build_models([model], options.model_arguments(arguments), file.kinds)[model]
        learner.warm_up()
        row = 0
        for _, features, labels in tracked(file, "Training"):
            process(learner, features, labels.to_pylist(), False, range(row, file.rows))
            row += len(labels)
        learner.save(draft)
    print(
        f"Learned {file.labelled:,} rows, {len(file.names):,} attributes and "
        f"{len(learner.classes):,} classes. Saved the {model} model to {out}."
    )
