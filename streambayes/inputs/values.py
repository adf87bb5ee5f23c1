"""What a single value means: as a number, a category or a label."""

import hashlib
import math
import re
import unicodedata
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np

from streambayes.inputs.numbers import LARGEST as LARGEST
from streambayes.inputs.numbers import TIMES, plain_characters, plain_number
from streambayes.limits import LONGEST_LABEL

Label = str | int | float | bool
Name = str | int | tuple

LONGEST_NAME = LONGEST_LABEL
_LONGEST_CATEGORY = 64
_SCALARS = (str, Real, Decimal, np.bool_, type(None), UUID, Enum, *TIMES)
_FLAGS = dict.fromkeys(("1", "True", "TRUE"), "true") | dict.fromkeys(
    ("0", "False", "FALSE"), "false"
)
MISSING = frozenset(
    {"NA", "N/A", "n/a", "<NA>", "?", "NaN", "nan", "NaT", "null", "NULL", "(null)", "\\N"}
    | {"#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"}  # a spreadsheet's
)
_FILLERS = frozenset({"n/a", "#n/a", "na", "nan", "null", "none", "inf", "-inf", "?", "-", ""})
_DECIMAL = re.compile(r"-?[0-9]{1,19}(\.[0-9]+)?")
_NEEDLESS_ZEROS = re.compile(r"-?[0-9]+\.0+")


def is_scalar(kind: type) -> bool:
    return issubclass(kind, _SCALARS) or kind.__name__ == "NAType"  # pandas' missing value


def is_missing(text: str) -> bool:
    """Whether `text` is blank, or a usual way to write that there is no value."""
    trimmed = text.strip()
    return not trimmed or trimmed in MISSING


def is_filler(category: str) -> bool:
    """Whether `category` may be a real one, but among numbers only says that one is missing."""
    return category.strip().lower() in _FILLERS


def as_category(value: Any) -> str | None:
    """`value` as text, such that 3, 3.0 and "3" agree. None if it is missing."""
    text = str.__str__(value) if isinstance(value, str) else _spelt(value)
    return _key(text) if text else None


def tidy_category(value: Any, missing: frozenset[str] = MISSING, cased: bool = False) -> str | None:
    """One spelling for each category, however it is padded, cased or composed. None if missing.

    >>> {tidy_category(value) for value in ("Köln", " KÖLN", "ko\u0308ln\t")}
    {'köln'}
    >>> tidy_category("5.0"), tidy_category("aZ3k"), tidy_category("N/A")
    ('5', 'aZ3k', None)
    """
    text = str.strip(value) if isinstance(value, str) else _spelt(value)
    if not text or text in missing:
        return None
    if not text.isascii():
        text = unicodedata.normalize("NFC", plain_characters(text))
    if not cased and (text.isupper() or text.islower() or not _is_token(text)):
        text = text.casefold()
    if "." in text and _NEEDLESS_ZEROS.fullmatch(text):
        text = text.partition(".")[0]
    return _key(text)


def _is_token(text: str) -> bool:
    """Whether text in both cases is like "aZ3k", so that its case may matter."""
    return text.isalnum() and not (text.isalpha() or text.istitle())


def _spelt(value: Any) -> str | None:
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else _spelt(value.value)
    if isinstance(value, UUID):
        return str(value)
    number = plain_number(value)
    if math.isnan(number):
        return None
    if isinstance(value, int | np.integer | Decimal) and value == int(value):
        return str(int(value))
    return str(int(number)) if number.is_integer() else repr(number)


def _key(text: str) -> str:
    if len(text) > _LONGEST_CATEGORY or not text.isprintable():
        return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).hexdigest()
    return _FLAGS.get(text, text)


def _plain(value: Any) -> Any:
    """`value` as the Python scalar that a model file can hold, else None."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str):
        text = str.__str__(value)  # of a subclass, too
        storable = len(text) <= LONGEST_NAME and text.encode(errors="replace").decode() == text
        return text if storable else None
    if not (isinstance(value, int | float) and -(2**63) <= value < 2**63):
        return None
    if isinstance(value, bool):
        return value
    return int(value) if isinstance(value, int) else float(value)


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


def class_key(label: Label) -> Label:
    """What is equal for all the labels that spell one class.

    >>> [class_key(label) for label in ("0", "TRUE", " 2.0", "ok ", "007", "1.10")]
    [0, True, 2, 'ok', '007', '1.10']
    """
    if not isinstance(label, str):
        return label
    text = label.strip()
    if text in ("true", "True", "TRUE", "false", "False", "FALSE"):
        return text.lower() == "true"
    if not _DECIMAL.fullmatch(text):
        return text
    digits = text.removesuffix(".0")
    number = float(digits) if "." in digits else int(digits)
    return number if repr(number) == digits else text


def as_weight(value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1e15):
        raise ValueError(f"the weight is {_brief(value)}, but must be a number from 0 to 1e15")
    return float(value)


def _brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."
