import gzip
import json
import re

import pandas as pd
import pytest

from consumers.errors import UserError
from tests.consumers.files.tables import csv, records


def grouped(frame, thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    amount = frame["amount"].map(lambda v: f"{v:,.2f}".translate(marks), na_action="ignore")
    return frame.assign(amount=amount)


def envelopes(frame):
    events = [{"label": row.pop("label"), "features": row} for row in records(frame)]
    return "\n".join(map(json.dumps, events))


def some_envelopes(frame):
    """Every other event is flat. The rest have fields beside the envelope, one of them a twin."""
    events = records(frame)
    for event in events[::2]:
        features = {name: event.pop(name) for name in frame.columns[:-1]}
        event |= {"features": features, "amount": 5}
    return "\n".join(map(json.dumps, events))


FORMS = {
    "csv": csv,
    "tsv": lambda f: csv(f, sep="\t"),
    "gzip": lambda f: gzip.compress(csv(f).encode()),
    "parquet": lambda f: f.to_parquet(),
    "json lines": lambda f: f.to_json(orient="records", lines=True),
    "json array": lambda f: f.to_json(orient="records", indent=2),
    "json envelopes": envelopes,
    "some envelopes": some_envelopes,
    "fields beside envelopes": lambda f: envelopes(f).replace(
        '{"l', '{"outcome": 1, "items": 0, "l'
    ),
    "files joined": lambda f: "\ufeff" + csv(f[:100]) + "\ufeff" + csv(f[100:]),
    "bom and crlf": lambda f: "\ufeff" + csv(f).replace("\n", "\r\n"),
    "utf-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "mixed line ends": lambda f: csv(f).replace("\n", "\r\n", 7),
    "decimal comma": lambda f: csv(f, sep=";", decimal=","),
    "thousands commas": lambda f: csv(grouped(f, ",", ".")),
    "thousands points": lambda f: csv(grouped(f, ".", ","), sep=";"),
    "title": lambda f: "Payments, 2024\n\n" + csv(f),
    "padded title": lambda f: "Payments,,,\n,,,\n" + csv(f),
    "blank rows": lambda f: csv(f).replace("\n", "\n\n  \n,,,\n", 3) + "\n\n",
    "NA": lambda f: csv(f, na_rep="NA"),
    "question mark": lambda f: csv(f, na_rep="?"),
    "header case": lambda f: csv(f.rename(columns=lambda name: name.upper() + " ")),
    "quoted": lambda f: csv(f, quoting=1),
    "trailing separator": lambda f: csv(f).replace("\n", ",\n"),
    "pandas index": lambda f: f.to_csv(),
    "id": lambda f: csv(f.assign(ID=f.index * 7919 % 1000)),
    "other ids": lambda f: csv(
        f.assign(order_id=f.index * 7919 % 1000, key="k" + f.index.astype(str))
    ),
    "serials": lambda f: csv(
        f.assign(
            invoice=(f.index % 7 + 1).to_numpy().cumsum(),
            account=[f"{i * 7919 % 1000:06}" for i in f.index],
        )
    ),
    "times": lambda f: csv(
        f.assign(
            at=pd.date_range("2024-01-01", periods=len(f), freq="h"),
            day=pd.date_range("2024-01-01", periods=len(f)).strftime("%d.%m.%Y"),
            epoch=1_700_000_000 + f.index // 3,
        )
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_rows(read, payments, form):
    assert read(FORMS[form](payments))[0] == records(payments)


@pytest.mark.parametrize("form", ["csv", "parquet", "json lines"])
def test_names_are_neither_sql_nor_patterns(read, payments, tmp_path, form):
    payments = payments.rename(columns={"amount": "a\"'); select 1 --", "items": "{b}.*"})
    payments.head(5).to_parquet(tmp_path / "it's 1=1")
    assert read(FORMS[form](payments), "it's [1]=*")[0] == records(payments)


@pytest.mark.parametrize("form", ["csv", "json lines"])
def test_types_that_change_late_lose_no_rows(read, form):
    rows = 60_000
    frame = pd.DataFrame(
        {
            "x": [i % 97 for i in range(rows - 2)] + [0.5, "broken"],
            "grade": ["1"] * 25_000 + ["high", "low"] * 17_500,
            "late": [None] * (rows - 1) + ['a, "b"'],
            "label": [0, 1] * (rows // 2 - 1) + [0, "other"],
        }
    )
    found, notes = read(FORMS[form](frame))
    assert len(found) == rows
    assert found[0] == {"x": 0, "grade": "1", "late": None, "label": "0"}
    assert found[-2]["x"] == 0.5
    assert found[-1].pop("x") is None
    assert found[-1] == {"grade": "low", "late": 'a, "b"', "label": "other"}
    assert read.kinds == {"grade": "categorical"}
    assert re.search(r"'x' that are not numbers.*: 1\.", notes)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "-2.0"], [1, -2]),
        (["TRUE", "false"], [True, False]),
        (["007", "7"], ["007", "7"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        ([" none ", "?"], ["none", None]),
    ],
)
def test_label_types(read, cells, labels):
    rows, _ = read("x,label\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert repr([row["label"] for row in rows]) == repr(labels)


def test_nested_fields_get_dotted_names_and_lists_stay_whole(read):
    rows, _ = read('{"a": {"b": 1}, "tags": [1], "label": "1"}\n{"c": true, "label": "2"}')
    assert rows == [
        {"a.b": 1, "tags": [1], "c": None, "label": "1"},
        {"a.b": None, "tags": None, "c": True, "label": "2"},
    ]


def test_kinds_override_what_a_column_looks_like(read):
    kinds = {"ZIP": "categorical", "day": "numeric", "x": "ignore"}
    rows, _ = read("zip,day,x,label\n01067,1970-01-02,1,a\n", request={"kinds": kinds})
    assert rows == [{"zip": "01067", "day": 86_400, "label": "a"}]


def test_attributes_that_resemble_ids_or_dates_are_kept(read):
    steps = range(60)
    frame = pd.DataFrame(
        {
            "sorted": [500 + i * i for i in steps],
            "revenue": [2e9 + 1e9 * i * i for i in steps],
            "body_mass_index": [20 + i * 37 % 60 / 7 for i in steps],
            "version": ["1.2.10", "2.14.22"] * 30,
            "label": ["a", "b"] * 30,
        }
    )
    rows, notes = read(csv(frame))
    assert (list(rows[0]), notes) == (list(frame), "")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,234.50", "-$2", "$-3", "4"], [1234.5, -2, -3, 4]),
        (["1.234,50 €", "2 €"], [1234.5, 2]),
        (["12.5%", "-3 %"], [12.5, -3]),
        (["01067", "80331"], ["01067", "80331"]),
        (["09", "23"], [9, 23]),
        (["($1,234.50)", "$2.00"], [-1234.5, 2]),
    ],
)
def test_cells_as_people_write_them(read, cells, values):
    rows, _ = read("x;label\n" + "".join(f"{cell};a\n" for cell in cells))
    assert [row["x"] for row in rows] == values


def test_doubtful_labels_get_a_note(read):
    _, notes = read("x,label\n" + "".join(f"1,{i / 7}\n" for i in range(50)))
    assert "50 classes in 50 rows" in notes
    regions = "x,label\n1,NA\n2,EU\n"
    assert "--read missing=''" in read(regions)[1]
    assert read(regions, missing="")[0][0]["label"] == "NA"


def test_skipped_rows_and_a_missing_header_get_a_note(read):
    _, notes = read("x,label\n1,a\n,\nx,label\n , \n2,b\n")
    assert re.search(r"have no values.*: 2\. .*repeat the header.*: 1\.", notes)
    assert "header=false" in read("red,a\nblue,b\ngreen,a\n")[1]


def test_a_field_beside_an_envelope_is_read_in_flat_rows_only(read):
    rows, _ = read('{"features": {"x": 1}, "y": 2, "label": 0}\n{"x": 1.5, "y": 3, "label": 1}')
    assert rows == [{"x": 1, "y": None, "label": 0}, {"x": 1.5, "y": 3, "label": 1}]


def test_sentences_are_text_and_not_ids(read):
    _, notes = read("body,label\n" + "".join(f"call me on day {i},a\n" for i in range(30)))
    assert read.kinds == {"body": "text"}
    assert "'body' as text" in notes


@pytest.mark.parametrize(
    ("content", "settings", "row"),
    [
        ('x,label\n"1,234",a\n', {"decimal": ","}, {"x": 1.234}),
        ('x,label\n"1,234",a\n', {"decimal": "."}, {"x": 1234}),
        ("x;y;label\n1.234;0,5;a\n", {}, {"x": 1234, "y": 0.5}),
        ("x,label\né,a\n".encode("cp1252"), {"encoding": "cp1252"}, {"x": "é"}),
        ("x,label\nя,a\n".encode("cp1251"), {"encoding": "cp1251"}, {"x": "я"}),
        ("2,1,a\n", {"header": False}, {"column1": 2, "column2": 1}),
        ("made,today\nx,label\n1,a\n", {"skip": 1}, {"x": 1}),
        ('x\tlabel\n"hi" you\ta\n', {"quotes": False}, {"x": '"hi" you'}),
        ("x,y,label\nNA,-9,a\nNA,1,a\n", {"missing": "-9"}, {"x": "NA", "y": None}),
    ],
)
def test_read_settings(read, content, settings, row):
    assert read(content, **settings)[0][0] == row | {"label": "a"}


def test_quoted_lines_that_look_like_rows(read):
    body = "a,b\n" + "x,y\n" * 500 + "c"
    rows, _ = read("body,label\n" + f'"{body}",ok\n' * 5_000)
    assert rows == [{"body": body, "label": "ok"}] * 5_000


GOOD = "x,y,label\n" + "1,2,a\n" * 10


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("x,label\n", "no rows"),
        (GOOD + "1,2\n" + "1,2,a\n", "line 12 has 2 fields, not 3"),
        (GOOD + "1,2,3,a\n" * 20, "line 12 has 4 fields, not 3"),
        (GOOD + '1,2,"a\n1,2,a\n', "line 12 has a quote that is never closed"),
        ('x,label\n"1,234",a\n', "'1,234' in column 'x'.*decimal="),
        ("x;label\n1.595;a\n621;b\n", "'1.595' in column 'x'.*decimal="),
        ("NA,False,1595.25,a\n3,True,2.5,b\n", "header=false"),
        ("blue,m,low\nred,m,high\nblue,s,low\nblue,m,low\n", "line 1 holds values"),
        ("1,2,a\n3,7,b\n2,4,a\n", "header=false"),
        ("ham\tsee you at the station\nspam\twin a prize\nham\tok\n", "header=false"),
        ("1.5,3.5,7\n2.5,1.5,8\n0.5,2.5,7\n", "header=false"),
        ('{"x": {"0": 1, "1": 2}, "label": {"0": "a", "1": "b"}}', "by columns"),
        ("<!DOCTYPE html>\n<p>Not found</p>", "XML or HTML"),
        (b"ARROW1\0\0\xff", "Feather"),
        (GOOD + "1,2\n", "line 12 has 2 fields"),
        (GOOD + '1,"two" apples,a\n', "line 12 has text after a closing quote"),
        ('{"x": 1, "label": "a"}\n{"x": oops}\n', "line 2 is not valid JSON"),
        ('{"x": 1, "label": "a"}\n7\n', "line 2 holds '7'"),
        ('{"x": 1, "label": ["a", "b"]}', "holds lists"),
        ('{"x": ' * 5_000 + "1" + "}" * 5_000, "nested too deeply"),
        ("1 1:2 2:3\n0 1:1 2:5\n1 1:3 oops\n", "line 3 is not a label followed by"),
        ("@relation r\n@attribute x {a,b}\n@data\na\nc\n", "line 5 is not valid ARFF"),
        (b"PAR1\x15 cut short", "Parquet"),
        (b"\xd0\xcf\x11\xe0 cut short", "workbook cannot be read"),
        ("5.1,3.5,a\n4.9,3.0,b\n", "header=false"),
        (b"PK\x03\x04\x14\x00", "not a zip file"),
        ("x,x,label\n1,2,a\n", "2 columns are named 'x'"),
        (bytes(range(256)), "encoding="),
        (gzip.compress(GOOD.encode(), mtime=0)[:-9], "ended before"),
        ('{"x": 1, "label": "a"}\n{"x": ', "ends inside the JSON record that starts on line 2"),
        ("x,label\n1,\n", "'label' is empty"),
        ("label\na\n", "none of the columns"),
        ("x,label\n" + "".join(f"1,c{i}\n" for i in range(1_001)), "over 1,000 different"),
        (",".join(f"x{i}" for i in range(6_000)), "6,000 columns"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_gets_one_line_that_names_the_cause(read, content, message):
    with pytest.raises(UserError, match=message) as raised:
        read(content)
    assert "\n" not in str(raised.value)


def test_a_wrong_label_lists_the_columns(read):
    with pytest.raises(UserError, match=r"no column 'klass'.*'x', 'y', 'label'"):
        read(GOOD, request={"label": "klass"})
