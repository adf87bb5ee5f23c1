import gzip
import json
import math
import re

import pandas as pd
import pytest

from consumers.errors import UserError
from consumers.files.dataset import Request, open_dataset
from consumers.files.settings import ReadSettings


@pytest.fixture
def read(tmp_path):
    """Reads content as a file, and returns its rows with their labels, and the notes."""

    def read(content, name="data", request=None, **settings):
        path, notes = tmp_path / name, []
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        request = Request(read=ReadSettings(**settings), **request or {})
        with open_dataset(path, request, notes.append) as data:
            rows = [
                {name.lower(): value for name, value in row.items()} | {"label": label}
                for batch in data.batches()
                for row, label in zip(
                    batch.features.to_pylist(), batch.labels.to_pylist(), strict=True
                )
            ]
            assert len(rows) == data.rows
            read.kinds = data.kinds
        return rows, " ".join(notes)

    return read


def records(frame):
    return json.loads(frame.to_json(orient="records"))


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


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
    "decomposed accents": lambda f: csv(f).replace("ö", "o\u0308"),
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
    assert math.isnan(found[-1].pop("x"))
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


def test_nested_fields_get_dotted_names_and_lists_are_reported(read):
    rows, notes = read('{"a": {"b": 1}, "tags": [1], "label": "1"}\n{"c": true, "label": "2"}')
    assert rows == [{"a.b": 1, "c": None, "label": "1"}, {"a.b": None, "c": "true", "label": "2"}]
    assert "'tags'" in notes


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
            "label": "a",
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
        (["5.0", "5", "5.5", "other"], ["5", "5", "5.5", "other"]),
    ],
)
def test_cells_as_people_write_them(read, cells, values):
    rows, _ = read("x;label\n" + "".join(f"{cell};a\n" for cell in cells))
    assert [row["x"] for row in rows] == values


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_gap_does_not_rename_numbered_categories(read, form):
    frame = pd.DataFrame({"code": [5, None], "label": "a"})
    rows, _ = read(FORMS[form](frame), request={"kinds": {"code": "categorical"}})
    assert rows[0]["code"] == "5"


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
        (GOOD + "1,2\n" + "1,2,a\n", "Line: 12.*Found: 2"),
        (GOOD + "1,2,3,a\n" * 20, "Line: 12.*Found: 4"),
        (GOOD + '1,2,"a\n1,2,a\n', "Line: 12.*unterminated quote"),
        ('x,label\n"1,234",a\n', "'1,234' in column 'x'.*decimal="),
        ("x;label\n1.595;a\n621;b\n", "'1.595' in column 'x'.*decimal="),
        ("NA,False,1595.25,a\n3,True,2.5,b\n", "header=false"),
        ("5.1,3.5,a\n4.9,3.0,b\n", "header=false"),
        (b"PK\x03\x04\x14\x00", "spreadsheet or a zip"),
        ("x,x,label\n1,2,a\n", "2 columns are named 'x'"),
        (b"x,label\n\xe9,a\n", "encoding="),
        (gzip.compress(GOOD.encode(), mtime=0)[:-9], "ended before"),
        ('{"x": 1, "label": "a"}\n{"x": ', "Malformed JSON"),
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
