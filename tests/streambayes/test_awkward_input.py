"""Ordinary input that breaks other Bayes classifiers, under default settings."""

import math
import pickle
import threading

import numpy as np
import pandas as pd
import pytest
from river import datasets

import streambayes as sb
from streambayes.inputs import schema
from tests.streambayes.streams import (
    accuracy,
    as_rows,
    assert_agree,
    assert_same_answers,
    blobs,
    prequential,
    taught,
    two_classes,
)

TRAIN, TEST = two_classes(600), two_classes(300, seed=1)


def with_extra(rows, extra):
    return [(x | extra(i, x, y), y) for i, (x, y) in enumerate(rows)]


def test_a_constant_class(make):
    rows = [({"x": x}, y) for x, y in zip([0, 0, 0, 4, 5, 6], "aaabbb", strict=True)]
    assert taught(make(), rows).predict_one({"x": 5}) == "b"


def test_a_huge_noise_column_does_no_harm(make):
    rng = np.random.default_rng(0)
    train, test = (with_extra(r, lambda *_: {"n": rng.normal(0, 1e7)}) for r in (TRAIN, TEST))
    assert accuracy(taught(make(), train), test) > 0.98


@pytest.mark.parametrize(("times", "plus"), [(1e12, 0), (1e-12, 0), (1, 1e9)])
def test_units_do_not_matter(make, times, plus):
    rows = as_rows(*blobs(300, spread=0.7))
    scaled = [({name: v * times + plus for name, v in x.items()}, y) for x, y in rows]
    tolerance = 1e-3 if plus else 1e-8  # adding 1e9 rounds away seven digits of the data
    assert_same_answers(prequential(make(), scaled), prequential(make(), rows), tolerance)


def test_collinear_columns(make):
    train, test = (with_extra(r, lambda _, x, y: {"twice": 2 * x["u"]}) for r in (TRAIN, TEST))
    assert accuracy(taught(make(), train), test) > 0.97


def test_more_columns_than_rows(make):
    model = taught(make(), as_rows(*blobs(24, 300, classes=2, spread=1)))
    assert accuracy(model, as_rows(*blobs(50, 300, classes=2, seed=1, spread=1))) > 0.95


def test_a_class_that_is_always_zero(make):
    rows = [row for i in range(200) for row in (({"x": 0}, "ok"), ({"x": i % 10}, "bad"))]
    assert taught(make(), rows).predict_one({"x": 0}) == "ok"


def test_a_rare_class_gains_little_from_a_zero_that_most_rows_share(make):
    rng = np.random.default_rng(0)
    X = rng.exponential(50, (1000, 3)) * (rng.random((1000, 3)) < 0.15)
    y = np.arange(1000) % 10 == 0
    model = make()
    model.learn_many(X * ~y[:, None], y)
    assert model.predict_proba_one({0: 0, 1: 0, 2: 0})[True] < 0.3  # in truth, 0.15
    assert model.predict_proba_one({0: 60, 1: 0, 2: 0})[True] < 0.1


def test_a_class_seen_once_knows_its_own_row(make):
    lone = {"u": 30.0, "v": -25.0}
    assert taught(make(), [*TRAIN, (lone, "lone")]).predict_one(lone) == "lone"


@pytest.mark.parametrize("seed", range(5))
def test_far_out_on_the_side_of_a_rare_class(make, seed):
    rng = np.random.default_rng(seed)
    labels = rng.random(2000) < 0.1
    rows = [({"x": rng.normal(5 * c)}, "fraud" if c else "ok") for c in labels]
    assert taught(make(), rows).predict_one({"x": 15}) == "fraud"


@pytest.mark.parametrize("values", [(1.0, 1.1), ("p", "q")])
def test_a_new_attribute_in_one_class_barely_moves_the_answer(make, values):
    model = taught(make(), TRAIN + [({"u": 4.0, "v": 4.0, "new": v}, "b") for v in values])
    for value in (*values, 50):
        without = model.predict_proba_one({"u": 0.5, "v": 1.0})
        assert model.predict_proba_one({"u": 0.5, "v": 1.0, "new": value}) == pytest.approx(
            without, abs=0.01
        )


def test_no_class_gains_from_having_no_data(make):
    rng = np.random.default_rng(0)
    rows = [({"x": rng.normal(0, 1e3), "k": f"k{i % 20}"}, "common") for i in range(400)]
    rows[::40] = [({}, "rare")] * 10
    assert taught(make(), rows).predict_proba_one({"x": 1500.0, "k": "k3"})["common"] > 0.9


def test_a_boolean_that_equals_the_label(make):
    model = taught(make(), [({"flag": i % 2 == 0}, i % 2 == 0) for i in range(100)])
    assert model.predict_proba_one({"flag": True})[True] > 0.95


@pytest.mark.parametrize(
    "gap", [None, math.nan, math.inf, "", "n/a", "oops", pd.NA, 1e200, 10**400]
)
def test_unusable_numbers_are_missing(make, gap):
    gappy = [(x | {"u": gap} if i % 7 == 3 else x, y) for i, (x, y) in enumerate(TRAIN[:100])]
    absent = [({"v": x["v"]} if i % 7 == 3 else x, y) for i, (x, y) in enumerate(TRAIN[:100])]
    assert prequential(make(), gappy) == prequential(make(), absent)


