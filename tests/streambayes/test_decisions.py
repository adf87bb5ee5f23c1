import pandas as pd
import pytest
from river import checks, linear_model, tree

import streambayes as sb
from tests.streambayes.streams import mixed, taught, two_classes

REVIEW = {"a": {"review": 0.1}, "b": {"review": 0.1, "a": 5}}


def test_rivers_checks_pass():
    checks.check_estimator(sb.MinimumRisk(sb.NaiveBayes(), loss={True: {False: 5}}))


@pytest.mark.parametrize("model", [sb.NaiveBayes(), tree.HoeffdingTreeClassifier()])
def test_zero_one_loss_agrees_with_the_plain_model(model):
    wrapped = sb.MinimumRisk(model)
    for x, y in two_classes(300):
        assert wrapped.predict_one(x) == model.predict_one(x)
        wrapped.learn_one(x, y)


def test_risks_are_expected_losses_and_doubt_is_rejected():
    model = taught(sb.MinimumRisk(sb.NaiveBayes(), REVIEW), two_classes(500))
    p = model.predict_proba_one({"u": 2.0})
    assert model.risk_one({"u": 2.0}) == pytest.approx(
        {"a": 5 * p["b"], "b": p["a"], "review": 0.1}
    )
    assert model.predict_many(pd.DataFrame({"u": [-1, 2, 5]})).tolist() == ["a", "review", "b"]


def test_a_batch_decides_as_single_rows_do():
    rows, loss = mixed(90), {"class 1": {"class 0": 4, "review": 0.3}, "class 0": {"review": 0.3}}
    single, expected = sb.MinimumRisk(sb.NaiveBayes(), loss), []
    for x, y in rows:
        expected.append(single.predict_one(x))
        single.learn_one(x, y)
    decisions = single.decide(sb.NaiveBayes().process(*zip(*rows, strict=True)))
    assert [[*decisions.options, None][best] for best in decisions.best] == expected


def test_a_batch_of_another_classifier():
    X, y = zip(*[(x, y == "b") for x, y in two_classes(200)], strict=True)
    model = taught(
        sb.MinimumRisk(linear_model.LogisticRegression(), {True: {False: 9}}),
        zip(X, y, strict=True),
    )
    assert model.predict_many(pd.DataFrame(X)).tolist() == [model.predict_one(x) for x in X]


@pytest.mark.parametrize("loss", [{"a": 5}, {"a": {"b": "much"}}, {"a": {"b": float("nan")}}, [1]])
def test_a_malformed_loss_is_refused(loss):
    with pytest.raises(ValueError, match="loss"):
        sb.MinimumRisk(sb.NaiveBayes(), loss)


@pytest.mark.parametrize(
    ("rare", "usual", "loss"),
    [(1, 0, {"1": {"0": 50}}), (True, False, {"true": {"false": 50}}), (7, 3, {"7": {"3": 50}})],
)
def test_a_loss_may_spell_its_classes_as_a_settings_file_must(rare, usual, loss):
    model = sb.MinimumRisk(sb.NaiveBayes(), loss)
    model.learn_one({}, usual, w=9)
    model.learn_one({}, rare)
    assert model.risk_one({}) == pytest.approx({usual: 5.0, rare: 0.9})
    assert repr(model.predict_many([{}])) == repr([rare])
