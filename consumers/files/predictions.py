"""Predictions for a file's rows, as CSV or as the service's JSON messages."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

import streambayes as sb
from consumers.files.dataset import Batch
from consumers.files.models import Model, process_by_key
from consumers.files.notes import Notes
from consumers.messages.predictions import encode_predictions, json_keys

_WITHOUT_HEADER = pyarrow.csv.WriteOptions(include_header=False)


class Group(NamedTuple):
    """The rows of a batch that one model answered. That is all of them, but for a `PerKey`."""

    rows: np.ndarray
    answers: sb.Answers
    decisions: sb.Decisions | None


Answered = Iterable[tuple[pa.Array, list[Group]]]


def answer(
    model: Model,
    rule: sb.MinimumRisk | None,
    batches: Iterable[Batch],
    numbered: bool,
    notes: Notes,
) -> Iterator[tuple[pa.Array, list[Group]]]:
    """Each batch's ids, or its row numbers from 1, with the model's answers."""
    first = 0
    unanswered = 0
    for batch in batches:
        end = first + batch.rows
        groups = []
        for rows, answers in process_by_key(model, batch.features, range(first, end)):
            decisions = rule.decide(answers, batch.features.take(rows)) if rule else None
            groups.append(Group(rows, answers, decisions))
            unanswered += 0 if answers.classes else len(rows)
        yield pa.arange(first + 1, end + 1) if numbered else batch.ids, groups
        first = end
    if unanswered:
        notes.add(f"Rows whose key has no model, and so get no prediction: {unanswered:,}.")


def write_json(answered: Answered, sink: BinaryIO) -> None:
    for ids, groups in answered:
        lines = np.empty(len(ids), object)
        for rows, answers, decisions in groups:
            lines[rows] = encode_predictions(ids.take(rows).to_pylist(), answers, decisions)
        sink.write(b"\n".join([*lines, b""]))


def write_csv(
    answered: Answered, id_name: str, classes: list[Any], decides: bool, sink: BinaryIO
) -> None:
    """The probability of a class that a row's own model lacks is left empty."""
    chosen = ["prediction", "decision"] if decides else ["prediction"]
    names = [id_name, *chosen, *(f"p({key})" for key in json_keys(classes))]
    names = _inert(pa.array(names)).to_pylist()
    pyarrow.csv.write_csv(pa.table([pa.nulls(0)] * len(names), names), sink)
    for ids, groups in answered:
        columns = [
            _inert(ids),
            _chosen(groups, [(g.answers.classes, g.answers.best) for g in groups]),
        ]
        if decides:
            choices = [(g.decisions.options, g.decisions.best) for g in groups if g.decisions]
            columns.append(_chosen(groups, choices))
        columns += _probabilities(groups, classes, len(ids))
        pyarrow.csv.write_csv(pa.table(columns, names), sink, _WITHOUT_HEADER)


def _chosen(groups: list[Group], choices: list[tuple[list[Any], np.ndarray]]) -> pa.Array:
    """Each row's choice as text, from its group's options and the index of the best."""
    texts: list[str | None] = []
    indexes = np.empty(sum(len(group.rows) for group in groups), np.int64)
    for group, (options, best) in zip(groups, choices, strict=True):
        indexes[group.rows] = len(texts) + 1 + best
        texts += [None, *json_keys(options)]
    return _inert(pa.array(texts, pa.string())).take(indexes)


def _probabilities(groups: list[Group], classes: list[Any], rows: int) -> list[pa.Array]:
    positions = {label: position for position, label in enumerate(classes)}
    if len(groups) == 1 and groups[0].answers.classes == classes:
        return list(map(pa.array, groups[0].answers.probabilities.T))
    table = np.full((len(classes), rows), np.nan)
    for group in groups:
        own = np.array([positions[label] for label in group.answers.classes], int)
        table[np.ix_(own, group.rows)] = group.answers.probabilities.T
    return [pa.array(column, mask=np.isnan(column)) for column in table]


def _inert(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not pa.types.is_string(cells.type):
        return cells
    number = pc.match_substring_regex(cells, r"^[-+][0-9]+(\.[0-9]+)?$")
    guarded = pc.replace_substring_regex(cells, r"^(\s*[-+=@]|[\t\r])", r"'\1")
    return pc.if_else(number, cells, guarded)
