"""How a model comes to read its attributes, with no schema."""

import collections
import datetime
import enum
import re
import sys
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import feature_extraction, naive_bayes
from scipy import sparse

import streambayes as sb
from streambayes.inputs import schema
from streambayes.inputs.text import words
from tests.streambayes.streams import assert_same_answers, prequential, taught
from tests.streambayes.test_readings import COLUMNS

quick = settings(max_examples=100, deadline=None, derandomize=True)
RNG = np.random.default_rng(0)
LABELS = RNG.choice(["a", "b"], 200).tolist()
AMOUNTS = [round(RNG.normal(1500 * (y == "a"), 900), 2) for y in LABELS]
COLOURS = ["red" if (y == "a") ^ (RNG.random() < 0.2) else "blue" for y in LABELS]


def column(values, name="v"):
    return [({name: value}, y) for value, y in zip(values, LABELS, strict=False)]


def in_one_batch(model, rows, convert=list):
    X, y = zip(*rows, strict=True)
    answers = model.process(convert(list(X)), y)
    pairs = zip(answers.probabilities.tolist(), answers.known, strict=True)
    return [dict(zip(answers.classes, row[:known], strict=False)) for row, known in pairs]


def messages(count):
    """Texts whose words follow Zipf's law, in another order for each class."""
    rng = np.random.default_rng(0)
    rows = []
    for y in rng.choice([0, 1], count, p=[0.8, 0.2]).tolist():
        ranks = rng.zipf(1.3, rng.integers(4, 20))
        rows.append(({"body": " ".join(f"w{r + 7 * y * (r % 2)}" for r in ranks)}, y))
    return rows


def european(number):
    return f"{number:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize("name", COLUMNS)
def test_a_model_finds_the_kind_that_a_survey_does(name):
    kind, values = COLUMNS[name]
    values = values[::-1] if name == "postcode" else values  # only its first values can count
    assert taught(sb.NaiveBayes(), column(values, name)).readings[name].kind == kind


@pytest.mark.parametrize(
    "spell",
    [
        "${:,.2f}".format,
        lambda n: f"${n:,.2f}" if n >= 0 else f"(${-n:,.2f})",
        lambda n: f"{european(n)} EUR",
        lambda n: Decimal(str(n)),
    ],
)
def test_amounts_as_written_give_the_clean_answers(make, spell):
    assert prequential(make(), column(map(spell, AMOUNTS))) == prequential(make(), column(AMOUNTS))


def test_categories_as_written_give_the_clean_answers(make):
    spellings = [str.upper, str.title, " {}\t".format, str]
    untidy = [spellings[i % 4](c) if i % 9 else "\\N" for i, c in enumerate(COLOURS)]
    clean = [c if i % 9 else None for i, c in enumerate(COLOURS)]
    assert prequential(make(), column(untidy)) == prequential(make(), column(clean))


def test_the_decimal_mark_is_learned_saved_and_merged():
    model = taught(sb.NaiveBayes(), column(map(european, AMOUNTS)))
    merged = taught(sb.NaiveBayes(), column(AMOUNTS)).merge(model)
    for each in (model, sb.from_bytes(model.to_bytes()), merged):
        assert each.predict_proba_one({"v": "2.500"}) == each.predict_proba_one({"v": 2500})


def test_letters_keep_their_case_only_where_both_cases_occur():
    both = taught(sb.NaiveBayes(), column("K" if y == "a" else "k" for y in LABELS))
    one = taught(sb.NaiveBayes(), column("Y" if y == "a" else "N" for y in LABELS))
    assert [both.predict_one({"v": letter}) for letter in "Kk"] == ["a", "b"]
    assert [one.predict_one({"v": letter}) for letter in "yn"] == ["a", "b"]


def test_na_is_a_region_among_regions():
    model = taught(sb.NaiveBayes(), column("NA" if y == "a" else "EU" for y in LABELS))
    assert model.predict_proba_one({"v": "NA"})["a"] > 0.95


@pytest.mark.parametrize(
    "start", [["none", "2024"], [None, 2024], ["null", "1", "2", "3"], ["2024"] * 20]
)
def test_words_after_a_number_are_categories(start):
    model = taught(sb.NaiveBayes(), column(start + COLOURS[len(start) :]))
    assert model.predict_proba_one({"v": "red"})["a"] > 0.7


