import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks, feature_extraction, linear_model, tree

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


@pytest.mark.parametrize("loss", [{"a": 5}, {"a": {"b": None}}, {"a": {"b": float("nan")}}, [1]])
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


BY_AMOUNT = {"fraud": {"ok": "card.amount", "review": 2}, "ok": {"fraud": 5, "review": 2}}


@pytest.fixture
def careful():
    """One row in ten is a fraud, of 200 on average, and nothing tells which."""
    model = sb.MinimumRisk(sb.NaiveBayes(), BY_AMOUNT)
    for label in ["fraud"] + ["ok"] * 9:
        model.learn_many([{"card.amount": 100}, {"card.amount": 300}], [label] * 2)
    return model


@pytest.mark.parametrize(
    "convert", [list, pd.DataFrame, lambda rows: pl.DataFrame(rows).cast(pl.String)]
)
def test_each_row_has_its_own_cost(careful, convert):
    rows = [{"card.amount": amount} for amount in (10, 150, 290)]
    chances = [careful.predict_proba_one(x) for x in rows]
    expected = [
        {"fraud": 5 * p["ok"], "ok": x["card.amount"] * p["fraud"], "review": 2}
        for x, p in zip(rows, chances, strict=True)
    ]
    assert [careful.risk_one(x) for x in rows] == list(map(pytest.approx, expected))
    assert list(careful.predict_many(convert(rows))) == ["ok", "review", "review"]
    realised = careful.losses(convert(rows), ["fraud", "ok", "fraud"], ["ok", "fraud"])
    assert realised.tolist() == [[10, 0], [0, 5], [290, 0]]


@pytest.mark.parametrize("x", [{"card": {"amount": 1500}}, {"card.amount": "($1,500.00)"}])
def test_a_cost_may_be_nested_formatted_or_a_debit(careful, x):
    assert careful.cost("fraud", "ok", x) == 1500


@pytest.mark.parametrize("x", [{}, *({"card.amount": gap} for gap in (None, "n/a", np.inf))])
def test_a_missing_cost_is_the_usual_one_of_its_class(careful, x):
    with pytest.warns(UserWarning, match="no number in 'card.amount'"):
        assert careful.risk_one(x)["ok"] == pytest.approx(0.1 * 200)
    assert careful.predict_many([x]) == ["review"]


@pytest.mark.filterwarnings("ignore:A row has no number")
def test_a_cost_that_was_never_seen_is_the_largest_constant():
    assert sb.MinimumRisk(tree.HoeffdingTreeClassifier(), BY_AMOUNT).cost("fraud", "ok", {}) == 5


def test_costs_by_row_need_the_rows(careful):
    with pytest.raises(ValueError, match="rows must be passed"):
        careful.decide(careful.model.process([{}]))


def test_a_loss_may_be_given_for_one_call_or_changed(careful):
    plain = {"fraud": {"ok": 50}}
    assert careful.risk_one({}, loss=plain) == pytest.approx({"fraud": 0.9, "ok": 5})
    assert [careful.predict_one({}, loss=plain)] == careful.predict_many([{}], loss=plain)
    assert careful.predict_one({"card.amount": 10}) == "ok"
    careful.loss = plain
    assert careful.predict_one({"card.amount": 10}) == "fraud"


@pytest.mark.parametrize("loss", [{"fruad": {"ok": 50}}, {"fraud": {"OK": 50}}])
def test_a_misspelt_class_is_reported(careful, loss):
    with pytest.warns(UserWarning, match="no class. Did you mean '(fraud|ok)'"):
        careful.predict_one({}, loss=loss)


def test_a_class_that_never_appears_is_reported_in_time(careful, recwarn):
    careful.loss = {"chargeback": {"ok": 50}}
    careful.predict_many(np.zeros((9000, 0)))
    assert not recwarn
    with pytest.warns(UserWarning, match="'chargeback', but the model has not yet learned"):
        careful.predict_many(np.zeros((2000, 0)))


@pytest.mark.parametrize("piped", [False, True])
def test_decisions_over_the_complement_form_respect_the_prior(piped):
    def build(form):
        if not piped:
            return sb.NaiveBayes(kinds="text", counts=form)
        return feature_extraction.BagOfWords(on="t") | sb.NaiveBayes(kinds="count", counts=form)

    rows = [({"t": "hello there"}, "ham")] * 99 + [({"t": "hello prize"}, "spam")]
    model = taught(sb.MinimumRisk(build("complement"), {"spam": {"ham": 5}}), rows)
    multinomial = taught(build("multinomial"), rows)  # with two classes, the same but for the prior
    x = {"t": "hello"}
    assert model.predict_proba_one(x) == pytest.approx(multinomial.predict_proba_one(x))
    assert model.predict_one(x) == "ham"
    assert piped or model.predict_many([x]) == ["ham"]
