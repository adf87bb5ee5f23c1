"""Lists, dates and spellings in the cells of a table."""

import datetime
import io
import json

import pandas as pd
import pytest
import xlsxwriter

import streambayes as sb
from tests.consumers.files.tables import csv, records

LISTS = pd.DataFrame(
    {
        "tags": [None, ["a", "b, c"], [], ["d"]] * 5,
        "vector": [[0.5, 1.0], [2.5, 3.0], None, [4.5, 1e-9]] * 5,
        "label": ["x", "y"] * 10,
    }
)


@pytest.mark.parametrize("spell", [str, json.dumps])
def test_cells_may_hold_lists(read, spell):
    lists = {name: LISTS[name].map(spell, na_action="ignore") for name in ("tags", "vector")}
    assert read(csv(LISTS.assign(**lists)))[0] == records(LISTS)


def test_a_model_of_such_cells_answers_events_with_lists(cli, tmp_path):
    (tmp_path / "data.csv").write_text(csv(LISTS))
    (tmp_path / "new.csv").write_text(csv(LISTS[["vector", "tags"]]))
    cli("train", "data.csv", "--model", "naive", "--out", "model")
    lines = cli("predict", "new.csv", "--model-file", "model", "--json").stdout.splitlines()
    model = sb.load(tmp_path / "model")
    assert model.attributes == {"tags": "bag", "vector.0": "numeric", "vector.1": "numeric"}
    for line, row in zip(lines, records(LISTS), strict=True):
        assert json.loads(line)["probabilities"] == pytest.approx(model.predict_proba_one(row))


def test_other_brackets_and_named_categories_stay_text(read):
    frame = pd.DataFrame({"age": ["[0-10)", "[10-20)"], "bin": ["[0, 5]", "[5, 9]"]})
    frame["label"] = ["[1]", "[2]"]
    request = {"kinds": {"bin": "categorical"}}
    assert read(csv(frame), request=request, header=True)[0] == records(frame)


def test_a_workbook_has_dates_and_durations(read):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["day", "wait", "label"])
        for row in (1, 2):
            day = datetime.date(1970, 4, row)
            sheet.write(row, 0, day, book.add_format({"num_format": "dd/mm/yyyy"}))
            sheet.write(row, 1, 0.75 * row, book.add_format({"num_format": "[h]:mm"}))
            sheet.write(row, 2, "ab"[row - 1])
    rows, _ = read(file.getvalue(), request={"kinds": {"day": "numeric"}})
    assert rows[1] == {"day": 91 * 86_400, "wait": 36 * 3_600, "label": "b"}


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["not fraud", "Not_Fraud", "not-fraud", "not fraud"], ["not fraud"] * 4),
        (["A", "A-", "1-2", "1 2"], ["A", "A-", "1-2", "1 2"]),
        (["1", "TRUE", "0", "false"], [1, 1, 0, 0]),
    ],
)
def test_labels_that_differ_in_spelling(read, written, labels):
    rows, _ = read(csv(pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5], "label": written})))
    assert [row["label"] for row in rows] == labels


@pytest.mark.parametrize("name", ["S.No", "Sr. No.", "serial_number"])
def test_a_sample_of_numbered_rows_loses_its_numbers(read, payments, name):
    sample = payments.sample(70, random_state=0)
    assert read(sample.to_csv(index_label=name))[0] == records(sample)


def test_json_rows_under_their_index(read, payments):
    assert read(payments.to_json(orient="index"))[0] == records(payments)


def test_sparse_json_keeps_each_value_in_its_row(read):
    given = [{f"k{i % 60}": i + 0.5, f"w{i % 7}": "ab"[i % 2], "label": "a"} for i in range(180)]
    rows, _ = read("\n".join(map(json.dumps, given)))
    assert [{name: v for name, v in row.items() if v is not None} for row in rows] == given
