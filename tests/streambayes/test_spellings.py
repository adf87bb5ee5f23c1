"""Amounts, durations and codes as other countries and programs write them."""

import datetime
import math

import pandas as pd
import pytest

import streambayes as sb
from streambayes.inputs.numbers import as_number

DURATIONS = [datetime.timedelta(hours=hours) for hours in (0.5, 26, 1000.25, -1)]


def wide(text):
    return "".join(chr(ord(character) + 0xFEE0) for character in text)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("CHF 1'234.-", 1234),
        ("-12,- €", -12),
        ("12.50-", -12.5),
        ("12.50+", 12.5),
        ("▲1,234円", -1234),
        ("12.50 eur", 12.5),
        ("PHP 1,234.50", 1234.5),
        ("12.50 PEN", 12.5),
        ("12,50 TL", 12.5),
        ("\u200e-12.5 ₪", -12.5),
        *((str(each), each.total_seconds()) for each in DURATIONS),
        *((str(pd.Timedelta(each)), each.total_seconds()) for each in DURATIONS),
    ],
)
def test_numbers(text, number):
    assert as_number(text) == number


@pytest.mark.parametrize("text", ["PHP 8.1", "TOP 10", "R2", "RM1", "cad0", "65+", "2 days"])
def test_names_and_ranges_are_no_numbers(text):
    assert math.isnan(as_number(text))


def test_full_width_forms_are_read_as_the_usual_ones():
    rows = [{"zip": "007", "price": "2,5"}, {"zip": "008", "price": "1.250"}]
    model = sb.NaiveBayes()
    model.learn_many([{name: wide(v) for name, v in row.items()} for row in rows], ["a", "b"])
    assert model.inspect_one(rows[1])["zip"] == ("008", "known")
    assert model.inspect_one({"price": wide("1.250")})["price"].value == 1250
