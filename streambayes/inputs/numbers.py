"""Numbers as people and programs write them: amounts, percentages, dates and clock times."""

import math
import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

LARGEST = 1e100  # beyond this a number counts as missing, since its square could overflow
TIMES = (date, time, timedelta, np.datetime64, np.timedelta64)
_LONGEST = 64  # characters of a formatted number

# Codes that are also words or product names, such as ALL, TOP and PHP, are `_AMBIGUOUS_CODES`.
_CURRENCY_CODES = (
    "AED|ARS|AUD|BDT|BGN|BHD|BRL|BTC|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|"
    "INR|ISK|JPY|KES|KRW|KWD|LKR|MXN|MYR|NGN|NOK|NZD|PKR|PLN|QAR|RMB|RON|RSD|RUB|SAR|SEK|SGD|THB|"
    "TRY|TWD|UAH|USD|VND|ZAR|ETB|JOD|KZT|OMR|TND|TZS|UGX|UYU|XAF|XOF"
)
# These are a currency only beside two decimals, as are the others in lower case.
_AMBIGUOUS_CODES = f"ALL|BAM|BOB|GEL|MAD|PEN|PHP|TOP|RM|R|TL|{_CURRENCY_CODES.lower()}"
_CURRENCY = (
    rf"(?:[A-Z]{{0,2}}[$\xa2-\xa5\u0e3f\u20a0-\u20bf\uffe5]|{_CURRENCY_CODES}"
    rf"|(?:{_AMBIGUOUS_CODES})(?=.*[.,][0-9]{{2}}\)?$)|(?<=[.,][0-9]{{2}} )(?:{_AMBIGUOUS_CODES})"
    r"|(?:[Kk]r|Rs|Rp|Fr|руб|грн|лв)\.?|zł|Kč|Ft|lei|円|元|원)"  # noqa: RUF001
)
_MINUS = r"\-\u2212\u2013\u25b2\u25b3"  # Japanese accounts use a triangle
_SPACE = " \xa0\u202f\u2009"
_GAP = f"[{_SPACE}]*"
_AMOUNT = re.compile(
    rf"(?P<before>[+({_MINUS}]?{_GAP}(?:{_CURRENCY}{_GAP}[+({_MINUS}]?{_GAP})?)"
    rf"(?P<digits>[.,]?[0-9](?:[0-9.,'\u2019{_SPACE}]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    r"(?:[.,][-\u2013]{1,2}|(?<=[.,][0-9]{2})\+)?"  # as in 12,- and 12.50+
    rf"(?P<after>(?:[){_MINUS}]?{_GAP}(?:{_CURRENCY}|%))?{_GAP}(?:[){_MINUS}]|[CD][Rr])?)"
)
_NEGATIVE = re.compile(rf"[({_MINUS}]|C[Rr]$")
_NIL = re.compile(rf"{_CURRENCY}{_GAP}[{_MINUS}]|[{_MINUS}]{_GAP}{_CURRENCY}")  # an accountant's 0
_CLOCK = re.compile(
    r"(?:(?P<days>-?[0-9]{1,9}) days?,? \+?)?"  # as Python, pandas and PostgreSQL write a duration
    r"(?P<hours>[0-9]{1,3}):(?P<minutes>[0-5][0-9])(?::(?P<seconds>[0-5][0-9](?:\.[0-9]+)?))?"
    rf"{_GAP}(?:(?P<half>[AaPp])\.?[Mm]\.?)?"
)
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # full-width forms
_DIRECTION_MARKS = dict.fromkeys([0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F)])
_PLAIN_CHARACTERS = _NARROW | _DIRECTION_MARKS
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def _digits(decimal: str, thousands: str) -> re.Pattern[str]:
    """Digits with this decimal mark, grouped in threes, in India's way or not at all."""
    between = f"[{thousands}'\u2019{_SPACE}]"
    whole = rf"[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
    return re.compile(rf"(?:{whole}|[0-9]*)(?:[{decimal}][0-9]+)?(?:[eE][-+]?[0-9]+)?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_UNGROUPED = {
    ".": str.maketrans("", "", f",'\u2019{_SPACE}"),
    ",": str.maketrans(",", ".", f".'\u2019{_SPACE}"),
}


