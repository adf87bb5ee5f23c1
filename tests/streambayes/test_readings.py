"""Single values, and what a sample of them says about their attribute."""

import datetime
import math
import uuid

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streambayes.inputs.columns import read_numbers
from streambayes.inputs.numbers import as_number
from streambayes.inputs.reading import Reading
from streambayes.inputs.survey import AmbiguousNumber, survey
from streambayes.inputs.values import tidy_category

quick = settings(max_examples=200, deadline=None, derandomize=True)
NUMBERS = {
    "$12.50": 12.5,
    "($191.48)": -191.48,
    "$ (1,191.48)": -1191.48,
    "(12,5 €)": -12.5,
    "-$2": -2,
    "$-3": -3,
    "\u22124": -4,
    "191.48-": -191.48,
    "1,000.00 CR": -1000,
    "1,000.00 DR": 1000,
    " $ -   ": 0,
    "2.435,80 EUR": 2435.8,
    "USD 12": 12,
    "US$12": 12,
    "R$ 1.234,56": 1234.56,
    "CHF 1'234.50": 1234.5,
    "1\u202f234,5 zł": 1234.5,
    "₹1,23,456.78": 123456.78,
    "1,234,567": 1234567,
    "1.234.567": 1234567,
    "\uff0d\uff19\uff0e\uff15": -9.5,
    "0,125": 0.125,
    "1,5E3": 1500,
    "12.5%": 12.5,
    "(3%)": -3,
    "05:16": 18960,
    "12:05 AM": 300,
    "1:00:30.5 p.m.": 46830.5,
    "125:30:00": 451800,
    "1970-01-02": 86400,
    "1970-01-01T01:00:00+01:00": 0,
    datetime.time(0, 1, 30): 90,
}


@pytest.mark.parametrize("value", NUMBERS)
def test_numbers_as_people_write_them(value):
    assert as_number(value) == NUMBERS[value]


@pytest.mark.parametrize(
    "text",
    ["SKU 100", "TOP 10", "1.2.10", "10.0.0.1", "1,2,3", "(12", "10-20", "4:3", "2024-13-01", "$"],
)
def test_what_is_no_number(text):
    assert math.isnan(as_number(text))


@quick
@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}", "{} kr"]),
    st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_any_amount_reads_back(cents, marks, currency, negative):
    text = currency.format(f"{abs(cents) / 100:,.2f}".translate(str.maketrans(",.", marks)))
    assert as_number(negative.format(text) if cents < 0 else text) == cents / 100


@quick
@given(
    st.lists(st.none() | st.text("0123456789.,-+e $NAinf", max_size=6), max_size=3),
    st.sampled_from([None, ","]),
)
def test_a_column_is_read_as_its_cells_are(cells, decimal):
    reading = Reading("numeric", decimal, frozenset({"-9"}))
    found = read_numbers(pa.array(cells, pa.string()), reading)
    usable = [number if abs(number) <= 1e100 else math.nan for number in found]
    assert usable == pytest.approx(list(map(reading.number, cells)), nan_ok=True)


@pytest.mark.parametrize(
    "spellings",
    [
        ["PayPal", "paypal", " PAYPAL\t", "PayPal\xa0"],
        [5, 5.0, "5", "5.0", " 5.00"],
        [True, "true", "TRUE", "True", 1, "1"],
        [uuid.UUID(int=2**127 + 255), str(uuid.UUID(int=2**127 + 255)).upper()],
        [2**70 + 1, str(2**70 + 1)],
    ],
)
def test_one_category(spellings):
    assert len(set(map(tidy_category, spellings))) == 1


@pytest.mark.parametrize(
    "pair", [("aZ3k", "Az3k"), ("007", "7"), ("1.1", "1.10"), (2**70, 2**70 + 1)]
)
def test_two_categories(pair):
    assert len(set(map(tidy_category, pair))) == 2


ROWS = range(100)
COLUMNS = {
    "price": ("numeric", [f"${i * 37 % 100}.50" for i in ROWS]),
    "strays": ("numeric", [i / 7 if i % 9 else "offline" for i in ROWS]),
    "hour": ("numeric", [f"{i % 24:02}" for i in ROWS]),
    "clock": ("numeric", [f"{i % 24}:{i % 60:02}" for i in ROWS]),
    "revenue": ("numeric", [1.5e9 + i * 37 % 100 for i in ROWS]),
    "paid": ("numeric", [i % 7 for i in ROWS]),
    "rooms": ("categorical", ["1", "2", "3", "4+"] * 25),
    "postcode": ("categorical", ["80331"] * 99 + ["01067"]),
    "TERMINAL_ID": ("categorical", [i % 40 for i in ROWS]),
    "cardId": ("categorical", [f"{i}" for i in ROWS]),
    "huge": ("categorical", [2**64 + i % 5 for i in ROWS]),
    "version": ("categorical", ["1.2.10", "2.14.22"] * 50),
    "reason": ("categorical", ["declined by the card issuer", "the card has expired"] * 50),
    "body": ("text", [f"call me on day {i}" for i in ROWS]),
    "chinese": ("text", [f"我们明天一起吃饭{i}" for i in ROWS]),
    "thai": ("text", [f"พรุ่งนี้กินข้าวกัน{i}" for i in ROWS]),
    "iso": ("ignore", [f"2024-01-01T10:{i % 60:02}:00Z" for i in ROWS]),
    "day": ("ignore", [f"{1 + i % 28:02}.01.2024" for i in ROWS]),
    "mailed": ("ignore", [f"Mon, 04 Jan 2027 14:{i % 60:02}:27 +0000" for i in ROWS]),
    "logged": ("ignore", [f"Mon Jan  4 14:{i % 60:02}:27 UTC 2027" for i in ROWS]),
    "at": ("ignore", [1_700_000_000_000 + i // 3 for i in ROWS]),
    "event_time": ("ignore", [1_700_000_000 + i * 37 % 100 for i in ROWS]),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_survey_finds_the_kind(name):
    kind, values = COLUMNS[name]
    assert survey({name: values})[name].kind == kind


def test_a_doubtful_number_follows_the_other_columns_or_is_refused():
    assert survey({"a": ["1,234"], "b": ["0.5"]})["a"].number("1,234") == 1234
    assert survey({"a": ["1,234"]}, decimal=",")["a"].number("1,234") == 1.234
    with pytest.raises(AmbiguousNumber, match="'1,234' in column 'a'"):
        survey({"a": ["1,234"]})


def test_na_is_a_category_only_among_abbreviations():
    readings = survey({"region": ["NA", "EMEA", "APAC"], "colour": ["NA", "red"]})
    assert [reading.is_missing("NA") for reading in readings.values()] == [False, True]
