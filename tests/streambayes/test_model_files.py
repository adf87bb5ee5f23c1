import copy
import json
import os
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import streambayes as sb
from streambayes import model_file
from tests.streambayes.streams import (
    MAKERS,
    as_rows,
    assert_same_answers,
    blobs,
    mixed,
    prequential,
    taught,
)

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.mark.parametrize("half_life", [None, 3])
@pytest.mark.parametrize("rows", [mixed(400), as_rows(*blobs(400, 40, spread=0.1))])
def test_a_loaded_model_goes_on_exactly(make, rows, half_life, tmp_path):
    model = make(half_life=half_life, kinds={"flag": "categorical"})
    prequential(model, rows[:251])
    model.save(tmp_path / "model")
    twins = [sb.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), copy.deepcopy(model)]
    twins.append(model.clone(include_attributes=True))
    expected = prequential(model, rows[251:])
    for twin in twins:
        assert repr(twin) == repr(model)
        assert prequential(twin, rows[251:]) == expected


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize("series", ["v1", "v1-forgetting"])
def test_version_1_files_open_whole(series, name):
    recorded = json.loads((FIXTURES / f"{series}.json").read_text())
    model = sb.load(FIXTURES / f"{series}-{name}.model")
    tolerance = 1e-4 if name == "adaptive" else 1e-7  # no expert now goes below e^-12
    assert_same_answers(prequential(model, recorded["rows"]), recorded["answers"][name], tolerance)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: b"", "not a streambayes model"),
        (lambda data: pickle.dumps({"a": 1}), "not a streambayes model"),
        (lambda data: data[:20], "truncated"),
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:-9] + b"x" + data[-8:], "checksum"),
        (lambda data: data[:8] + b"\x63" + data[9:], "version 99.*upgrade"),
    ],
)
def test_a_bad_file_gets_a_clear_error(spoil, message, tmp_path):
    (tmp_path / "bad").write_bytes(spoil(taught(sb.NaiveBayes(), mixed(30)).to_bytes()))
    with pytest.raises(sb.ModelFileError, match=f"bad: .*{message}"):
        sb.load(tmp_path / "bad")


def test_a_kind_that_is_not_imported_is_named(monkeypatch):
    data = sb.NaiveBayes().to_bytes()
    monkeypatch.delitem(model_file.KINDS, "naive")
    with pytest.raises(sb.ModelFileError, match="'naive' is unknown; first import"):
        sb.from_bytes(data)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    (tmp_path / "model").write_bytes(b"old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        sb.NaiveBayes().save(tmp_path / "model")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("model", b"old")]


def scramble(rng, value):
    """`value` with one thing inside it replaced."""
    if isinstance(value, dict | list) and value and rng.random() < 0.9:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = scramble(rng, value[key])
        return value
    if isinstance(value, np.ndarray):
        value = value.copy()
        if value.size and rng.random() < 0.8:
            wild = rng.choice([-1, 0, 1, 2, 7, 10**9, 2**62])
            value.flat[rng.randrange(value.size)] = np.array(wild).astype(value.dtype)
            return value
        return np.append(value, 1)
    return rng.choice([None, -1, 0, 1, 10**12, 1.5, "text", [], [[]], {}, [0, 0]])


def test_forged_files_give_a_clear_error_or_a_usable_model(make):
    """Each has a right checksum, so only the reader's own checks protect the kernels."""
    rows = [(x | {"body": f"{y} word{i % 9}"}, y) for i, (x, y) in enumerate(mixed(90))]
    data = taught(make(kinds={"body": "text"}, counts="bernoulli"), rows).to_bytes()
    rng, refused = random.Random(0), 0
    for _ in range(int(os.environ.get("FUZZ_FILES", 400))):
        parts = model_file.decode(data)[1]
        chosen = rng.randrange(2)
        if not isinstance(scramble(rng, parts[chosen]), dict):
            continue
        try:
            model = sb.from_bytes(model_file.encode(parts))
        except sb.ModelFileError:
            refused += 1
            continue
        with np.errstate(all="ignore"):
            assert len(prequential(model, rows[:20])) == len(
                prequential(model.merge(model), rows[:20])
            )
    assert refused > 50
