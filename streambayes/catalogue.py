"""Makes models: new ones from a kind and arguments, and saved ones from their files."""

import os
from collections.abc import Mapping
from typing import Any

from streambayes import model_file
from streambayes.classifiers.adaptive import AdaptiveBayes
from streambayes.classifiers.arguments import argument_names, check_names
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.gaussian import GaussianBayes
from streambayes.classifiers.naive import NaiveBayes
from streambayes.classifiers.weighted import WeightedNaiveBayes
from streambayes.errors import ModelFileError
from streambayes.migrations import migrate

MODELS: dict[str, type[BayesClassifier]] = {
    model.kind: model for model in (NaiveBayes, WeightedNaiveBayes, GaussianBayes, AdaptiveBayes)
}
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def arguments_of(kind: str) -> list[str]:
    """The names of the arguments that a kind of model takes. Raises `ValueError` for no kind."""
    if kind not in MODELS:
        raise ValueError(f"{kind!r} is not one of {', '.join(MODELS)}")
    return list(argument_names(MODELS[kind]))


def build_model(kind: str, arguments: Mapping[str, Any] | None = None) -> BayesClassifier:
    """A new model. Raises `ValueError`, with advice, for a wrong kind, name or value.

    >>> build_model("naive", {"halflife": 500})
    Traceback (most recent call last):
    ValueError: unknown argument halflife: did you mean half_life?
    """
    check_names(arguments or {}, arguments_of(kind))
    return MODELS[kind](**(arguments or {}))


def from_bytes(data: bytes) -> Any:
    """The model that `to_bytes` gave. Raises `ModelFileError` for anything else."""
    try:
        version, contents = model_file.decode(data)
        contents = migrate(contents, version)
        kind = contents.description["kind"]
        if kind not in model_file.KINDS:
            raise ModelFileError(
                f"the model's kind {kind!r} is unknown; first import the module that defines it"
            )
        model = object.__new__(model_file.KINDS[kind])
        model.__setstate__(contents)
    except ModelFileError:
        raise
    except _MALFORMED as error:
        raise ModelFileError(f"the model file is not valid: {error!r}") from error
    return model


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Raises `ModelFileError` for any other file."""
    with open(path, "rb") as file:
        try:
            model_file.check_magic(file.peek(len(model_file.MAGIC)))
            return from_bytes(file.read())
        except ModelFileError as error:
            raise ModelFileError(f"{os.fspath(path)}: {error}") from None
