"""The classifiers as river, frame and text users call them."""

import datetime
from collections import defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import checks, datasets, ensemble, evaluate, feature_extraction, metrics, preprocessing
from scipy import sparse
from scipy.special import softmax

import streambayes as sb
from tests.streambayes.streams import (
    accuracy,
    assert_agree,
    mixed,
    prequential,
    taught,
    two_classes,
)

TEXTS = [
    ("Win a FREE prize now", "spam"),
    ("See you at lunch", "ham"),
    ("免费领取大奖", "spam"),
    ("我们明天一起吃饭", "ham"),
    ("मुफ़्त इनाम जीतें", "spam"),
    ("Встретимся завтра", "ham"),
] * 5


def test_rivers_checks_pass(make):
    assert not make()._unit_test_skips()
    checks.check_estimator(make())


def test_in_a_pipeline_and_an_ensemble_with_delayed_labels(make):
    model = preprocessing.StandardScaler() | ensemble.BaggingClassifier(make(), 3, seed=0)
    score = evaluate.progressive_val_score(datasets.Phishing(), model, metrics.Accuracy(), delay=20)
    assert score.get() > 0.83


def test_a_pipeline_takes_frames(make):
    X, y = zip(*two_classes(300), strict=True)
    model = preprocessing.StandardScaler() | make()
    model.learn_many(pd.DataFrame(X), pd.Series(y))
    assert (model.predict_many(pd.DataFrame(X)) == list(y)).mean() > 0.95


@pytest.mark.parametrize("form", ["multinomial", "bernoulli", "complement"])
def test_text_in_any_script(make, form):
    rows = [({"body": text, "hour": i % 5}, y) for i, (text, y) in enumerate(TEXTS)]
    model = taught(make(kinds={"body": "text"}, counts=form), rows)
    asked = {
        "free PRIZE!": "spam",
        "大奖": "spam",
        "明天吃饭": "ham",
        "इनाम": "spam",
        "Завтра": "ham",
    }
    assert {text: model.predict_one({"body": text}) for text in asked} == asked


def test_long_texts_are_learned_whole():
    rows = [
        ({name: " ".join(f"w{j}" for j in range(n)) for name in "pq"}, "ab"[n % 2])
        for n in (1, 2, 100, 131, 200, 333, 600, 2001, 5)
    ]
    batched = sb.NaiveBayes(kinds="text")
    batched.learn_many(*zip(*rows, strict=True))
    assert taught(sb.NaiveBayes(kinds="text"), rows).to_bytes() == batched.to_bytes()


def test_behind_rivers_bag_of_words(make):
    model = feature_extraction.BagOfWords(ngram_range=(1, 2)) | make(kinds="count")
    taught(model, TEXTS)
    assert [model.predict_one(text) for text in ("free prize", "at lunch")] == ["spam", "ham"]
    assert ("free", "prize") in sb.from_bytes(model[-1].to_bytes()).attributes


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_frames_are_answered_in_their_own_type(make, convert):
    rows = mixed(120)
    frame = pd.DataFrame([x for x, _ in rows]).astype({"colour": "category", "flag": "boolean"})
    X, model = convert(frame.assign(y=[y for _, y in rows])), make()
    features = convert(frame)
    result = model.predict_learn_many(features, X["y"])
    assert type(result) is type(features)
    expected = pd.DataFrame(prequential(make(), rows)).fillna(0)
    for label in expected:
        assert np.asarray(result[label]) == pytest.approx(expected[label].to_numpy(), abs=1e-9)
    chosen = model.predict_many(features)
    assert type(chosen) is type(X["y"])
    assert np.asarray(chosen).tolist() == [model.predict_one(x) for x, _ in rows]


def test_batches_behind_rivers_bag_of_words():
    texts, labels = map(pd.Series, zip(*TEXTS, strict=True))
    batched, single = (feature_extraction.BagOfWords() | sb.NaiveBayes(kinds="count") for _ in "ab")
    batched.learn_many(texts, labels)
    found = batched.predict_proba_many(pd.Series(["free lunch prize"])).iloc[0].to_dict()
    assert found == pytest.approx(taught(single, TEXTS).predict_proba_one("free lunch prize"))


@pytest.mark.parametrize(
    ("X", "mean"),
    [
        (pd.DataFrame({2: [1.0, 3], 1: [10.0, 20], 0: [7, 8]}), {2: 2, 1: 15}),
        (pd.DataFrame({"a": pd.arrays.SparseArray([0, 4]), "b": pd.cut([1, 9], 2)}), {"a": 2}),
        (pa.table({"t": [2**60, 2**60 + 1]}), {"t": 2.0**60}),
        (np.ma.masked_equal([[5, 1], [5, -9]], -9), {1: 1}),
        (sparse.csr_array([[5, 0], [5, 6]]), {1: 3}),
    ],
)
def test_less_usual_frames(X, mean):
    model = sb.NaiveBayes(kinds={0: "ignore"})
    model.learn_many(X, ["y", "y"])
    assert model.statistics()["y"]["mean"] == mean


