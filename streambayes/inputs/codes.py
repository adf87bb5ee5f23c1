"""The code of an entry of an encoded row: an index, and a tag that says what it indexes.

These functions take ints or arrays of them, in Python and in kernels. Within one tag, codes sort
as their indices do.
"""

from typing import Any

from streambayes.engine.compiler import python_or_kernel

NUMBER = 0  # index: an attribute; value: its number, or NaN
CATEGORY = 1  # index: an attribute; value: its category's cell, or -1
BAG = 2  # index: a text attribute or the counts, whose words follow
WORD = 3  # index: a cell, or -1; value: how often the word occurs


@python_or_kernel
def code_of(index: Any, tag: int) -> Any:
    return 4 * index + tag


@python_or_kernel
def index_of(code: Any) -> Any:
    return code >> 2


@python_or_kernel
def tag_of(code: Any) -> Any:
    return code & 3
