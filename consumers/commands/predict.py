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
    loss: options.Loss = None,
    id_column: options.IdColumn = None,
    read: options.Read = None,
) -> None:
    """Predict each row of a file with a saved model, which learns nothing from it."""
    import streambayes as sb
    from consumers.commands import file_arguments as parse
    from consumers.files import predictions
    from consumers.files.dataset import rows_for_classes
    from consumers.files.models import checked_loss, classes_of, load_model, request_for
    from consumers.files.notes import Notes, listing
    from consumers.files.output import byte_sink
    from consumers.files.terminal import tracked

    notes = Notes()
    loss_table = parse.loss_table(loss)
    model = load_model(model_file)
    classes = classes_of(model)
    if not classes:
        raise UserError(f"the model in {model_file} has not learned any rows")
    request = request_for(model)
    with (
        byte_sink(out, *data, model_file) as sink,
        parse.opened(data, read, notes, id=id_column, **request) as file,
    ):
        if absent := file.attributes.lacking():
            names = listing(absent)
            notes.add(
                f"Attributes of the model that the file lacks, and count as missing: {names}."
            )
        loss_table = checked_loss(loss_table, classes, file.attributes)
        rule = sb.MinimumRisk(model, loss_table) if loss_table else None
        model.warm_up()
        size = rows_for_classes(len(classes))
        batches = file.batches(size) if sink.isatty() else tracked(file, "Predicting", size)
        answered = predictions.answer(model, rule, batches, file.id_name is None, notes)
        if as_json:
            predictions.write_json(answered, sink)
        else:
            predictions.write_csv(answered, file.id_name or "row", classes, rule is not None, sink)