def by_every_route(rows):
    """A model of `rows`, once single rows, batches and reloads are seen to agree."""
    model = sb.NaiveBayes()
    answers = prequential(model, rows)
    as_text = [({"v": None if x["v"] is None else str(x["v"])}, y) for x, y in rows[9:]]
    for convert, rest in ((list, rows[9:]), (pd.DataFrame, rows[9:]), (pl.DataFrame, as_text)):
        batched = sb.from_bytes(taught(sb.NaiveBayes(), rows[:9]).to_bytes())
        assert_same_answers(in_one_batch(batched, rest, convert), answers[9:], 1e-9)
    assert_same_answers(in_one_batch(sb.NaiveBayes(), rows, pd.DataFrame), answers, 1e-9)
    return model


@pytest.mark.parametrize("start", [[1.5], [3, 1, 4, 2], AMOUNTS[:20]])
def test_words_that_prevail_overturn_real_numbers(start):
    model = by_every_route(column(start + COLOURS[len(start) :]))
    assert model.attributes == {"v": "categorical"}
    assert model.predict_proba_one({"v": "red"})["a"] > 0.7


@pytest.mark.parametrize(
    "values",
    [
        [COLOURS[i] if i % 3 == 2 else AMOUNTS[i] for i in range(200)],
        AMOUNTS[:1] + ["N/A", "none", "-", "?", None] * 30 + AMOUNTS[:2],
        AMOUNTS[:1] + ["offline"] * 150,
        AMOUNTS[:70] + COLOURS[70:],
    ],
)
def test_strays_and_markers_leave_numbers_numeric(values):
    assert by_every_route(column(values)).attributes == {"v": "numeric"}


@pytest.mark.parametrize("w", [0.001, 1, 500])
def test_weights_do_not_decide_between_numbers_and_words(w):
    X = [
        {"v": COLOURS[i] if i else 0.5, "n": i / 7 if i % 5 else COLOURS[i]} for i in range(1, 200)
    ]
    model = sb.NaiveBayes()
    model.learn_many([{"v": 0.5, "n": 0.5}, *X], LABELS, w)
    assert model.attributes == {"v": "categorical", "n": "numeric"}


def test_words_overturn_no_declared_kind_and_none_of_the_first_release():
    old = taught(sb.NaiveBayes(), column([1.5]))
    known = old._core.schema
    known.set_reading(known.by_name["v"], sb.Reading("numeric", verbatim=True))
    for model in (old, sb.NaiveBayes(kinds="numeric")):
        assert taught(model, column([1.5, *COLOURS])).attributes == {"v": "numeric"}


def test_a_narrower_array_is_refused():
    X, model = np.random.default_rng(0).normal(size=(200, 3)), sb.NaiveBayes()
    model.learn_many(X, LABELS)
    with pytest.raises(ValueError, match="learned from 3 columns, but X has 2"):
        model.predict_many(X[:, 1:])
    for rows in (pd.DataFrame(X[:, :2]), sparse.csr_array(X[:, :2]), np.hstack([X, X])):
        assert len(model.process(rows).best) == 200


@pytest.mark.parametrize("stray", ["none", "sensor offline"])
def test_numbers_after_a_long_outage_are_numbers(stray):
    rows = column([stray] * 100 + AMOUNTS[100:])
    models = [sb.NaiveBayes() for _ in range(3)]
    answers = prequential(models[0], rows)
    assert_same_answers(in_one_batch(models[1], rows), answers, 1e-9)
    assert_same_answers(in_one_batch(models[2], rows, pd.DataFrame), answers, 1e-9)
    assert models[0].attributes == {"v": "numeric"}


def test_text_needs_no_declaration(make):
    rows = messages(300)
    assert prequential(make(), rows) == prequential(make(kinds="text"), rows)


def test_a_changed_kind_leaves_no_counts_behind():
    reasons = [f"the card was {colour} this time" for colour in COLOURS[:1] + COLOURS]
    model = taught(sb.NaiveBayes(), column(reasons))
    declared = sb.NaiveBayes(kinds="categorical")
    taught(declared, [({} if i < 2 else x, y) for i, (x, y) in enumerate(column(reasons))])
    x = {"v": reasons[0]}
    assert model.predict_proba_one(x) == pytest.approx(declared.predict_proba_one(x))
    assert not any(model.dropped.values())


