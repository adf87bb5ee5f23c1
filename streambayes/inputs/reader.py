"""The state of the compiled reader of dicts."""

from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np

from streambayes.engine import objects
from streambayes.engine.block import Block
from streambayes.engine.compiler import hot_kernel
from streambayes.engine.fields import Scalar, Use, scratch
from streambayes.inputs import text
from streambayes.inputs.text import Words

MOST_WORDS = 1024  # in a row that the reader takes
SHORTCUTS = 4096
TO_PREDICT = object()  # says that one row's unknown words need not be listed

_NUMBER_TYPES = dict.fromkeys([int, bool, np.float64, np.float32, np.int64, np.int32])
_SCALAR_TYPES = _NUMBER_TYPES | dict.fromkeys([float, str, np.str_, Decimal, UUID, date, datetime])
_CASEFOLD = str.casefold


class Reader(Block):
    """Its fields down to `to_predict` are the ids of Python objects, which are kept alive."""

    plans = Scalar(int, Use.SETTING)  # a dict from name to plan
    spellings = Scalar(int, Use.SETTING)  # a list, by attribute, of dicts from value to cell
    names = Scalar(int, Use.SETTING)  # a list that keeps each `name` alive
    pending = Scalar(int, Use.SETTING)  # a list of row, entry, attribute and value, over and over
    none = Scalar(int, Use.SETTING)
    float_type = Scalar(int, Use.SETTING)
    str_type = Scalar(int, Use.SETTING)
    list_type = Scalar(int, Use.SETTING)
    words_type = Scalar(int, Use.SETTING)
    number_types = Scalar(int, Use.SETTING)
    scalar_types = Scalar(int, Use.SETTING)
    normalise = Scalar(int, Use.SETTING)
    casefold = Scalar(int, Use.SETTING)
    to_predict = Scalar(int, Use.SETTING)
    roles = Scalar(int, Use.SETTING)  # the address of `text.ROLES`
    splits_text = Scalar(int, Use.SETTING)  # only once the shortcuts have their room
    once_per_row = Scalar(int, Use.SETTING)  # if so, the encoder must take out repeated words
    most_names = Scalar(int, Use.SETTING)  # the length of `names`
    most_entries = Scalar(int, Use.SETTING)

    # The shape of the last row, which the next one most likely shares.
    size = Scalar(int, Use.SCRATCH)  # or 0 if the fields below do not hold
    name = scratch("names", dtype=np.int64)
    plan = scratch("names", dtype=np.int64)
    order = scratch("names", dtype=np.int64)  # of the entries: numbers first, each kind by code
    entries = Scalar(int, Use.SCRATCH)
    width = Scalar(int, Use.SCRATCH)  # the same, with each position of a vector
    run = Scalar(int, Use.SCRATCH)

    value = scratch("names")
    unread = scratch("names", dtype=np.int64)  # the object, where it did not give a `value`
    has_unread = Scalar(int, Use.SCRATCH)
    has_pending = Scalar(int, Use.SCRATCH)
    lists_words = Scalar(int, Use.SCRATCH)  # whether unknown words are pending, or left out

    # The cells of short words that were met lately, which saves making and hashing a string.
    short_word = scratch("shortcuts", dtype=np.int64)  # packed; 0 is none
    short_owner = scratch("shortcuts", dtype=np.int32)
    short_cell = scratch("shortcuts", dtype=np.int32)

    def __init__(self, once_per_row: bool = False) -> None:
        super().__init__(
            none=id(None),
            float_type=id(float),
            str_type=id(str),
            list_type=id(list),
            words_type=id(Words),
            number_types=id(_NUMBER_TYPES),
            scalar_types=id(_SCALAR_TYPES),
            normalise=id(text.NFKC),
            casefold=id(_CASEFOLD),
            roles=text.ROLES.ctypes.data,
            to_predict=id(TO_PREDICT),
            once_per_row=once_per_row,
        )


@hot_kernel
def is_scalar(reader: Reader, value: int) -> bool:
    return objects.dict_item(reader.scalar_types, objects.type_of(value)) != 0
