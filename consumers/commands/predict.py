"""`streambayes predict`."""

from pathlib import Path
from typing import Annotated

import typer

from consumers.commands import file_options as options
from consumers.errors import UserError


def predict(
    data: options.Data,
    model_file: Annotated[
        Path, typer.Option(metavar="MODEL", help="A file from `train` or `export`.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Write JSON Lines, as the service does, not CSV.")
    ] = False,
    id_column: options.IdColumn = None,
    read: options.Read = None,
) -> None:
    """Predict each row of a file with a saved model, which learns nothing from it."""
    from consumers.commands import file_arguments as parse
    from consumers.files import predictions
    from consumers.files.dataset import rows_for_classes
    from consumers.files.models import load_model
    from consumers.files.notes import Notes, listing
    from consumers.files.output import byte_sink
    from consumers.files.terminal import tracked

    notes = Notes()
    model = load_model(model_file)
    if not model.classes:
        raise UserError(f"the model in {model_file} has not learned any rows")
    kinds = {str(name): kind for name, kind in model.attributes.items() if kind != "ignore"}
    request = {"labels": "unused", "model_kinds": kinds, "other_kind": "ignore"}
    with (
        byte_sink(out, *data, model_file) as sink,
        parse.opened(data, read, notes, id=id_column, **request) as file,
    ):
        if absent := sorted(kinds.keys() - file.attributes.columns.keys()):
            names = listing(absent)
            notes.add(
                f"Attributes of the model that the file lacks, and count as missing: {names}."
            )
        model.warm_up()
        size = rows_for_classes(len(model.classes))
        batches = file.batches(size) if sink.isatty() else tracked(file, "Predicting", size)
        answered = predictions.answer(model, batches, numbered=file.id_name is None)
        if as_json:
            predictions.write_json(answered, sink)
        else:
            predictions.write_csv(answered, file.id_name or "row", list(model.classes), sink)