def test_models_that_disagree_on_text_merge_as_text():
    texts = [
        f"you have won prize {i}" if y == "a" else f"see you at {i}" for i, y in enumerate(LABELS)
    ]
    short, long = taught(sb.NaiveBayes(), column(COLOURS)), taught(sb.NaiveBayes(), column(texts))
    for merged in (short.merge(long), long.merge(short)):
        assert sb.from_bytes(merged.to_bytes()).predict_proba_one({"v": "won prize"})["a"] > 0.99


@pytest.mark.parametrize(
    "stamp",
    [
        lambda i: 1_700_000_000_000 + 1000 * i,
        lambda i: datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=i),
        lambda i: f"2024-01-01T{i // 60:02}:{i % 60:02}:00Z",
    ],
)
def test_timestamps_and_ids_that_never_repeat_change_no_answer(make_exact, stamp):
    plain = column(AMOUNTS)
    rows = [(x | {"at": stamp(i), "order_id": 7919 * i}, y) for i, (x, y) in enumerate(plain)]
    later = {"v": 700.0, "at": stamp(1400), "order_id": 5}
    expected = taught(make_exact(), plain).predict_proba_one(later)
    assert taught(make_exact(), rows).predict_proba_one(later) == pytest.approx(expected)


def test_an_id_that_repeats_is_a_category_and_one_that_does_not_is_reported():
    X = [{"terminal_id": i * 7 % 300, "receipt": uuid.UUID(int=i)} for i in range(900)]
    model = sb.NaiveBayes()
    model.learn_many(X, [x["terminal_id"] % 2 for x in X])
    assert [model.predict_one({"terminal_id": n}) for n in (150, "151", 152.0)] == [0, 1, 0]
    assert model.never_repeating == ["receipt"]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_long_ids_stay_exact_in_a_frame(convert):
    model = sb.NaiveBayes()
    model.learn_many(convert([{"card_id": 2**62 + i % 2} for i in range(20)]), [0, 1] * 10)
    assert [model.predict_one({"card_id": str(2**62 + i)}) for i in (0, 1)] == [0, 1]


def test_a_categorical_of_integers_is_categorical():
    X, model = pd.DataFrame({"shop": pd.Categorical([1, 2, 3] * 30)}), sb.NaiveBayes()
    model.learn_many(X, ["a", "b", "a"] * 30)
    assert model.attributes == {"shop": "categorical"}
    assert model.predict_many(X.astype(int)[:3]).tolist() == ["a", "b", "a"]


def test_a_frame_of_unknown_columns_is_refused():
    X, model = pd.DataFrame({"amount": AMOUNTS}), sb.NaiveBayes()
    model.learn_many(X, LABELS)
    with pytest.raises(ValueError, match="none of the columns 0; its attributes are 'amount'"):
        model.predict_many(X.to_numpy())
    with pytest.raises(ValueError, match="none of the columns 'Amount'"):
        model.predict_proba_many(X.rename(columns=str.title))


@pytest.mark.parametrize(
    ("first", "late"),
    [
        (0, "0"),
        ("0", 0),
        (True, "true"),
        (2.0, "2"),
        (1, " 1"),
        (" 1", 1),
        ("1", True),
        ("1", "true"),
        ("ok", "ok\t"),
        (" ok", "ok"),
    ],
)
def test_a_label_may_be_spelt_in_another_type(first, late):
    single, batched = taught(sb.NaiveBayes(), [({}, first), ({}, late)]), sb.NaiveBayes()
    batched.learn_many([{}, {}], [first, late])
    merged = taught(sb.NaiveBayes(), [({}, first)]).merge(taught(sb.NaiveBayes(), [({}, late)]))
    for model in (single, batched, merged):
        assert repr(model.class_counts) == repr({first: 2.0})
        assert repr(model.as_class(late)) == repr(first)


