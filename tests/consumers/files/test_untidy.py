"""What surrounds a table, and how its labels are spelt, does not change its rows."""

import numpy as np
import pandas as pd
import pytest

from consumers.errors import UserError
from consumers.files.formats import delimited
from tests.consumers.files.tables import csv, records


def with_line(text, number, line):
    lines = text.splitlines(keepends=True)
    return "".join([*lines[:number], line + "\n", *lines[number:]])


def shuffled_index(frame, start=0):
    return frame.set_axis(np.random.default_rng(1).permutation(len(frame)) + start)


def sums(frame):
    return f"{frame['amount'].sum():.2f},{frame['items'].sum()}"


FORMS = {
    "export details": (lambda f: "Report,Q1\nRows,300\n\n" + csv(f), "starts on line 4"),
    "sep line": (lambda f: "sep=;\n" + csv(f, sep=";"), "starts on line 2"),
    "group names": (lambda f: "order,order,buyer,buyer\n" + csv(f), "starts on line 2"),
    "units": (lambda f: with_line(csv(f), 1, "EUR,pieces,,"), "hold units"),
    "comment": (lambda f: with_line(csv(f), 50, "# resumed"), "comments"),
    "comma after the header": (lambda f: csv(f).replace("\n", ",\n", 1), ""),
    "comma after the rows": (lambda f: csv(f).replace("\n", ",\n").replace(",\n", "\n", 1), ""),
    "remarks in spare columns": (
        lambda f: csv(f).replace("\n", ",,\n").replace("ok,,\n", "ok,check,this\n", 2),
        "are left out",
    ),
    "total": (lambda f: csv(f) + f"{sums(f)},Total,\n", "totals"),
    "total in another language": (lambda f: csv(f) + f"{sums(f)},Yhteensä,\n", "totals"),
    "sums alone": (lambda f: csv(f) + f"{sums(f)},,\n", "totals"),
    "total and mean": (lambda f: csv(f) + "\n1,2,Grand Total:,\n3,4,Average,\n", "skipped: 2"),
    "total on top": (lambda f: with_line(csv(f), 1, f"{sums(f)},Total,"), "totals"),
    "subtotals": (
        lambda f: with_line(with_line(csv(f), 200, "9,90,B Total,"), 100, "9,90,A Total,"),
        "skipped: 2",
    ),
    "row count": (lambda f: csv(f) + "\n(300 rows affected)\n", "remarks"),
    "source": (lambda f: csv(f) + ",,,\nSource: the ledger,,,\nPrinted,today,,\n", "skipped: 2"),
    "code fence": (lambda f: f"```csv\n{csv(f)}```\n", "remarks"),
    "shuffled index": (lambda f: shuffled_index(f).to_csv(), "row index"),
    "index with gaps": (lambda f: f.set_axis(shuffled_index(f).index * 7).to_csv(), "row index"),
    "index that repeats": (lambda f: f.set_axis(f.index % 40).to_csv(), "row index"),
    "index read back": (lambda f: shuffled_index(f).to_csv(index_label="Unnamed: 0"), "row index"),
    "index with no place in the header": (lambda f: f.to_csv(index_label=False), "row index"),
    "named index": (lambda f: shuffled_index(f, 1_001).to_csv(index_label="case"), "counts the"),
    "index of a split": (
        lambda f: f.set_axis(shuffled_index(f).index * 37).to_csv(index_label="index"),
        "row index",
    ),
    "label case": (lambda f: csv(f).replace(",ok", ",OK", 20), "'OK' as 'ok'"),
    "label full stop": (lambda f: csv(f).replace("ok\n", "ok.\n", 150), "'ok.' as 'ok'"),
    "label padding": (lambda f: csv(f).replace("ok\n", "ok\t\xa0\n", 9), ""),
    "label with an unseen character": (lambda f: csv(f).replace(",ok", ",\u200bok", 9), "spelling"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_rows_and_says_what_was_done(read, payments, form):
    write, note = FORMS[form]
    rows, notes = read(write(payments))
    assert rows == records(payments)
    assert note in notes


def test_sums_are_checked_against_the_whole_file(read, payments, monkeypatch):
    monkeypatch.setattr(delimited, "_LARGEST_BLOCK", 8_000)
    payments = pd.concat([payments] * 5)
    assert len(read(csv(payments) + f"{sums(payments)},,\n")[0]) == 1_500


@pytest.mark.parametrize(
    "last", ["Total,3,Köln,ok", "900.5,3,Total,ok", "900.5,3,Oslo,new", "900.5,,,", ",,Köln,"]
)
def test_an_odd_last_row_is_still_a_row(read, payments, last):
    assert len(read(csv(payments) + last + "\n")[0]) == 301


def test_a_category_named_total_is_kept(read, payments):
    payments = payments.replace("Köln", "Total")
    assert read(csv(payments))[0] == records(payments)


def test_a_total_of_numbered_classes_is_no_class(read):
    frame = pd.DataFrame({"x": np.arange(40) % 7, "label": np.arange(40) % 2})
    assert read(csv(frame) + "115,20\n")[0] == records(frame)


def test_a_remark_inside_the_table_is_an_error(read, payments):
    with pytest.raises(UserError, match="line 51 has 1 fields"):
        read(with_line(csv(payments), 50, "page two"))


def test_text_that_ran_into_spare_columns_is_whole_again(read):
    rows, _ = read("label,text,,\na,see you,,\nb,free prize,text now,to claim\na,call me,,\n")
    assert [row["text"] for row in rows] == ["see you", "free prize,text now,to claim", "call me"]


def test_a_line_out_of_step_joins_no_aligned_columns(read):
    lines = [
        "  x   y city  label",
        *["  1   2 Oslo  a"] * 9,
        "123456 2 New York  b",
        "  1   2 Oslo  a",
    ]
    with pytest.raises(UserError, match="line 11 has 5 fields, not 4"):
        read("\n".join(lines))


def test_a_markdown_table(read):
    rows, _ = read("| x | label |\n|--:|:------|\n| 1 | a |\n| 2 | b |\n")
    assert rows == [{"x": 1, "label": "a"}, {"x": 2, "label": "b"}]


def test_numbers_between_runs_of_spaces(read):
    rows, _ = read("# x y label\n 1.5e+00   2 1.000e+00\n-3.0e+00  10 0.000e+00\n")
    assert rows == [{"x": 1.5, "y": 2, "label": 1}, {"x": -3, "y": 10, "label": 0}]


def test_cards_that_seldom_repeat_are_no_ids(read):
    cards = np.random.default_rng(0).integers(0, 40_000, 100_000)
    rows, notes = read("card,label\n" + "".join(f"c{card},a\n" for card in cards))
    assert "card" in rows[0]
    assert "Left out" not in notes


@pytest.mark.parametrize(
    ("cells", "settings", "labels"),
    [
        (["+1", "1.", "-1,0"], {}, [1, 1, -1]),
        (["Y", "y", "y", "n"], {}, ["y", "y", "y", "n"]),
        (list("aAbBcCdD"), {}, list("aAbBcCdD")),
        (["hid", "hId", "Hid", "hid"], {}, ["hid", "hId", "hid", "hid"]),
        (["not Fraud", "Not  fraud", "not Fraud"], {}, ["not Fraud"] * 3),
        (["A+", "A-", "A"], {}, ["A+", "A-", "A"]),
        (["Low", "low"], {"exact_labels": True}, ["Low", "low"]),
        (["yes", "\\N", "NULL"], {}, ["yes", None, None]),
    ],
)
def test_label_spellings(read, cells, settings, labels):
    rows, _ = read("x;label\n" + "".join(f"1;{cell}\n" for cell in cells), **settings)
    assert [row["label"] for row in rows] == labels


def test_a_header_that_looks_like_a_row_can_be_insisted_on(read):
    rows, _ = read("3,1,label\n5,6,a\n", header=True)
    assert rows == [{"3": 5, "1": 6, "label": "a"}]
