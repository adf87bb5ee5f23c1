"""What follows from a component's declarations, and the engine beneath them."""

import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import streambayes as sb
from streambayes import migrations, model_file
from streambayes.classifiers.recipe import Recipe
from streambayes.engine import compiler
from streambayes.engine.block import Block
from streambayes.engine.compiler import entry_point, inlined, kernel
from streambayes.engine.fields import Array, Extent, Part, Scalar
from streambayes.engine.storing import stored_fields
from streambayes.evidence.component import Component
from streambayes.evidence.counts import CATEGORIES
from streambayes.evidence.state import State
from streambayes.evidence.terms import add_shared_term
from tests.streambayes.streams import MAKERS, mixed, taught

STORED_NAMES = Path(__file__).with_name("fixtures") / "stored-names.json"


class Log(Block):
    """Every label learned, and the number of answers given."""

    room = Extent("logged", start=2, stored="room")
    count = Scalar(int, upto="logged", stored="count")
    label = Array("logged", dtype=np.int64, fill=-1, refers="classes", stored="label")
    answers = Scalar(int, start=100, stored="answers")


class LogState(State):
    log = Part(Log, stored="log")


@inlined
def _favour_the_latest(state, role):
    k = add_shared_term(state.terms, role)
    if state.log.count:
        state.terms.evidence[state.log.label[state.log.count - 1], k] = 20.0


@inlined
def _count_answer(state, step):
    state.log.answers += 1


@inlined
def _log(state, step):
    log = state.log
    log.label[log.count] = step.label
    log.count += 1
    if log.count == log.room:
        log.room *= 2


LOG = Component(
    LogState, row_roles=("latest",), score=_favour_the_latest, answer=_count_answer, learn=_log
)
LOGGING = Recipe(LOG)


class Logger(sb.BayesClassifier):
    kind = "logger"

    def __init__(self):
        self._build(LOGGING)


def test_a_block_grows_as_it_asks():
    labels = [i % 3 for i in range(64)]
    model = taught(Logger(), [({}, y) for y in labels[:8]])
    model = sb.from_bytes(model.to_bytes())
    answers = model.process([{}] * 56, labels[8:])
    assert answers.best.tolist() == labels[7:-1]
    assert model.predict_one({}) == labels[-1]
    log = model.merge(Logger())._core.state.log
    assert log.label.tolist() == labels + [-1] * 64
    assert log.answers == 100 + 56 + 1


def test_a_migration_can_give_defaults(monkeypatch):
    data = taught(sb.NaiveBayes(), [({}, "a")]).to_bytes()
    description, arrays, _ = model_file.decode(data)[1]
    older = model_file.Contents(description | {"kind": "logger", "arguments": {}}, arrays)
    with pytest.raises(sb.ModelFileError, match=r"log\.room is missing"):
        sb.from_bytes(model_file.encode(older))
    data = model_file.encode(older)
    defaults = {"log": None, "log.room": 4}
    monkeypatch.setattr(migrations, "VERSION", 3)
    monkeypatch.setitem(migrations._STEPS, 2, lambda contents: contents._replace(defaults=defaults))
    log = sb.from_bytes(data)._core.state.log
    assert (log.label.tolist(), log.answers) == ([-1] * 4, 100)


def test_roles_and_capacity_follow_from_declarations():
    recipe = Recipe(Component(needs=(LOG,), attribute_roles=("p", "q")), LOG, CATEGORIES)
    assert recipe.roles == ["prior", "latest", "p", "q", "category"]
    assert recipe.most_terms(attributes=10) == 32


def test_declarations_that_clash_or_lack_a_name_are_refused():
    class Unnamed(State):
        other = Part(Log)

    class SameStoredName(State):
        other = Part(Log, stored="log")

    class SameAttribute(State):
        log = Part(Log, stored="other")

    for component, message in [
        (Component(row_roles=("latest",)), "the role 'latest'"),
        (Component(Unnamed), "need a name for model files"),
        (Component(SameStoredName), "the stored name 'log.room'"),
        (Component(SameAttribute), "both declare 'log'"),
    ]:
        with pytest.raises(TypeError, match=message):
            Recipe(LOG, component)


def stored_names():
    """The format of each classifier's file. `python -m` this module to record it."""
    found = {}
    for name, make in MAKERS.items():
        core = make()._core
        arrays = {
            stored: " ".join(map(str, [field.dtype, *getattr(field, "axes", ())]))
            for stored, _, field in stored_fields(core.state)
        }
        found[name] = {"roles": " ".join(core.recipe.roles)} | dict(sorted(arrays.items()))
    common = dict(sorted(set.intersection(*(set(each.items()) for each in found.values()))))
    own = {name: {k: v for k, v in each.items() if k not in common} for name, each in found.items()}
    return {"version": model_file.VERSION, "common": common} | own


def test_stored_names_are_pinned():
    """Once released, a change to these needs a new version and a step in migrations.py."""
    assert stored_names() == json.loads(STORED_NAMES.read_text())


def test_safetensors_reads_a_model_file():
    data = taught(sb.GaussianBayes(), mixed(50)).to_bytes()
    theirs = safetensors.numpy.load(data[44:])
    for name, array in model_file.decode(data)[1].arrays.items():
        np.testing.assert_array_equal(theirs[name], array, strict=True)


def test_the_cache_tells_kernels_apart_by_what_they_call(tmp_path, monkeypatch, caplog):
    """This covers the private parts of numba that engine/cache.py uses."""
    monkeypatch.setattr(compiler._numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiler._numba.config, "CACHE_LOCATOR_CLASSES", "")

    def compiled(constant):
        inner = kernel(lambda log: log.answers + constant)

        def outer(log):
            return inner(log)

        return entry_point(outer, Log, notice=f"compiling {constant}")

    log = Log()
    with caplog.at_level(logging.INFO, "streambayes"):
        assert [compiled(constant)(log.address) for constant in (1, 2, 1)] == [101, 102, 101]
    assert caplog.messages == ["compiling 1", "compiling 2"]


def test_bounds_can_be_checked(tmp_path):
    (tmp_path / "overrun.py").write_text(
        "import numpy as np\n"
        "from streambayes.engine import block, compiler, fields\n"
        "class Table(block.Block):\n"
        "    cell = fields.scratch(2, 3)\n"
        "def overrun(table):\n"
        "    return table.cell[0][3]\n"
        "table = Table(cell=np.zeros((2, 3)))\n"
        "compiler.entry_point(overrun, Table)(table.address)\n"
    )
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run([sys.executable, tmp_path / "overrun.py"], env=env, capture_output=True)
    assert b"IndexError: an index is out of bounds in the kernel overrun" in done.stderr


def test_arrow_is_imported_only_for_a_frame():
    code = "import sys, numpy as np, streambayes as sb\n"
    code += "sb.NaiveBayes().learn_many(np.eye(2), np.arange(2))\n"
    code += "sb.NaiveBayes().learn_many([{'a': 'b'}], ['c'])\n"
    code += "assert 'pyarrow' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


if __name__ == "__main__":
    STORED_NAMES.write_text(json.dumps(stored_names(), indent=2) + "\n")