@pytest.mark.parametrize("base", [enum.Enum, enum.StrEnum])
def test_enums_and_subclasses_are_their_plain_values(base):
    word, level = base("Word", {"KEY": "key", "OK": "ok"}), enum.IntEnum("Level", "LOW HIGH")
    text = type("Text", (str,), {})
    rows = [({word.KEY: word.OK, text("level"): level.LOW}, word.OK), ({"key": "no"}, level.HIGH)]
    model = sb.from_bytes(taught(sb.NaiveBayes(), rows * 3).to_bytes())
    assert repr(model.class_counts) == repr({"ok": 3.0, 2: 3.0})
    assert repr(model.attributes) == repr({"key": "categorical", "level": "categorical"})
    assert model.predict_one({"key": "ok"}) == "ok"


def test_behind_rivers_bag_of_words_with_no_declaration():
    rows = messages(1000)

    def right(model):
        answers = zip(prequential(model, rows), rows, strict=True)
        return sum(max(p, key=p.get, default=None) == y for p, (_, y) in answers)

    rivers = right(feature_extraction.BagOfWords(on="body") | naive_bayes.MultinomialNB())
    ours = feature_extraction.BagOfWords(on="body") | sb.NaiveBayes()
    assert right(ours) >= rivers - 5
    loaded = sb.from_bytes(ours[-1].to_bytes())
    assert loaded.predict_proba_one({"prize": 2}) == ours[-1].predict_proba_one({"prize": 2})
    weighted = taught(feature_extraction.TFIDF(on="body") | sb.NaiveBayes(), rows[:50])
    assert set(weighted[-1].attributes.values()) == {"count"}


def test_rivers_bag_of_words_in_batches_with_no_declaration():
    rows = messages(200)
    batched, single = (feature_extraction.BagOfWords() | sb.NaiveBayes() for _ in "ab")
    texts = pd.Series([x["body"] for x, _ in rows])
    batched.learn_many(texts, pd.Series([y for _, y in rows]))
    taught(single, [(x["body"], y) for x, y in rows])
    found = batched.predict_proba_many(texts[:1]).iloc[0].to_dict()
    assert found == pytest.approx(single.predict_proba_one(texts[0]))


def test_broken_unicode_is_learned_and_saved():
    model = taught(sb.NaiveBayes(), [({"a": "\ud800", "b": ["\ud800"], "c": "\ud800 a b c"}, 0)])
    assert sb.from_bytes(model.to_bytes()).inspect_one({"a": "\ud800"})["a"].status == "known"


def test_sparse_measurements_are_not_counts():
    rows = [
        ({f"sensor {i % 40}": i % 7 + 1, f"gauge {i % 23}": 3, "n": 2}, i % 2) for i in range(200)
    ]
    assert set(taught(sb.NaiveBayes(), rows).attributes.values()) == {"numeric"}


FRAMES = [list, pd.DataFrame, pl.DataFrame, pa.Table.from_pylist]


@pytest.mark.parametrize("convert", FRAMES)
def test_nested_values_are_their_flat_ones(make_exact, convert):
    nested, flat = [], []
    for amount, colour, y in zip(AMOUNTS, COLOURS, LABELS, strict=True):
        vector = [amount * k % 7 for k in range(1, 13)]
        items = [{"sku": colour}, {"sku": "gift"}]
        nested.append(({"card": {"limit": amount}, "e": vector, "items": items}, y))
        spread = {f"e.{k}": number for k, number in enumerate(vector)}
        flat.append(({"card.limit": amount, "items.sku": f"{colour} gift"} | spread, y))
    expected = prequential(make_exact(kinds={"items.sku": "text"}), flat)
    assert_same_answers(in_one_batch(make_exact(), nested, convert), expected, 1e-9)
    assert_same_answers(prequential(make_exact(), nested), expected, 1e-9)


@pytest.mark.parametrize("convert", FRAMES)
def test_an_embedding(make, convert):
    y = np.arange(120) % 2
    vectors = np.random.default_rng(0).normal(0.3 * y[:, None], size=(120, 1024))
    X, model = [{"e": vector, "tags": ["new"]} for vector in vectors.tolist()], make()
    model.learn_many(convert(X[:100]), y[:100])
    assert model.process(convert(X[100:])).best.tolist() == y[100:].tolist()
    assert model.predict_proba_one(X[-1] | {"e": vectors[-1]}) == model.predict_proba_one(X[-1])


