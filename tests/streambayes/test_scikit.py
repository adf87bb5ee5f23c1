import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import streambayes as sb
from tests.streambayes.streams import blobs


@pytest.fixture
def payments():
    rng = np.random.default_rng(0)
    y = np.where(rng.random(300) < 0.4, "ok", "fraud")
    X = pd.DataFrame(
        {
            "amount": rng.normal(3 * (y == "ok")),
            "country": np.where((y == "ok") ^ (rng.random(300) < 0.1), "DE", "XX"),
        }
    )
    return X.mask(rng.random(X.shape) < 0.1), y


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass(make):
    check_estimator(sb.SklearnClassifier(make()))


def test_the_columns_of_probabilities_are_scikit_learns():
    X, y = blobs(200)
    ours = sb.SklearnClassifier(sb.NaiveBayes(smoothing=0)).fit(X, 5 - y)
    theirs = GaussianNB(var_smoothing=0).fit(X, 5 - y)
    assert ours.classes_.tolist() == theirs.classes_.tolist()
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))


def test_a_frame_with_strings_and_gaps_in_a_pipeline(payments):
    scaled = make_column_transformer((StandardScaler(), ["amount"]), remainder="passthrough")
    for estimator in (sb.SklearnClassifier(), make_pipeline(scaled, sb.SklearnClassifier())):
        assert cross_val_score(estimator, *payments, cv=3, scoring="roc_auc").min() > 0.93


def test_a_search_over_the_models_arguments(payments):
    estimator = sb.SklearnClassifier(sb.NaiveBayes())
    grid = {"model__half_life": [1, None], "model__kinds": [None, "ignore"]}
    search = GridSearchCV(estimator, grid, cv=3, scoring="neg_log_loss").fit(*payments)
    assert search.best_params_ == {"model__half_life": None, "model__kinds": None}
    assert not estimator.model.classes
    with pytest.raises(ValueError, match="no argument 'halflife'"):
        estimator.set_params(model__halflife=5)


def test_behind_a_vectoriser():
    texts, y = ["win a prize", "lunch at noon", "prize lunch prize"], [1, 0, 1]
    ours = make_pipeline(CountVectorizer(), sb.SklearnClassifier(sb.NaiveBayes(kinds="count")))
    theirs = make_pipeline(CountVectorizer(), MultinomialNB())
    assert ours.fit(texts, y).predict_proba(texts) == pytest.approx(
        theirs.fit(texts, y).predict_proba(texts)
    )


def test_partial_fits_add_up_and_fit_starts_again(payments):
    X, y = payments
    whole = sb.SklearnClassifier(sb.NaiveBayes()).fit(X, y).fit(X, y)
    parts = clone(whole).partial_fit(X[y == "ok"], y[y == "ok"], classes=["fraud", "ok"])
    assert parts.predict_proba(X[:1]).tolist() == [[0, 1]]
    parts = pickle.loads(pickle.dumps(parts)).partial_fit(X[y != "ok"], y[y != "ok"])
    assert parts.predict_proba(X) == pytest.approx(whole.predict_proba(X))


def test_scikit_learn_is_optional():
    program = "import sys; sys.modules['sklearn'] = None; from streambayes import *; NaiveBayes()\n"
    program += "import streambayes; streambayes.SklearnClassifier"
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert error.endswith("SklearnClassifier needs scikit-learn: pip install scikit-learn\n")
