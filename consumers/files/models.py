"""Builds models from command-line arguments, and runs batches through them."""

import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import streambayes as sb
from consumers.errors import UserError


def build_models(
    names: Iterable[str], arguments: Mapping[str, Any], kinds: Mapping[str, str]
) -> dict[str, sb.BayesClassifier]:
    """One model for each name. Each takes those of the arguments that it has."""
    accepted = {}
    for name in names:
        if name not in sb.MODELS:
            raise UserError(f"--model: {name!r} is not one of {', '.join(sb.MODELS)}")
        accepted[name] = inspect.signature(sb.MODELS[name]).parameters.keys() - {"kinds"}
    known = set().union(*accepted.values())
    if unknown := sorted(arguments.keys() - known):
        raise UserError(
            f"--set: {unknown[0]!r} is no argument of {' or '.join(accepted)}. "
            f"The arguments are {', '.join(sorted(known))}"
        )
    shared = {"kinds": dict(kinds) or None}
    try:
        return {
            name: sb.MODELS[name](**{k: v for k, v in arguments.items() if k in keys} | shared)
            for name, keys in accepted.items()
        }
    except (TypeError, ValueError) as error:
        raise UserError(f"--set: {error}") from None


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