def as_number(value: Any, decimal: str | None = None) -> float:
    """The number that `value` is or spells, else NaN. Dates and times count in seconds.

    `decimal` is the mark to assume where both readings are possible; the point by default.

    >>> [as_number(text) for text in ("($1,234.50)", "12,5 %", "-2.435,80 EUR", "1:30 pm")]
    [-1234.5, 12.5, -2435.8, 48600.0]
    >>> as_number("1,234"), as_number("1,234", decimal=",")
    (1234.0, 1.234)
    """
    if not isinstance(value, str):
        return plain_number(value)
    try:
        number = float(value) if decimal != "," or "." not in value else _amount(value, ",")
    except ValueError:
        number = _formatted(value.strip(), decimal or ".")
    return number if abs(number) <= LARGEST else math.nan


def plain_number(value: Any) -> float:
    """As `as_number`, but text must be a number as Python writes it."""
    try:
        number = float(_seconds(value) if isinstance(value, TIMES) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if abs(number) <= LARGEST else math.nan


def plain_characters(text: str) -> str:
    """`text` with ASCII for its full-width forms, and without invisible marks of direction."""
    return text if text.isascii() else text.translate(_PLAIN_CHARACTERS)


def possible_marks(text: str) -> str:
    """The decimal marks under which `text` is a number, if it holds a point or a comma.

    >>> possible_marks("12,5"), possible_marks("1,234"), possible_marks("1,234,567")
    (',', '.,', '.')
    """
    match = _match_amount(text)
    digits = match["digits"] if match else ""
    if "." not in digits and "," not in digits:
        return ""
    return "".join(mark for mark in _DIGITS if _fits(digits, mark))


def _match_amount(text: str) -> re.Match[str] | None:
    return _AMOUNT.fullmatch(plain_characters(text).strip()) if len(text) <= _LONGEST else None


def _fits(digits: str, decimal: str) -> bool:
    return _DIGITS[decimal].fullmatch(digits) is not None and digits.count(decimal) <= 1


def _formatted(text: str, decimal: str) -> float:
    if len(text) > _LONGEST:
        return math.nan
    text = plain_characters(text)
    try:
        if _ISO_DATE.match(text):
            return _seconds(datetime.fromisoformat(text.removesuffix(" UTC")))
        return _clock(text) if ":" in text else _amount(text, decimal)
    except ValueError:
        return 0.0 if _NIL.fullmatch(text) else math.nan


def _amount(text: str, decimal: str) -> float:
    match = _match_amount(text)
    if match and ("(" in text) == (")" in text):
        before, digits, after = match.groups()
        for mark in (decimal, "," if decimal == "." else "."):
            if _fits(digits, mark):
                size = float(digits.translate(_UNGROUPED[mark]))
                return -size if _NEGATIVE.search(before + after) else size
    return float(text)


def _clock(text: str) -> float:
    match = _CLOCK.fullmatch(text)
    if match is None:
        return math.nan
    hours = int(match["hours"])
    if match["half"]:
        hours = hours % 12 + (12 if match["half"] in "Pp" else 0)
    hours += 24 * int(match["days"] or 0)
    return 3600 * hours + 60 * int(match["minutes"]) + float(match["seconds"] or 0)


def _seconds(value: Any) -> Any:
    """Seconds since 1970, in UTC if no zone is given; since midnight; or of a duration."""
    if isinstance(value, np.generic):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, time):
        value = datetime.combine(date(1970, 1, 1), value, UTC)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return value.total_seconds() if isinstance(value, timedelta) else None
