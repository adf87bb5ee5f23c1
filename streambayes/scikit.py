"""The classifiers as scikit-learn estimators. Only this module needs scikit-learn."""

from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from streambayes.answers import is_dicts
from streambayes.classifiers.adaptive import AdaptiveBayes
from streambayes.classifiers.base import BayesClassifier
from streambayes.engine.fields import Vector

_MODEL = "model__"


class SklearnClassifier(ClassifierMixin, BaseEstimator):
    """One of this library's classifiers, for `Pipeline`, `cross_val_score` and `GridSearchCV`.

    `X` may be a frame with strings, lists and gaps, an array, a sparse matrix or a list of dicts.

    Parameters
    ----------
    model
        A `NaiveBayes`, `WeightedNaiveBayes`, `GaussianBayes` or, by default, `AdaptiveBayes`. Only
        its arguments are used, and a search names them as in `model__half_life`.

    Attributes
    ----------
    model_
        The classifier that has learned, to save, serve or explain.
    classes_
        The labels, sorted.

    Examples
    --------
    >>> from streambayes import NaiveBayes
    >>> estimator = SklearnClassifier(NaiveBayes()).fit([[1, "DE"], [9, "XX"]], ["ok", "fraud"])
    >>> estimator.predict([[None, "XX"]]).tolist()
    ['fraud']
    """

    def __init__(self, model: Any = None) -> None:
        self.model = model

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the rows in their order, from a fresh start.

        Only `partial_fit` takes weights: scikit-learn expects weighted rows in `fit` to give the
        same model in any order, and here their order can matter.
        """
        return self._learn(X, y, None, None, afresh=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn further rows. `classes` is optional, since a new label may come at any time."""
        return self._learn(X, y, classes, sample_weight, afresh=not hasattr(self, "model_"))

    def predict_proba(self, X: Any) -> Vector:
        """A column for each of `classes_`."""
        check_is_fitted(self)
        answers = self.model_.process(self._checked_rows(X, reset=False))
        columns = {label: column for column, label in enumerate(self.classes_.tolist())}
        probabilities = np.zeros((len(answers.probabilities), len(columns)))
        probabilities[:, [columns[label] for label in answers.classes]] = answers.probabilities
        return probabilities

    def predict(self, X: Any) -> Vector:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The model's arguments too, which scikit-learn cannot find in a river estimator."""
        has_arguments = deep and isinstance(self.model, BayesClassifier)
        arguments = self.model._get_params() if has_arguments else {}
        return {"model": self.model} | {_MODEL + name: value for name, value in arguments.items()}

    def set_params(self, **params: Any) -> Self:
        inner = [key for key in params if key.startswith(_MODEL)]
        arguments = {key.removeprefix(_MODEL): params.pop(key) for key in inner}
        super().set_params(**params)
        if arguments:
            self.model = self._untaught(arguments)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.string = True
        tags.input_tags.dict = True
        return tags

    def _untaught(self, changes: dict[str, Any]) -> BayesClassifier:
        model = AdaptiveBayes() if self.model is None else self.model
        if not isinstance(model, BayesClassifier):
            raise ValueError(f"model must be a streambayes classifier, not {model!r}")
        arguments = model._get_params()
        if unknown := changes.keys() - arguments.keys():
            raise ValueError(f"{model} has no argument {min(unknown)!r}, only {list(arguments)}")
        return type(model)(**arguments | changes)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, afresh: bool) -> Self:
        if y is None:
            raise ValueError("SklearnClassifier requires y to be passed, but the target y is None")
        rows = self._checked_rows(X, reset=afresh)
        labels = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None)
        check_classification_targets(labels)
        check_consistent_length(rows, labels)
        weights = 1.0 if sample_weight is None else np.asarray(sample_weight, float)
        if afresh and not np.any(weights):
            raise ValueError("every sample weight is zero, so there is nothing to learn")
        earlier = [] if afresh else [self.classes_]
        all_classes = unique_labels(labels, *earlier, *([] if classes is None else [classes]))
        model = self._untaught({}) if afresh else self.model_
        model.learn_many(rows, labels, weights)
        self.model_: BayesClassifier = model
        self.classes_: Vector = all_classes
        return self

    def _checked_rows(self, X: Any, reset: bool) -> Any:
        """`X` with its types intact, once its shape and names are as scikit-learn demands."""
        if is_dicts(X) and X and isinstance(X[0], dict):
            return X
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            validate_data(self, X, reset=reset, skip_check_array=True)
            return X
        return validate_data(
            self,
            np.array(X, object) if isinstance(X, list) else X,
            reset=reset,
            accept_sparse="csr",
            dtype=None,
            ensure_all_finite=False,
        )
