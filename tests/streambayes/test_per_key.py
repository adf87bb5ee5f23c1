"""Each key's answers are those of a model that was given its rows alone."""

import pickle
from collections import defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streambayes as sb
from tests.streambayes.streams import assert_same_answers, mixed, prequential, taught


def tenants(n, keys=7):
    """Each tenant has classes of its own."""
    chosen = np.random.default_rng(1).integers(keys, size=n).tolist()
    rows = zip(mixed(n, missing=0.05), chosen, strict=True)
    return [(x | {"tenant": f"t{key}"}, f"{y} of {key % 3}") for (x, y), key in rows]


def separately(make, rows):
    models = defaultdict(make)
    return [prequential(models[x["tenant"]], [(x, y)])[0] for x, y in rows]


def test_single_rows(make):
    rows = tenants(300)
    assert prequential(sb.PerKey(make(), "tenant"), rows) == separately(make, rows)


@pytest.mark.parametrize("size", [1, 9, 100])
def test_batches(make, size):
    rows = tenants(500)
    model = sb.PerKey(make(half_life=2), "tenant")
    answers = []
    for first in range(0, len(rows), size):
        answers += model.predict_learn_many(*zip(*rows[first : first + size], strict=True))
    assert_same_answers(answers, separately(lambda: make(half_life=2), rows), 1e-6)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("keys", [2, 30])
def test_frames(frame, keys):
    rows = [(x | {"late": x.get("late")}, y) for x, y in tenants(600, keys)]
    table = pl.DataFrame([x for x, _ in rows], infer_schema_length=None)
    X = table if frame is pl.DataFrame else table.to_pandas()
    answers = sb.PerKey(sb.NaiveBayes(), "tenant").process(X, [y for _, y in rows]).together()
    for found, best, expected in zip(
        answers.probabilities, answers.best, separately(sb.NaiveBayes, rows), strict=True
    ):
        assert found == pytest.approx([expected.get(label, 0) for label in answers.classes])
        assert found[best] == found.max() if expected else best == -1


def test_only_a_label_makes_a_model_and_each_starts_from_the_template():
    model = sb.PerKey(taught(sb.NaiveBayes(), [({}, "usual")]), "tenant")
    rows = [{"tenant": 7}, {"tenant": "7"}, {"tenant": 7.0}, {"tenant": "asked"}]
    answers = model.process(rows, ["a", "a", None, None], w=[1, 2, 1, 1])
    assert [(key, rows.tolist()) for key, rows, _ in answers] == [("7", [0, 1, 2]), ("asked", [3])]
    assert answers.learned == list(model.models) == ["7"]
    assert model.models["7"].class_counts == {"usual": 1, "a": 3}
    assert model.predict_many(rows) == ["a", "a", "a", "usual"]
    assert model.model.classes == ["usual"]
    assert list(model.process([])) == []


def test_a_key_may_be_nested():
    assert sb.PerKey(sb.NaiveBayes(), "shop.id").key_of({"shop": {"id": 5}}) == "5"


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ({"a": 1}, "y", "needs a string or a number in 'tenant'"),
        ({"tenant": float("nan")}, "y", "needs a string"),
        ({"tenant": ["t0"]}, "y", "needs a string"),
        ({"tenant": "t1", "a": b"bytes"}, "y", "holds a bytes"),
        ({"tenant": "t1"}, None, "label"),
        ({"tenant": "one too many"}, "y", "limit of 7 keys"),
    ],
)
def test_a_bad_row_changes_nothing(x, y, message):
    rows = tenants(200)
    model = taught(sb.PerKey(sb.NaiveBayes(), "tenant", max_keys=7), rows)
    before = model.to_bytes()
    with pytest.raises(ValueError, match=message):
        model.learn_one(x, y)
    with pytest.raises(sb.BadRows, match=f"row 1: .*{message}"):
        model.learn_many([rows[0][0], x], [rows[0][1], y])
    assert model.to_bytes() == before


def test_it_saves_and_one_key_can_be_exported_or_forgotten(tmp_path):
    rows = tenants(400)
    model = taught(sb.PerKey(sb.GaussianBayes(), "tenant", max_keys=8), rows[:300])
    model.learn_one({"tenant": "leaver", "colour": "private"}, "secret")
    assert sb.from_bytes(model.models.to_bytes("leaver")).classes == ["secret"]
    del model.models["leaver"]
    model.save(tmp_path / "model")
    assert not any(word in (tmp_path / "model").read_bytes() for word in (b"private", b"leaver"))
    twins = [sb.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), model.copy()]
    expected = prequential(model, rows[300:])
    for twin in twins:
        assert twin.max_keys == 8
        assert prequential(twin, rows[300:]) == expected
    assert not model.clone().models


def test_mutate_reaches_every_key_or_none():
    model = taught(sb.PerKey(sb.NaiveBayes(), "tenant"), tenants(50))
    with pytest.raises(ValueError, match="cannot be kept"):
        model.mutate({"half_life": 9, "counts": "bernoulli"})
    model.mutate({"model": {"smoothing": 2}, "max_keys": 10})
    for each in (model.model, *model.models.values()):
        assert (each.half_life, each.smoothing) == (None, 2)
    assert model.max_keys == 10


def test_receipts_go_to_and_from_each_key():
    rows = tenants(900, keys=3)
    keyed = sb.PerKey(sb.AdaptiveBayes(), "tenant")
    alone = defaultdict(sb.AdaptiveBayes)
    for first in range(0, len(rows), 30):
        X, y = zip(*rows[first : first + 30], strict=True)
        asked = keyed.process(X, receipts=[None] * 30).together()
        keyed.process(X, y, False, receipts=asked.receipts)
        singly = [alone[x["tenant"]].process([x], receipts=[None]).receipts for x in X]
        assert asked.receipts == [each[0] for each in singly]
        for x, label, receipt in zip(X, y, singly, strict=True):
            alone[x["tenant"]].process([x], [label], False, receipts=receipt)
    assert all(asked.receipts)
    assert all(keyed.models[key].to_bytes() == alone[key].to_bytes() for key in alone)
