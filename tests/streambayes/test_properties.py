"""Batching, merging, rescaling and key order change nothing."""

import random
from itertools import pairwise
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streambayes as sb
from streambayes.inputs import schema
from tests.streambayes.streams import (
    EXACT,
    MAKERS,
    assert_agree,
    assert_same_answers,
    mixed,
    prequential,
    taught,
)

makers = st.sampled_from(list(MAKERS)).map(MAKERS.get)
exact_makers = st.sampled_from(EXACT).map(MAKERS.get)
streams = st.builds(mixed, st.integers(1, 120), st.integers(0, 99), st.sampled_from([0, 0.3]))
cuts = st.lists(st.integers(0, 120), max_size=4)
values = st.sampled_from([None, "", "n/a", "p", "q", "7", 7, 0, True, 2.5, -1.25, 1e200, "p q"])
messy_streams = st.lists(
    st.tuples(st.dictionaries(st.sampled_from("abcdt"), values), st.sampled_from(["y", "n", 3])),
    max_size=60,
)


def split(rows, places):
    return [rows[a:b] for a, b in pairwise([0, *sorted(places), len(rows)])]


def in_batches(model, rows, places, as_frames=False):
    answers = []
    for part in split(rows, places):
        X = [x for x, _ in part]
        result = model.process(pd.DataFrame(X) if as_frames else X, [y for _, y in part])
        for row, known in zip(result.probabilities, result.known, strict=True):
            answers.append(dict(zip(result.classes, row[:known], strict=False)))
    return answers


@given(makers, streams | messy_streams, cuts, st.booleans())
def test_batches_give_what_single_rows_give(make, rows, places, as_frames):
    assert_same_answers(in_batches(make(), rows, places, as_frames), prequential(make(), rows))


@given(makers, messy_streams, cuts, st.sampled_from(["multinomial", "bernoulli"]))
def test_batches_and_reloads_agree_while_rare_entries_are_dropped(make, rows, places, form):
    arguments = {"kinds": {"t": "text"}, "counts": form}
    with mock.patch.multiple(schema, MOST_ATTRIBUTES=4, MOST_CATEGORIES=3, MOST_CELLS=6):
        expected, reloaded, model = prequential(make(**arguments), rows), [], make(**arguments)
        assert_same_answers(in_batches(make(**arguments), rows, places), expected)
        for part in split(rows, places):
            model = sb.from_bytes(model.to_bytes())
            reloaded += prequential(model, part)
    assert reloaded == expected


def test_contradicting_pairs_are_repaired_whatever_the_order_of_attributes():
    make = sb.GaussianBayes
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    X = rng.normal(size=(600, 1)) + 0.2 * rng.normal(size=(600, 6)) + 0.3 * y[:, None]
    X[rng.random(X.shape) < 0.3] = np.nan
    expected = make().process([dict(enumerate(x)) for x in X.tolist()], y).probabilities
    for table in (X, X[:, ::-1]):
        assert make().predict_learn_many(table, y) == pytest.approx(expected, abs=1e-7)


@given(makers, streams, st.data())
def test_unlabelled_rows_teach_nothing(make, rows, data):
    labels = [y if data.draw(st.booleans()) else None for _, y in rows]
    batched, single = make(), make()
    batched.process([x for x, _ in rows], labels)
    taught(single, [row for row, y in zip(rows, labels, strict=True) if y])
    assert batched.attributes == single.attributes
    assert_agree(batched, single, rows)


@given(exact_makers, streams, cuts)
def test_merged_parts_answer_as_a_single_pass(make, rows, places):
    first, *others = (taught(make(), part) for part in split(rows, places))
    assert_agree(first.merge(*others), taught(make(), rows), rows)


@given(makers, streams, cuts)
def test_merged_statistics_equal_a_single_pass(make, rows, places):
    parts = [taught(make(), part) for part in split(rows, places)]
    before = [part.to_bytes() for part in parts]
    merged = taught(parts[0].merge(*parts[1:]), rows[:10])
    found, expected = merged.statistics(), taught(make(), rows + rows[:10]).statistics()
    assert pd.json_normalize(found).iloc[0].to_dict() == pytest.approx(
        pd.json_normalize(expected).iloc[0].to_dict(), abs=1e-9
    )
    assert [part.to_bytes() for part in parts] == before


@given(makers, streams, st.integers(-30, 30), st.integers(-100, 100))
def test_rescaling_an_attribute_changes_nothing(make, rows, power, shift):
    scaled = [(x | {"a": (x["a"] + shift) * 10.0**power} if "a" in x else x, y) for x, y in rows]
    assert_same_answers(prequential(make(), scaled), prequential(make(), rows), 1e-6)


@given(makers, streams | messy_streams)
def test_the_order_of_keys_changes_nothing(make, rows):
    rng = random.Random(0)
    shuffled = [(dict(rng.sample(list(x.items()), len(x))), y) for x, y in rows]
    assert prequential(make(), shuffled) == prequential(make(), rows)


@given(makers, st.lists(st.tuples(st.floats(), st.floats(), st.booleans()), max_size=60))
def test_any_numbers_give_a_distribution(make, triples):
    for answer in prequential(make(), [({"a": a, "b": b}, y) for a, b, y in triples])[1:]:
        assert sum(answer.values()) == pytest.approx(1)
