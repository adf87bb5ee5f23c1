"""Builds models from command-line arguments, and runs batches through them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import streambayes as sb
from consumers.errors import UserError
from consumers.files.attributes import Attributes
from consumers.files.dataset import Dataset
from consumers.files.names import ColumnNames
from consumers.files.notes import listing
from streambayes.losses import Losses


def build_models(
    names: Iterable[str], arguments: Mapping[str, Any], attributes: Attributes
) -> dict[str, sb.BayesClassifier]:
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
    shared = {"kinds": dict(attributes.kinds) or None}
    try:
        return {
            name: sb.build_model(name, {k: v for k, v in arguments.items() if k in keys} | shared)
            for name, keys in accepted.items()
        }
    except ValueError as error:
        raise UserError(f"--set: {error}") from None


def checked_loss(loss: dict[str, dict[str, Any]], data: Dataset) -> dict[str, dict[str, Any]]:
    """The loss, if it names the file's own classes and numeric attributes, in their spelling."""
    classes = list(data.labels.counts if data.labels else ())
    try:
        strangers = Losses(loss).strangers(classes)
    except ValueError as error:
        raise UserError(f"--loss: {error}") from None
    if strangers:
        raise UserError(
            f"--loss: {strangers[0]!r} is not one of the classes, {listing(classes)}. "
            "A decision that is no class needs a cost for each of them"
        )
    readings = data.attributes.readings
    numeric = [name for name in readings if readings[name].kind in ("numeric", "count")]

    def spelt(cost: Any) -> Any:
        found = ColumnNames(numeric).find(cost) if isinstance(cost, str) else cost
        if found is None:
            raise UserError(
                f"--loss: {cost!r} is not a numeric attribute, as {listing(numeric)} are"
            )
        return found

    return {true: {d: spelt(cost) for d, cost in row.items()} for true, row in loss.items()}


def load_model(path: Path) -> sb.BayesClassifier:
    try:
        return sb.load(path)
    except sb.ModelFileError as error:
        raise UserError(str(error)) from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from None


def process(
    model: sb.BayesClassifier, frame: Any, labels: Any, predict: Any, numbers: range | np.ndarray
) -> sb.Answers:
    """`model.process`, with a refused row named by its place in the file. `numbers` are from 0."""
    try:
        return model.process(frame, labels, predict=predict)
    except sb.BadRows as error:
        index = min(error.reasons)
        raise UserError(f"data row {numbers[index] + 1}: {error.reasons[index]}") from None