def test_numbers_may_be_spelt_as_text(make):
    spelt = [({name: str(v) for name, v in x.items()}, y) for x, y in TRAIN[:100]]
    assert prequential(make(), spelt) == prequential(make(), TRAIN[:100])


def test_a_category_has_one_spelling(make):
    rows = [({"k": k}, y) for k, y in [("red", "a"), (3, "b"), ("3", "b"), (3.0, "b")] * 10]
    plain = [({"k": "red" if y == "a" else "3"}, y) for _, y in rows]
    assert prequential(make(), rows) == prequential(make(), plain)


@pytest.mark.parametrize("first", ["n/a", "?", "12.5", "", None, "sensor offline"])
def test_a_stray_first_value_does_not_fix_the_kind(make, first):
    model = taught(make(), [({"u": first}, "a")] + [({"u": x["u"]}, y) for x, y in TRAIN])
    assert model.attributes == {"u": "numeric"}
    assert accuracy(model, TEST) > 0.95


@pytest.mark.parametrize("row", [0, 7, 20, 300])
@pytest.mark.parametrize("spike", [1e9, -3.4e38, 1e200])
def test_one_spike_does_no_lasting_harm(make, spike, row):
    model = taught(make(), [*TRAIN[:row], ({"u": spike, "v": 0.0}, "a"), *TRAIN[row:]])
    assert accuracy(model, [({"u": x["u"]}, y) for x, y in TEST]) > 0.95


@pytest.mark.parametrize("row", [0, 5, 2000])
@pytest.mark.parametrize("spike", [500, 1e9])
def test_adaptive_bayes_recovers_from_a_spike_at_any_time(row, spike):
    rows = [({"u": x["u"]}, y) for x, y in two_classes(row + 1000)]
    spiked = [*rows[:row], ({"u": spike}, "a"), *rows[row:]]
    before, after = (accuracy(taught(sb.AdaptiveBayes(), r), TEST) for r in (rows, spiked))
    assert after > before - 0.015


def test_a_rare_class_of_huge_values_is_learned(make):
    rng = np.random.default_rng(0)
    y = np.arange(1, 12_001) % 1500 == 0
    model = make()
    model.learn_many(rng.uniform(y * 1e9, 100 + y * 2e9)[:, None], y)
    assert model.predict_one({0: 1.5e9})


def test_a_first_category_of_digits_does_not_fix_the_kind(make):
    digits, words = [({"k": "7"}, "a")], [({"k": "A"}, "a"), ({"k": "B"}, "b")] * 50
    merged = taught(make(), digits).merge(taught(make(), words))
    for model in (taught(make(), digits + words), merged):
        assert model.predict_proba_one({"k": "B"})["b"] > 0.9


def test_a_lasting_change_of_level_is_believed():
    model = taught(sb.NaiveBayes(), TRAIN + [({"u": 1e12 + i}, "c") for i in range(5)])
    assert model.predict_one({"u": 1e12}) == "c"


def test_unknown_values_carry_no_evidence(make):
    rows = with_extra(TRAIN, lambda i, x, y: {"k": f"k{i % 3}", "body": f"all {y}{i % 5}"})
    model, x = taught(make(kinds={"body": "text"}), rows), {"u": 2.0}
    unknown = x | {"k": "other", "body": "three unknown words", "fresh": 1.0}
    assert model.predict_proba_one(unknown) == pytest.approx(model.predict_proba_one(x))


@pytest.mark.parametrize(
    ("x", "y", "w", "message"),
    [
        ({"new": 1}, None, 1, "label"),
        ({"u": 1.0, "v": 1.0}, math.nan, 1, "label"),
        ({"u": 1.0, "v": 1.0}, ["a"], 1, "label"),
        ({"new": 1}, "\ud800", 1, "label"),
        ({"u": 1.0, "v": 1.0}, "a", -1, "weight"),
        ({"new": 1}, "new", math.nan, "weight"),
        ({"new": 1, "u": [1, b"2"]}, "new", 1, "'u.1' holds a bytes"),
        ({"u": 1.0, "v": {"w": 1}, "v.w": 2}, "a", 1, "dotted name 'v.w'"),
        ({"u": [0.5] * 5001}, "a", 1, "limit is 5,000"),
        ({"new": 1, "n": -1}, "new", 1, "count"),
        ({None: 1}, "new", 1, "name"),
        (dict.fromkeys(range(5001), 1), "new", 1, "limit is 5,000"),
        ("text", "new", 1, "dict"),
    ],
)
def test_a_bad_row_gets_a_clear_error_and_changes_nothing(make, x, y, w, message):
    model = taught(make(kinds={"n": "count"} if message == "count" else None), TRAIN[:30])
    before = model.to_bytes()
    with pytest.raises(ValueError, match=message):
        model.learn_one(x, y, w)
    with pytest.raises(sb.BadRows, match=f"row 1: .*{message}"):
        model.learn_many([{"fine": 1}, x], ["fine", y], [1, w])
    assert model.to_bytes() == before


