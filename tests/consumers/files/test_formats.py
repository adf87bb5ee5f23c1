"""Each format and container gives the rows of the clean CSV."""

import bz2
import gzip
import io
import json
import lzma
import tarfile
import uuid
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from consumers.errors import UserError
from consumers.files import spool
from consumers.files.formats import delimited, json_records, text
from tests.consumers.files.tables import csv, records


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return archive.getvalue()


def tarred(content):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as file:
        member = tarfile.TarInfo("./data/table.csv")
        member.size = len(content)
        file.addfile(member, io.BytesIO(content))
    return archive.getvalue()


def workbook(**sheets):
    """Each sheet is a list of rows, and starts at B2."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 1, row)
    return file.getvalue()


def cells(frame):
    return [list(frame), *(list(row.values()) for row in records(frame))]


def arff(frame):
    header = """% Payments
        @RELATION 'pay ments'
        @ATTRIBUTE\tamount\tREAL
        @attribute 'items' integer [1,12]
        @attribute city string
        @attribute label{ok, fraud, review}
        @DATA
        % rows follow
    """
    rows = (
        f"{row['amount'] or '?'},{row['items']}, '{row['city']}',{row['label']},\n"
        for row in records(frame)
    )
    return header + "".join(rows)


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


def lines(events):
    return "\n".join(map(json.dumps, events))


def connect(frame):
    types = {"amount": "double", "items": "int32", "city": "string", "label": "string"}
    fields = [{"field": name, "type": type_, "optional": True} for name, type_ in types.items()]
    schema = {"type": "struct", "fields": fields}
    return lines({"schema": schema, "payload": row} for row in records(frame))


def debezium(frame):
    """Each row is inserted with no label, changed, labelled, labelled otherwise, and deleted."""
    rows = [row | {"id": number} for number, row in enumerate(records(frame))]
    changes = [("c", None, row | {"label": None}) for row in rows]
    changes += [("u", None, row | {"label": None, "items": 0}) for row in rows]
    changes += [("u", None, row) for row in rows]
    changes += [("u", None, row | {"label": "late"}) for row in rows]
    changes += [("d", row, None) for row in rows]
    events = [{"op": op, "before": old, "after": new, "ts_ms": 1} for op, old, new in changes]
    return lines([*events, None])


FORMS = {
    "Kafka Connect": connect,
    "Debezium": debezium,
    "CloudEvents": lambda f: lines(
        {"specversion": "1.0", "id": f"e{i}", "source": "/shop", "data": row}
        for i, row in enumerate(records(f))
    ),
    "bz2": lambda f: bz2.compress(csv(f).encode()),
    "xz": lambda f: lzma.compress(csv(f).encode()),
    "zstd": lambda f: zstandard.compress(csv(f).encode()),
    "gzipped parquet": lambda f: gzip.compress(f.to_parquet()),
    "zip": lambda f: zipped({"a/t.csv": csv(f), "__MACOSX/a/._t.csv": "x", "README.txt": "Hi"}),
    "tar": lambda f: tarred(csv(f).encode()),
    "json in a wrapper": lambda f: f.to_json(orient="table", index=False),
    "zip of parts": lambda f: zipped({"p10.csv": csv(f[100:]), "p9.csv": csv(f[:100])}),
    "zip of a workbook": lambda f: zipped({"t.xlsx": workbook(data=cells(f))}),
    "xlsx": lambda f: workbook(data=cells(f)),
    "xlsx report": lambda f: workbook(
        about=[["Made by", "finance"]],
        data=[["Payments"], [], *cells(f), [], ["Total", f["items"].sum()], ["Source: ledger"]],
    ),
    "arff": arff,
    "cp1252": lambda f: csv(f).encode("cp1252"),
    "utf-16 without a mark": lambda f: csv(f).encode("utf-16-le"),
    "utf-32": lambda f: csv(f).encode("utf-32"),
    "old Mac line ends": lambda f: csv(f).replace("\n", "\r"),
    "backslash before quotes": lambda f: csv(f, doublequote=False, escapechar="\\"),
    "spaces, with quotes": lambda f: csv(f, sep=" ", na_rep="NA"),
    "aligned": lambda f: f.to_string(index=False, na_rep=""),
    "aligned, with an index": lambda f: f.to_string(show_dimensions=True),
    "R's write.table": lambda f: f.to_csv(sep=" ", index_label=False, quoting=2, na_rep="NA"),
    "json in a fence": lambda f: f"```json\n// all\n{f.to_json(orient='records', indent=1)}\n```",
    "json with NaN": lambda f: lines(f.to_dict("records")),
    "json, one after another": lambda f: "".join(json.dumps(r, indent=1) for r in records(f)),
    "parquet with an index": lambda f: f.set_axis(f.index * 7 % 300 + 0.5).to_parquet(),
    "parquet categories": lambda f: f.astype(
        {"city": "category", "label": "category"}
    ).to_parquet(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_clean_rows(read, payments, form):
    assert read(FORMS[form](payments))[0] == records(payments)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["£5 off", "café"]),
        ("cp932", ["東京です", "大阪から"]),
        ("gbk", ["北京", "上海"]),
    ],
)
def test_legacy_encodings(read, encoding, words):
    rows, notes = read(("x,label\n" + f"{words[0]},a\n{words[1]},b\n" * 20).encode(encoding))
    assert [row["x"] for row in rows[:2]] == words
    assert "encoding=" in notes


def test_libsvm_leaves_out_zeros(read):
    frame = pd.DataFrame({"1": [0, 0, 1.5, 0] * 600, "2": [2.0, 0, 0, 1] * 600, "3": 0.0})
    frame.loc[2_399, "3"] = -7
    labels = [1, -1] * 1_200
    file = io.BytesIO()
    dump_svmlight_file(frame, labels, file, zero_based=False, comment="made", query_id=labels)
    assert read(file.getvalue())[0] == records(frame.assign(label=labels))


def test_arff_declares_categories_and_may_be_sparse(read):
    header = "@relation r\n@attribute x numeric\n@attribute zone {1,2}\n"
    header += '@attribute day date "yyyy-MM-dd"\n@attribute class {0,1}\n@data\n'
    rows, _ = read(header + "{0 2.5, 2 2024-01-01, 3 1}\n{1 2, 2 2024-01-02}\n")
    assert rows == [{"x": 2.5, "zone": "1", "label": 1}, {"x": 0, "zone": "2", "label": 0}]
    assert read.kinds == {"zone": "categorical"}


def test_a_sheet_is_chosen_by_name(read, payments):
    book = workbook(large=cells(payments), Small=cells(payments[:9]))
    assert "'large', the largest of" in read(book)[1]
    assert read(book, sheet="small")[0] == records(payments[:9])
    with pytest.raises(UserError, match="The sheets are 'large', 'Small'"):
        read(book, sheet="other")


@pytest.mark.parametrize("name", ["out", "out/part-*", "out/*"])
def test_a_folder_or_a_pattern_of_parts(read, payments, tmp_path, name):
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    (folder / ".part-2.csv.crc").write_bytes(b"\0\1")
    (folder / "part-1.csv").touch()
    (folder / "part-2.csv").write_text(csv(payments[:100]) + "Total,1,,\n")
    other_layout = csv(payments[100:].iloc[:, ::-1].rename(columns=str.upper), sep=";")
    (folder / "part-10.csv.gz").write_bytes(gzip.compress(other_layout.encode()))
    assert read(None, name)[0] == records(payments)


def test_folders_named_for_a_value_give_a_column(read, payments, tmp_path):
    payments.to_parquet(tmp_path / "out", partition_cols=["city"], index=False)
    assert read(None, "out")[0] == records(payments.sort_values("city", kind="stable"))


def test_parts_with_other_columns_are_refused(read, payments):
    archive = zipped({"a.csv": csv(payments), "b.csv": csv(payments.drop(columns="items"))})
    with pytest.raises(UserError, match=r"data/b.csv: its columns are .* first file has"):
        read(archive)


def test_json_strings_and_long_ids_stay_as_written(read):
    row = {"t": "12:30:00", "u": str(uuid.UUID(int=7)).upper(), "d": "2024-01-01T00:00:00+02:00"}
    events = [row | {"n": 2**64 + i, "label": "a"} for i in range(2)]
    rows, _ = read(lines(events), request={"other_kind": "categorical"})
    assert rows == [event | {"n": str(event["n"])} for event in events]


def test_json_keys_that_differ_in_case_stay_apart(cli):
    with open("data", "w") as file:
        file.write('{"a": 1, "A": 2, "label": 0}\n{"a": 3, "A": 1, "label": 1}\n')
    assert "2 attributes" in cli("train", "data", "--out", "model", "--model", "naive").stdout


def test_nested_parquet_gets_dotted_names(read):
    table = pa.table(
        {
            "user": [{"age": 30, "home": {"city": "Oslo"}}, None],
            "seen": pa.array([[("web", 2)], [("app", 1)]], pa.map_(pa.string(), pa.int8())),
            "class": ["a", "b"],
        }
    )
    rows, _ = read(parquet(table), request={"label": "class"})
    assert [{name: v for name, v in row.items() if v is not None} for row in rows] == [
        {"user.age": 30, "user.home.city": "Oslo", "seen.web": 2, "label": "a"},
        {"seen.app": 1, "label": "b"},
    ]


def test_tabs_need_no_quoting(read):
    texts = ['"Hello', "plain", 'bye" he said', '"hi" you']
    rows, _ = read("label\ttext\n" + "".join(f"a\t{each}\n" for each in texts))
    assert [row["text"] for row in rows] == texts


@pytest.mark.parametrize("form", ["csv", "json", "json on one line"])
def test_small_blocks_and_a_spool_on_disk_change_nothing(read, payments, monkeypatch, form):
    payments = pd.concat([payments] * 5, ignore_index=True)
    as_json = payments.to_json(orient="records", indent=1 if form == "json" else None)
    content = csv(payments) if form == "csv" else as_json
    monkeypatch.setattr(text, "_LONGEST_LINE", 20_000)
    monkeypatch.setattr(delimited, "_LARGEST_BLOCK", 500)
    monkeypatch.setattr(json_records, "_BLOCK_CHARACTERS", 5_000)
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 10_000)
    assert read(content)[0] == records(payments)


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(text, "_LONGEST_LINE", 20_000)
    with pytest.raises(UserError, match="a line has over 20,000 characters"):
        read("x,label\n" + "1,a\n" * 500 + "1" * 3_000_000)


@settings(derandomize=True, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text('ab,"\n', min_size=1, max_size=8), max_size=30), st.integers(1, 60))
def test_any_cell_survives_any_cut_into_blocks(read, monkeypatch, texts, size):
    monkeypatch.setattr(delimited, "_LARGEST_BLOCK", size)
    frame = pd.DataFrame({"text": ["plain"] * 200 + texts, "label": "a"})
    assert read(csv(frame), request={"other_kind": "text"})[0] == records(frame)


def test_spark_vectors_are_lists_of_numbers(read):
    dense = {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0, 3.0]}
    sparse = {"type": 0, "size": 3, "indices": [2], "values": [5.0]}
    rows, _ = read(parquet(pa.table({"features": [dense, sparse, None], "label": [0.0, 1.0, 1.0]})))
    assert [row["features"] for row in rows] == [[1, 2, 3], [0, 0, 5], None]
    assert repr([row["label"] for row in rows]) == "[0, 1, 1]"


def test_a_json_field_may_change_its_type_from_block_to_block(read, monkeypatch):
    monkeypatch.setattr(json_records, "_BLOCK_CHARACTERS", 50)
    early = [{"tags": "a", "n": 1, "label": 0}] * 9
    late = [{"tags": ["a", "b"], "n": 0.5, "label": "0"}] * 9
    rows, _ = read(lines([*early, *late]))
    assert rows[0] == {"tags": ["a"], "n": 1, "label": "0"}
    assert rows[-1] == late[-1]
