"""Predictions for a file's rows, as CSV or as the service's JSON messages."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import streambayes as sb
from consumers.files.dataset import Batch
from consumers.files.models import process
from consumers.messages.predictions import encode_predictions, json_keys

Answered = Iterable[tuple[pa.Array, sb.Answers]]


def answer(model: sb.BayesClassifier, batches: Iterable[Batch], numbered: bool) -> Iterator[Any]:
    """Each batch's ids, or its row numbers from 1, with the model's answers."""
    row = 0
    for batch in batches:
        end = row + batch.rows
        answers = process(model, batch.features, None, True, range(row, end))
        yield pa.arange(row + 1, end + 1) if numbered else batch.ids, answers
        row = end


def write_json(answered: Answered, sink: BinaryIO) -> None:
    for ids, answers in answered:
        sink.write(b"\n".join([*encode_predictions(ids.to_pylist(), answers), b""]))


def write_csv(answered: Answered, id_name: str, classes: list[Any], sink: BinaryIO) -> None:
    keys = json_keys(classes)
    names = _inert(pa.array([id_name, "prediction", *(f"p({key})" for key in keys)])).to_pylist()
    header = pa.table([pa.nulls(0)] * len(names), names)
    pyarrow.csv.write_csv(header, sink)
    labels = _inert(pa.array(keys))
    for ids, answers in answered:
        columns = [_inert(ids), labels.take(answers.best), *answers.probabilities.T]
        pyarrow.csv.write_csv(
            pa.table(columns, names), sink, pyarrow.csv.WriteOptions(include_header=False)
        )


def _inert(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not pa.types.is_string(cells.type):
        return cells
    number = pc.match_substring_regex(cells, r"^[-+][0-9]+(\.[0-9]+)?$")
    guarded = pc.replace_substring_regex(cells, r"^(\s*[-+=@]|[\t\r])", r"'\1")
    return pc.if_else(number, cells, guarded)
