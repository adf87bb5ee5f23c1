"""Stray labels and one-off values go away by themselves, and what is real stays."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import streambayes as sb
from streambayes import limits
from streambayes.inputs import schema
from tests.streambayes.streams import accuracy, assert_agree, prequential, taught, two_classes


def one_offs(n, first=0):
    return [(x, f"id {first + i}") for i, (x, _) in enumerate(two_classes(n, seed=7))]


def learn(model, rows):
    return model.process([x for x, _ in rows], [y for _, y in rows])


def ids(n, first=0):
    return pd.DataFrame({f"id{j}": [f"v{first + i}" for i in range(n)] for j in range(4)})


@pytest.mark.parametrize("burst", [30, 1000, 1013])
def test_a_burst_of_one_off_labels_is_forgotten(make, burst):
    model = taught(make(), two_classes(300))
    size = len(model.to_bytes())
    taught(model, one_offs(burst))
    assert len(model.classes) <= limits.MOST_CLASSES
    real = [({"u": 40.0 + i, "v": -30.0 - i}, "new") for i in range(5)]
    taught(model, real + two_classes(1250, seed=1))
    assert sorted(model.classes) == ["a", "b", "new"]
    assert model.dropped["classes"] == burst
    assert model.predict_one({"u": 42.0, "v": -32.0}) == "new"
    assert accuracy(model, two_classes(200, seed=2)) > 0.97
    assert len(model.to_bytes()) < 6 * size  # windows have filled meanwhile


@pytest.mark.parametrize("make", [sb.NaiveBayes, sb.WeightedNaiveBayes, sb.GaussianBayes])
def test_batches_drop_classes_where_single_rows_do(make, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CLASSES", 60)
    returning = one_offs(3)
    rows = two_classes(90) + one_offs(50) + two_classes(400) + one_offs(30, 50) + returning
    rows += two_classes(1400) + returning
    expected = prequential(make(), rows)
    model = make()
    for part in (slice(0, 200), slice(200, None)):
        answers = learn(model, rows[part])
        for i, single in enumerate(expected[part]):
            known = answers.known[i]
            found = dict(zip(answers.classes, answers.probabilities[i, :known], strict=False))
            assert found == pytest.approx(dict.fromkeys(found, 0) | single, abs=1e-9)
            assert not known or single[answers.classes[answers.best[i]]] == max(single.values())
        model = sb.from_bytes(model.to_bytes())
    assert model.class_counts == taught(make(), rows).class_counts


def test_what_is_left_is_what_the_real_rows_teach():
    real = two_classes(1500)
    model = taught(sb.NaiveBayes(), real[:100] + one_offs(200) + real[100:])
    assert_agree(model, taught(sb.NaiveBayes(), real), real[:50])


@pytest.mark.parametrize("skew", [0, 1])
def test_many_real_classes_are_left_alone(skew):
    shares = np.arange(1, 901.0) ** -skew
    y = np.random.default_rng(0).choice(900, 8000, p=shares / shares.sum())
    model = sb.NaiveBayes()
    model.learn_many(np.zeros((len(y), 1)), y)
    assert sorted(model.classes) == sorted(set(y))


def test_a_rare_class_is_kept_however_long_it_stays_away():
    model = sb.NaiveBayes()
    learn(model, [({}, "once"), *two_classes(5000)])
    assert "once" in model.classes
    learn(model, [({}, "twice"), ({}, "twice"), *one_offs(100), *two_classes(5000)])
    assert "twice" in model.classes


def test_only_real_classes_or_one_batch_can_use_up_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MOST_CLASSES", 20)
    model = sb.NaiveBayes()
    with pytest.raises(sb.BadRows, match="limit of") as refusal:
        model.process([{}] * 22, [*range(21), 5])
    assert list(refusal.value.reasons) == [20]
    model.learn_many([{}] * 200, [*range(20)] * 10)
    with pytest.raises(ValueError, match="limit of"):
        model.learn_one({}, "one more")
    assert model.classes == list(range(20))


def test_an_idle_shard_loses_its_strays_as_it_ages():
    idle = taught(sb.NaiveBayes(), two_classes(50) + one_offs(100))
    idle.age(1000)
    assert sorted(idle.classes) == ["a", "b"]


def test_a_merge_keeps_to_the_limit():
    parts = [taught(sb.NaiveBayes(), two_classes(50) + one_offs(600, 600 * i)) for i in range(2)]
    merged = parts[0].merge(parts[1])
    assert {"a", "b"} < set(merged.classes)
    assert len(merged.classes) + merged.dropped["classes"] == 1202
    assert len(merged.classes) <= limits.MOST_CLASSES


def test_one_off_labels_cost_neither_memory_nor_categories(monkeypatch):
    monkeypatch.setattr(limits, "MOST_TABLE_BYTES", 8 << 20)
    model = sb.NaiveBayes()
    model.learn_many(ids(2000), np.arange(2000) % 2)
    learn(model, one_offs(900))
    assert model.nbytes < 4 << 20
    assert model.dropped["categories"] == 0


def test_real_classes_times_cells_are_bounded_in_bytes(monkeypatch):
    monkeypatch.setattr(limits, "MOST_TABLE_BYTES", 1 << 20)
    model = sb.NaiveBayes()
    model.learn_many([{}] * 200, np.arange(200) // 2)
    for first in range(0, 2000, 100):
        model.learn_many(ids(100, first), np.arange(100))
        assert model.nbytes < 1.5 * 2**20
    assert len(model.classes) == 100
    assert model.dropped["categories"] > 6000


def test_what_says_most_outlasts_what_is_common(make, monkeypatch):
    monkeypatch.setattr(schema, "MOST_CATEGORIES", 1024)
    model = taught(make(), [({"device": "stolen"}, "fraud")] * 3)
    devices = np.random.default_rng(0).integers(1300, size=13_000)
    model.learn_many([{"device": f"d{d}"} for d in devices], ["ok"] * len(devices))
    assert model.dropped["categories"] >= 512
    assert "device" in model.explain_one({"device": "stolen"})["fraud"]
    stolen, unknown = (model.predict_proba_one({"device": d})["fraud"] for d in ("stolen", "?!"))
    assert stolen >= unknown
    assert sb.from_bytes(model.to_bytes()).dropped == model.dropped


def test_saving_and_loading_copy_a_model_at_most_once(tmp_path):
    model = sb.NaiveBayes()
    model.learn_many(ids(3000), np.arange(3000) // 10)
    size = len(model.to_bytes())

    def peak(call):
        tracemalloc.start()
        call()
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most / size

    assert peak(lambda: model.save(tmp_path / "model")) < 0.2
    assert peak(model.to_bytes) < 1.3
    assert peak(lambda: sb.load(tmp_path / "model")) < 2.2


def test_a_burst_that_was_cut_for_its_size_is_forgotten_too(monkeypatch):
    monkeypatch.setattr(limits, "MOST_TABLE_BYTES", 1 << 20)
    start = sb.NaiveBayes()
    start.learn_many(ids(500), np.arange(500) % 2)
    for burst in range(100, 125, 3):
        model = start.copy()
        learn(model, one_offs(burst) + [({}, 0)] * 1250)
        assert model.classes == [0, 1]


@pytest.mark.parametrize("established", [0, 20])
def test_large_real_classes_that_come_in_turn_are_all_learned(established, monkeypatch):
    monkeypatch.setattr(limits, "MOST_TABLE_BYTES", 1 << 16)
    model = sb.NaiveBayes()
    X = np.random.default_rng(0).normal(size=(660, 50))
    model.learn_many(X[:established], ["old"] * established)
    model.learn_many(X, np.arange(660) % 110)
    rows = [model.class_counts.get(label, 0) for label in range(110)]
    assert min(rows) >= (4 if established else 6)