def test_kinds_reach_into_nested_values():
    model = sb.NaiveBayes(kinds={"raw": "ignore", "codes": "bag", "n": "count"})
    x = {"raw": {"b": b"x"}, "codes": [3, 5], "n": {"a": 2}, "item_ids": (7,), "set": {"x", "y"}}
    model.learn_one(x, "a")
    assert model.attributes == {"codes": "bag", "item_ids": "bag", "set": "bag", "n.a": "count"}
    assert set(model.explain_one(x)["a"]) == {sb.PRIOR, *model.attributes}


def test_a_single_tag_and_a_list_of_tags_are_one_attribute():
    model = taught(sb.NaiveBayes(), [({"t": "red"}, "a"), ({"t": ["blue", "big"]}, "b")] * 5)
    assert [model.predict_one({"t": tags}) for tags in (["RED"], "blue")] == ["a", "b"]


def test_endless_nesting_is_refused():
    x = {}
    x["self"] = x
    with pytest.raises(ValueError, match="nested more than 100 deep"):
        sb.NaiveBayes().learn_one(x, "a")


def test_given_readings_are_kept_and_saved():
    model = sb.NaiveBayes()
    model.read_as({"v": sb.Reading("numeric", ",", {"-999"}), "at": sb.Reading("ignore")})
    cells = [-999, "-999", "1.000", "3.000", -999.0]
    for rows in (
        [{"v": cell, "at": 5} for cell in cells],
        pd.DataFrame({"v": [2000, -999] * 2 + [2000]}),
    ):
        model = sb.from_bytes(model.to_bytes())
        model.learn_many(rows, ["a"] * 5)
        assert model.statistics()["a"]["mean"] == {"v": 2000}


def test_what_the_model_makes_of_each_value():
    x = {"amount": 1.5, "rate": 0.5, "gap": 0.5, "card": {"country": "DE"}, "at": "2024-01-01"}
    model = taught(sb.NaiveBayes(), [(x | {"tags": ["a"]}, "ok")])
    asked = {"amount": "$2", "rate": "high", "gap": "N/A", "card": {"country": "XX"}, "new": 1}
    assert model.inspect_one(x | asked | {"tags": ["A", "b"]}) == {
        "amount": (2.0, "known"),
        "rate": ("high", "unreadable"),
        "gap": ("N/A", "missing"),
        "card.country": ("XX", "unknown value"),
        "at": ("2024-01-01", "ignored"),
        "new": (1, "unknown attribute"),
        "tags": (["A", "b"], "known"),
    }


@quick
@given(st.lists(st.text(st.characters(max_codepoint=127)) | st.just("Long" * 11)).map("".join))
def test_the_compiled_split_of_text_is_the_obvious_one(text):
    text = f"hello {text} there"
    found = re.findall(r"[a-z0-9_]{1,40}|\$", text.lower())
    model = taught(sb.NaiveBayes(kinds="text"), [({"t": "hello world"}, "a")] * 20)
    counted = taught(sb.NaiveBayes(kinds="count"), [({"hello": 1, "world": 1}, "a")] * 20)
    model.learn_one({"t": text}, "b")
    counted.learn_one(collections.Counter(found), "b")
    expected = counted.predict_proba_one(collections.Counter(found))
    assert model.predict_proba_one({"t": text}) == pytest.approx(expected)


@quick
@given(st.text(st.characters() | st.sampled_from("aé ß£😀ﬁ免İ①"), min_size=8))
def test_the_compiled_split_of_any_script_is_pythons(text):
    counts = collections.Counter(words(text))  # which also shows the characters to the reader
    model = taught(sb.NaiveBayes(kinds="text"), [({"t": "hello world"}, "a")] * 20)
    model.learn_one({"t": text}, "b")
    cells = model._core.schema.by_name["t"].cells
    assert {word: model._core.state.tallies.count[cells[word], 1] for word in counts} == counts
    assert cells.keys() == {"hello", "world", *counts}


