"""What a single value means: as a number, a category or a label."""

import hashlib
import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

Label = str | int | float | bool
Name = str | int | tuple

LARGEST = 1e100  # beyond this a number counts as missing, since its square could overflow
LONGEST_NAME = 1000
_LONGEST_CATEGORY = 64
_TIMES = (date, timedelta, np.datetime64, np.timedelta64)
_SCALARS = (str, Real, Decimal, np.bool_, type(None), *_TIMES)
_FLAGS = dict.fromkeys(("1", "True", "TRUE"), "true") | dict.fromkeys(
    ("0", "False", "FALSE"), "false"
)
_MARKERS = frozenset({"n/a", "#n/a", "na", "nan", "null", "none", "inf", "-inf", "?", "-", ""})


def is_scalar(kind: type) -> bool:
    return issubclass(kind, _SCALARS) or kind.__name__ == "NAType"  # pandas' missing value


def _seconds(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return value.total_seconds() if isinstance(value, timedelta) else None


def as_number(value: Any) -> float:
    """The number that `value` is or spells, else NaN. Dates and durations count in seconds."""
    try:
        number = float(_seconds(value) if isinstance(value, _TIMES) else value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if abs(number) <= LARGEST else math.nan


def as_category(value: Any) -> str | None:
    """One spelling for each category, so that 3, 3.0 and "3" agree. None if it is missing."""
    if isinstance(value, str):
        text = str.__str__(value)
    elif math.isnan(number := as_number(value)):
        return None
    elif isinstance(value, int | np.integer):
        text = str(int(value))
    else:
        text = str(int(number)) if number.is_integer() else repr(number)
    if len(text) > _LONGEST_CATEGORY or not text.isprintable():
        return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
    return _FLAGS.get(text, text) or None


def is_numeric(value: Any) -> bool:
    """Whether `value` suggests a numeric attribute. Booleans and codes such as "007" do not."""
    if isinstance(value, bool | np.bool_):
        return False
    if isinstance(value, str) and ("_" in value or (value[:1] == "0" and value[1:2].isdigit())):
        return False
    return not math.isnan(as_number(value))


def is_marker(category: str) -> bool:
    """Whether `category` is a usual way to write that a number is missing."""
    return category.strip().lower() in _MARKERS


def _plain(value: Any) -> Any:
    """`value` as the Python scalar that a model file can hold, else None."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        storable = len(value) <= LONGEST_NAME and value.encode(errors="replace").decode() == value
        return value if storable else None
    return value if isinstance(value, int | float) and -(2**63) <= value < 2**63 else None


def as_label(value: Any) -> Label:
    label = _plain(value)
    if label is None or label == "":
        raise ValueError(
            f"the label is {_brief(value)}, but must be a boolean, a finite number "
            f"or 1 to {LONGEST_NAME:,} characters of text"
        )
    return label


def as_name(value: Any) -> Name:
    name = tuple(map(_plain, value)) if isinstance(value, tuple) else _plain(value)
    if name is None or (isinstance(name, tuple) and None in name):
        raise ValueError(
            f"an attribute is named {_brief(value)}, but a name must be a number, "
            f"up to {LONGEST_NAME:,} characters of text, or a tuple of those"
        )
    return name


def as_weight(value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1e15):
        raise ValueError(f"the weight is {_brief(value)}, but must be a number from 0 to 1e15")
    return float(value)


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."
