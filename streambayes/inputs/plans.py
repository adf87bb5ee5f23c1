"""A plan tells the compiled reader what to do with the value of one name.

It is an int that holds a form, which says how to read the value, and the code of its entry.
"""

from typing import Any

from streambayes.engine.compiler import python_or_kernel

AS_NUMBER = 0
AS_CATEGORY = 1
AS_TEXT = 2
AS_BAG = 3
IN_PYTHON = 4  # a number that may mark a missing value
SKIPPED = 5  # any single value, which gives no entry
IGNORED = 6  # anything at all
ONLY_MISSING = 7  # None or NaN; any other value is for the encoder to see
AS_VECTOR = 8  # plus the vector's length; the code is that of its first position


def plan_of(form: int, code: int = 0) -> int:
    return code << 24 | form


@python_or_kernel
def form_in(plan: Any) -> Any:
    return plan & 0xFFFFFF


@python_or_kernel
def code_in(plan: Any) -> Any:
    return plan >> 24