def test_labels_of_mixed_types_in_a_typed_frame():
    X, model = pl.DataFrame({"x": [1, 9]}), sb.NaiveBayes()
    assert model.predict_learn_many(X, [1, "other"]).columns == ["1", "other"]
    assert model.predict_many(X).to_list() == ["1", "other"]


def test_a_long_row_is_explained():
    rows = [({f"w{j}": 1 + j % (2 + c) for j in range(400)}, c) for c in (0, 1)]
    model, x = taught(sb.NaiveBayes(kinds="count"), rows), rows[0][0]
    scores = [sum(parts.values()) for parts in model.explain_one(x).values()]
    assert softmax(scores) == pytest.approx(list(model.predict_proba_one(x).values()))


def test_the_pandas_index_and_label_types_are_kept():
    X, model = pd.DataFrame({"x": [0, 1, 9, 10]}, index=list("wxyz")), sb.NaiveBayes()
    assert model.predict_many(X).tolist() == [None] * 4
    model.learn_many(X, pd.Series([1, 1, 2, 2], index=X.index))
    assert model.predict_many(X).to_dict() == {"w": 1, "x": 1, "y": 2, "z": 2}
    probabilities = model.predict_proba_many(X)
    assert (list(probabilities.index), list(probabilities.columns)) == (list("wxyz"), [1, 2])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.zeros(3), [1, 2, 3], "2-D array"),
        (np.zeros((3, 1)), [1, 2], "3 rows"),
        (np.zeros((2, 1)), pd.DataFrame({"p": [1, 2], "q": [1, 2]}), "one column"),
        (np.zeros((2, 1)), pd.Series([1, None]), "row 1: the label"),
        (pd.DataFrame({"a": [1, b"2"]}), [1, 2], "row 1: attribute 'a' holds a bytes"),
        (pl.DataFrame({"a": [b"1", b"2"]}), [1, 2], "row 0: attribute 'a' holds a bytes"),
    ],
)
def test_a_bad_batch_changes_nothing(X, y, message):
    model = sb.NaiveBayes()
    with pytest.raises(ValueError, match=message):
        model.learn_many(X, y)
    assert model.to_bytes() == sb.NaiveBayes().to_bytes()


def test_ignored_attributes_dates_and_other_mappings():
    start, rows = datetime.datetime(2020, 1, 1), two_classes(60)
    dated = [
        (defaultdict(float, id=[i], v=x["v"], u=start + datetime.timedelta(days=x["u"])), y)
        for i, (x, y) in enumerate(rows)
    ]
    model = taught(sb.NaiveBayes(kinds={"id": "ignore"}), dated)
    assert model.attributes == {"u": "numeric", "v": "numeric"}
    assert accuracy(model, [({"u": x["u"]}, y) for x, y in dated]) > 0.9
    framed = sb.NaiveBayes(kinds={"id": "ignore"})
    framed.learn_many(pd.DataFrame([x for x, _ in dated]), [y for _, y in dated])
    assert_agree(framed, model, dated)


def test_contributions_sum_to_the_score(make):
    rows = [(x | {"body": f"{y} text", "n": i % 3}, y) for i, (x, y) in enumerate(mixed(300))]
    model = taught(make(kinds={"body": "text", "n": "count"}), rows)
    for x, _ in rows[-20:]:
        explanation = model.explain_one(x)
        scores = [sum(parts.values()) for parts in explanation.values()]
        assert dict(zip(explanation, softmax(scores), strict=True)) == pytest.approx(
            model.predict_proba_one(x)
        )
        assert set(explanation["class 0"]) == {sb.PRIOR, *x} - ({"n"} if x["n"] == 0 else set())


def test_the_telling_attribute_gets_the_credit_and_the_weight(make):
    rng = np.random.default_rng(0)
    rows = [({"telling": x["u"], "noise": rng.normal()}, y) for x, y in two_classes(1500)]
    model = taught(make(), rows)
    assert model.debug_one({"noise": 0.3, "telling": 4.0}).splitlines()[1].startswith("telling")
    assert model.weights["telling"] >= model.weights["noise"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sb.NaiveBayes(half_life=0), "half_life must be None or from 1"),
        (lambda: sb.NaiveBayes(kinds={"a": "words"}), "'words' is not a kind"),
        (lambda: sb.WeightedNaiveBayes(window=2.5), "whole number"),
        (lambda: sb.WeightedNaiveBayes(weighting="best"), "'accuracy', 'likelihood'"),
        (lambda: sb.GaussianBayes(shrinkage=2), 'shrinkage must be "auto" or from 0 to 1'),
        (lambda: sb.NaiveBayes().merge(sb.GaussianBayes()), "cannot merge a GaussianBayes"),
        (lambda: sb.NaiveBayes().merge(sb.NaiveBayes(half_life=5)), "half_life=None and 5"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