def test_the_reader_leaks_no_references():
    tag, text = "a tag", "some words to split"
    model = taught(sb.NaiveBayes(), [({"t": f"{text} {i}", "b": ["x"]}, i % 2) for i in range(70)])
    counts = []
    for _ in range(2):
        for _ in range(2000):
            model.predict_proba_one({"t": text, "b": [tag]})
            model.predict_proba_one({"t": text, "b": [tag, {}]})
        counts.append((sys.getrefcount(tag), sys.getrefcount(text), sys.getallocatedblocks()))
    assert counts[1][:2] == counts[0][:2]
    assert counts[1][2] < counts[0][2] + 1000


WORDS = st.sampled_from(["red", "RED ", "blue", "k", "K", "NA", "EU", "none", "", "n/a", "007"])
POOLS = [
    st.floats(-100, 100, width=16),
    st.integers(0, 5),
    WORDS,
    st.integers(0, 10**6).map("id{}".format),
    st.integers(0, 10**6).map(lambda cents: european(cents / 100)),
    st.lists(WORDS | st.just("añ"), min_size=3, max_size=8).map(" ".join),
    st.integers(1_700_000_000, 1_700_001_000),
    st.lists(WORDS, max_size=3),
    st.lists(st.floats(-9, 9, width=16), min_size=2, max_size=3),
    st.fixed_dictionaries({"part": WORDS}),
    st.none(),
]


@st.composite
def streams(draw):
    """Each column draws on one pool, and from some row on perhaps on another."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    columns = {}
    for name in ("p", "q", "r_id")[: draw(st.integers(1, 3))]:
        pools = [
            draw(st.lists(draw(st.sampled_from(POOLS)), min_size=1, max_size=25)) for _ in "12"
        ]
        turn = draw(st.sampled_from([1, 5, 70, 120]))
        chosen = [pools[i >= turn] for i in range(120)]
        columns[name] = [pool[rng.integers(len(pool))] for pool in chosen]
    labels = rng.choice(np.array(["a", "b", None]), 120).tolist()
    return [({name: cells[i] for name, cells in columns.items()}, y) for i, y in enumerate(labels)]


@settings(quick, max_examples=60)
@given(streams(), st.sampled_from(["multinomial", "bernoulli"]), st.integers(1, 119))
def test_every_route_into_a_model_gives_the_same_answers(rows, form, cut):
    """The reference has no compiled reader."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schema, "MOST_CATEGORIES", 12)

        def one_by_one(model, rows):
            for x, y in rows:
                yield model.predict_proba_one(x)
                if y is not None:
                    model.learn_one(x, y)

        reference = sb.NaiveBayes(counts=form)
        reference._core.encoder.read = lambda *_: 0
        expected = list(one_by_one(reference, rows))
        assert_same_answers(list(one_by_one(sb.NaiveBayes(counts=form), rows)), expected, 1e-7)
        for convert in (list, lambda X: pd.DataFrame(X, dtype=object), pd.DataFrame):
            model = sb.NaiveBayes(counts=form)
            answers = in_one_batch(model, rows[:cut], convert)
            model = sb.from_bytes(model.to_bytes())
            assert_same_answers(answers + in_one_batch(model, rows[cut:], convert), expected, 1e-7)
            assert model.readings == reference.readings


def test_dicts_with_no_known_key_are_refused_as_a_frame_is():
    model = sb.NaiveBayes()
    model.learn_many([{"a": 1.5, "b": {"c": 1}}, {"a": 2.5, "b": {"c": 2}}], ["x", "y"])
    misnamed = [{"A": 1.5}, {"A": 2.5}]
    for predict in (model.predict_many, model.predict_proba_many):
        with pytest.raises(ValueError, match="none of the columns 'A'"):
            predict(misnamed)
    assert len(model.process(misnamed).best) == 2
    for rows in ([{"b": {"c": 1}}] * 2, [{"new": 1}, {"other": 1}], [{}, {}]):
        assert len(model.predict_many(rows)) == 2


def test_a_frame_of_mostly_gaps_teaches_what_its_rows_do():
    rows = [
        ({f"k{7 * i % 60}": i % 5 - 2, f"k{i % 59}": -0.5 * i, "c": "xyz"[i % 3]}, "ab"[i % 2])
        for i in range(400)
    ]
    answers = prequential(sb.NaiveBayes(), rows)
    assert_same_answers(in_one_batch(sb.NaiveBayes(), rows, pd.DataFrame), answers, 1e-9)
