"""A batch is a few parallel lists, since a Python object for each row would cost too much."""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def pick(column: list[T], numbers: Sequence[int]) -> list[T]:
    """The items with these ascending numbers: the column itself, if that is all of them."""
    return column if len(numbers) == len(column) else [column[number] for number in numbers]