def test_labels_keep_their_type(make):
    model = make()
    model.learn_many(np.array([[0.0], [5.0]]), np.array([0, 1]))
    model.learn_one({0: 5.0}, 1)
    model.learn_one({0: 9.0}, "one")
    counts = sb.from_bytes(model.to_bytes()).class_counts
    assert [(type(y), y, n) for y, n in counts.items()] == [
        (int, 0, 1),
        (int, 1, 2),
        (str, "one", 1),
    ]


@pytest.mark.parametrize("half_life", [None, 20])
def test_a_weight_counts_as_so_many_rows(make, half_life):
    weighed, repeated = make(half_life=half_life), make(half_life=half_life)
    for i, (x, y) in enumerate(as_rows(*blobs(100, spread=0.5))):
        weighed.learn_one(x, y, w=i % 4)
        taught(repeated, [(x, y)] * (i % 4))
    assert weighed.class_counts == repeated.class_counts
    assert_agree(weighed, repeated, as_rows(*blobs(20, seed=1, spread=0.5)))


def test_predicting_changes_nothing(make):
    model = taught(make(), TRAIN)
    twin = model.copy()
    before = pickle.dumps(model)
    for i in range(300):
        x = {f"key {i}": i, "u": f"word {i}", "v": 1.0}
        model.predict_proba_one(x)
        assert x == {f"key {i}": i, "u": f"word {i}", "v": 1.0}
    model.predict_many(pd.DataFrame({"other": ["p", "q"], "u": [1.0, 2.0]}))
    assert_agree(model, twin, TEST, 0)
    assert model.attributes == twin.attributes
    assert pickle.dumps(model) == before or make is sb.AdaptiveBayes  # which keeps receipts


@pytest.mark.parametrize("junk", [lambda i: {"id": f"e{i}"}, lambda i: {f"e{i}": i}])
def test_endless_ids_take_bounded_memory(make, junk, monkeypatch):
    monkeypatch.setattr(schema, "MOST_ATTRIBUTES", 600)
    monkeypatch.setattr(schema, "MOST_CATEGORIES", 600)
    model, without, sizes = make(), make(), []
    for part in range(8):
        rows = with_extra(two_classes(600, part), lambda i, *_, part=part: junk(600 * part + i))
        model.learn_many(*zip(*rows, strict=True))
        rows = with_extra(two_classes(600, part), lambda i, *_: junk(i % 30))
        without.learn_many(*zip(*rows, strict=True))  # its windows grow as the model's do
        sizes.append(len(model.to_bytes()) - len(without.to_bytes()))
    assert max(sizes[4:]) < 1.1 * max(sizes[:4])
    assert accuracy(model, with_extra(TEST, lambda i, *_: junk(-1 - i))) > 0.98


def test_new_words_are_still_learned_once_the_vocabulary_is_full():
    model = sb.NaiveBayes(kinds="text")
    texts = [{"t": " ".join(f"w{i}x{j}" for j in range(500))} for i in range(600)]
    model.learn_many(texts, ["noise"] * 600)
    model.learn_many([{"t": "prize"}, {"t": "hello"}] * 400, ["spam", "ham"] * 400)
    assert len(model._core.schema.owners) <= schema.MOST_CELLS
    assert model.predict_one({"t": "prize"}) == "spam"


def test_models_that_forget_recover_from_swapped_labels(make):
    rows = two_classes(4600)
    swapped = [(x, {"a": "b", "b": "a"}[y]) for x, y in rows[4000:]]
    model = make() if make is sb.AdaptiveBayes else make(half_life=100)
    assert accuracy(taught(model, rows[:4000] + swapped[:400]), swapped[400:]) > 0.95


def test_threads_predict_while_one_learns_new_words(make):
    rows = [({"t": f"{y} word{i}", f"n{i % 50}": i}, y) for i, y in enumerate(["a", "b"] * 1000)]
    model, wrong = taught(make(kinds={"t": "text"}), rows[:100]), []
    learner = threading.Thread(target=taught, args=(model, rows[100:]))

    def ask(word):
        wrong.extend(y for _ in range(2000) if (y := model.predict_one({"t": word})) != word)

    threads = [learner, *(threading.Thread(target=ask, args=word) for word in "ab")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong
    assert model.class_counts == {"a": 1000, "b": 1000}


def test_adaptive_bayes_is_right_when_it_is_sure():
    X, y = zip(*datasets.ImageSegments(), strict=True)
    answers = sb.AdaptiveBayes().process(X, y)
    sure = answers.probabilities.max(axis=1) > 0.99
    assert sure.mean() > 0.3
    assert (np.array(answers.classes)[answers.best] == y)[sure].mean() >= 0.98


def test_adaptive_bayes_does_not_learn_the_order_of_the_labels():
    rng = np.random.default_rng(0)
    y = np.arange(6000) % 12
    assert (sb.AdaptiveBayes().process(rng.normal(size=(6000, 2)), y).best == y).mean() < 0.11
