"""Online Bayes classifiers with river's API, on compiled kernels."""

from typing import Any

from streambayes.answers import Answers
from streambayes.atomic import atomic_write
from streambayes.catalogue import MODELS, arguments_of, build_model, from_bytes, load
from streambayes.classifiers.adaptive import AdaptiveBayes
from streambayes.classifiers.base import BayesClassifier
from streambayes.classifiers.gaussian import GaussianBayes
from streambayes.classifiers.naive import NaiveBayes
from streambayes.classifiers.weighted import WeightedNaiveBayes
from streambayes.decisions import Decisions, MinimumRisk
from streambayes.errors import BadRows, ModelFileError
from streambayes.explanations import PRIOR
from streambayes.inputs.reading import Reading
from streambayes.keyed.batch import KeyedAnswers
from streambayes.keyed.per_key import PerKey

__all__ = [
    "MODELS",
    "PRIOR",
    "AdaptiveBayes",
    "Answers",
    "BadRows",
    "BayesClassifier",
    "Decisions",
    "GaussianBayes",
    "KeyedAnswers",
    "MinimumRisk",
    "ModelFileError",
    "NaiveBayes",
    "PerKey",
    "Reading",
    "WeightedNaiveBayes",
    "arguments_of",
    "atomic_write",
    "build_model",
    "from_bytes",
    "load",
]


def __getattr__(name: str) -> Any:
    """`SklearnClassifier` is imported on first use, so that scikit-learn stays optional."""
    if name != "SklearnClassifier":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from streambayes.scikit import SklearnClassifier
    except ModuleNotFoundError as error:
        message = "SklearnClassifier needs scikit-learn: pip install scikit-learn"
        raise ModuleNotFoundError(message, name=error.name) from error
    return SklearnClassifier
