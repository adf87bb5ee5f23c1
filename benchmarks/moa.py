"""`predict_learn_many` beside MOA on a warm JVM. Needs Java, and Maven to fetch MOA's jar once."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

import streambayes as sb
from benchmarks import data
from benchmarks.measure import batch_us, print_table
from tests.broker.jars import CACHE, COPY

VERSION = "2024.07.0"
NAIVE_BAYES = "moa.classifiers.bayes.NaiveBayes"
FOREST = "moa.classifiers.meta.AdaptiveRandomForest -s 100"
STREAMS = ["weather", "elec2", "covtype", "insects_gradual"]
FOREST_ROWS = 8_000


def _jar() -> Path:
    jar = CACHE / f"moa-{VERSION}.jar"
    for tool in ["java"] if jar.exists() else ["java", "mvn"]:
        if not shutil.which(tool):
            raise SystemExit(f"MOA needs a JDK and Maven; not on PATH: {tool}")
    if not jar.exists():
        artifact = f"-Dartifact=nz.ac.waikato.cms.moa:moa:{VERSION}"
        goal = COPY.removesuffix("-dependencies")
        subprocess.run(
            ["mvn", "-q", "-B", goal, artifact, f"-DoutputDirectory={CACHE}"], check=True
        )
    return jar


def _write_arff(frame: pd.DataFrame, path: Path) -> None:
    """Categories are numbered in order of appearance, so an empty vote is the first label."""
    header, columns = ["@relation stream"], {}
    for number, (name, column) in enumerate(frame.items()):
        kind = "numeric"
        if name == "label" or not pd.api.types.is_numeric_dtype(column):
            codes = {value: f"v{i}" for i, value in enumerate(column.dropna().unique())}
            column, kind = column.map(codes), "{" + ",".join(codes.values()) + "}"
        header.append(f"@attribute a{number} {kind}")
        columns[number] = column
    rows = pd.DataFrame(columns).to_csv(header=False, index=False, na_rep="?")
    path.write_text("\n".join([*header, "@data", rows]))


def run_moa(
    learner: str, frames: Sequence[pd.DataFrame], seconds: float = 1.0
) -> list[tuple[float, float]]:
    """Accuracy and CPU microseconds a row on each frame, whose last column is `label`."""
    program = Path(__file__).with_name("Prequential.java")
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{i}.arff") for i in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            _write_arff(frame, path)
        command = ["java", "-cp", _jar(), program, learner, str(seconds), *paths]
        lines = subprocess.check_output(command, text=True).splitlines()
    return [(float(accuracy), float(us)) for accuracy, us in map(str.split, lines)]


def _compare(
    learner: str, ours: type[sb.BayesClassifier], rows: int | None
) -> Iterator[list[object]]:
    frames = [data.stream(name)[:rows] for name in STREAMS]
    for name, frame, (accuracy, us) in zip(STREAMS, frames, run_moa(learner, frames), strict=True):
        labels = frame.pop("label")
        our_us = batch_us(ours, frame, labels)
        answers = ours().process(frame, labels.tolist())
        guesses = pd.Series(answers.classes).take(answers.best.clip(0)).to_numpy()
        ours_right = f"{(guesses == labels.to_numpy()).mean():.1%}"
        yield [name, len(frame), f"{accuracy:.1%}", ours_right, us, our_us, us / our_us]


def main() -> None:
    for peer, learner, ours, rows in [
        ("NaiveBayes", NAIVE_BAYES, sb.NaiveBayes, None),
        ("Adaptive Random Forest of 100 trees", FOREST, sb.AdaptiveBayes, FOREST_ROWS),
    ]:
        print_table(
            f"{ours.__name__} beside the {peer} of MOA {VERSION}. Times are CPU us a row.",
            ["stream", "rows", "MOA right", "ours right", "MOA time", "our time", "times faster"],
            _compare(learner, ours, rows),
        )
