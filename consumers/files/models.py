"""Builds models from command-line arguments, and runs batches through them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import streambayes as sb
from consumers.errors import UserError
from consumers.files.attributes import Attributes
from consumers.files.names import ColumnNames
from consumers.files.notes import listing
from streambayes.inputs.profile import is_id_name
from streambayes.losses import Losses

Model = sb.BayesClassifier | sb.PerKey
Numbers = range | np.ndarray


def build_models(
    names: Iterable[str], arguments: Mapping[str, Any], attributes: Attributes
) -> dict[str, Model]:
    """One model for each name. Each takes those of the arguments that it has."""
    try:
        accepted = {name: set(sb.arguments_of(name)) - {"kinds"} for name in names}
    except ValueError as error:
        raise UserError(f"--model: {error}") from None
    known = set().union(*accepted.values())
    if unknown := sorted(arguments.keys() - known):
        raise UserError(
            f"--set: {unknown[0]!r} is no argument of {' or '.join(accepted)}. "
            f"The arguments are {', '.join(sorted(known))}"
        )
    # A worker's `model.kinds` must match its warm start's, and has no need to name an id.
    kinds = {name: kind for name, kind in attributes.kinds.items() if not is_id_name(name)}
    shared = {"kinds": kinds | attributes.declared or None}
    models = {}
    for name, keys in accepted.items():
        own = {key: value for key, value in arguments.items() if key in keys}
        try:
            models[name] = sb.build_model(name, own | shared)
        except ValueError as error:
            raise UserError(f"--set: {error}") from None
        models[name].read_as(attributes.readings)
    key = attributes.key
    return {name: model if key is None else sb.PerKey(model, key) for name, model in models.items()}


def checked_loss(
    loss: dict[str, dict[str, Any]], classes: list[Any], attributes: Attributes
) -> dict[str, dict[str, Any]]:
    """The loss, if it names these classes and the file's numeric attributes, in their spelling."""
    try:
        strangers = Losses(loss).strangers(classes)
    except ValueError as error:
        raise UserError(f"--loss: {error}") from None
    if strangers:
        raise UserError(
            f"--loss: {strangers[0]!r} is not one of the classes, {listing(classes)}. "
            "A decision that is no class needs a cost for each of them"
        )
    readings = attributes.readings
    numeric = [name for name in readings if readings[name].kind in ("numeric", "count")]

    def spelt(cost: Any) -> Any:
        found = ColumnNames(numeric).find(cost) if isinstance(cost, str) else cost
        if found is None:
            raise UserError(
                f"--loss: {cost!r} is not a numeric attribute, as {listing(numeric)} are"
            )
        return found

    return {true: {d: spelt(cost) for d, cost in row.items()} for true, row in loss.items()}


def load_model(path: Path) -> Model:
    try:
        return sb.load(path)
    except sb.ModelFileError as error:
        raise UserError(str(error)) from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from None


def request_for(model: Model) -> dict[str, Any]:
    """The fields of a `Request` that read the model's own attributes, and no others."""
    kinds = {
        str(name): kind
        for classifier in classifiers_of(model)
        for name, kind in classifier.attributes.items()
    }
    readings = {
        str(name): reading
        for classifier in classifiers_of(model)
        for name, reading in classifier.readings.items()
    }
    key = str(model.key) if isinstance(model, sb.PerKey) else None
    if key is not None:
        kinds[key] = "categorical"
    return {
        "labels": "unused",
        "model_kinds": kinds,
        "model_readings": readings,
        "other_kind": "ignore",
        "key": key,
    }


def classifiers_of(model: Model) -> list[sb.BayesClassifier]:
    """The model itself, or that of each key and the one for any other key."""
    return [model.model, *model.models.values()] if isinstance(model, sb.PerKey) else [model]


def classes_of(model: Model) -> list[Any]:
    return list(dict.fromkeys(label for each in classifiers_of(model) for label in each.classes))


def process(
    model: Model,
    frame: Any,
    labels: Any,
    predict: Any,
    numbers: Numbers,
    receipts: list[bytes | None] | None = None,
) -> sb.Answers:
    """`model.process`, with the answers for all keys together."""
    with _naming_rows(numbers):
        if isinstance(model, sb.PerKey):
            return model.process(frame, labels, predict, receipts=receipts).together()
        return model.process(frame, labels, predict, receipts=receipts)


def process_by_key(
    model: Model, frame: Any, numbers: Numbers
) -> list[tuple[np.ndarray, sb.Answers]]:
    """Predict, and give the positions of each key's rows with their answers."""
    with _naming_rows(numbers):
        if isinstance(model, sb.PerKey):
            return [(rows, answers) for _, rows, answers in model.process(frame)]
        return [(np.arange(len(frame)), model.process(frame))]


@contextmanager
def _naming_rows(numbers: Numbers) -> Iterator[None]:
    """Name a refused row by its place in the file. `numbers` are those places, from 0."""
    try:
        yield
    except sb.BadRows as error:
        index = min(error.reasons)
        raise UserError(f"data row {numbers[index] + 1}: {error.reasons[index]}") from None
