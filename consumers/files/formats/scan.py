"""What a format is told, and what it finds out beside the rows."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from consumers.files.notes import Notes
from consumers.files.request import Request


@dataclass
class Scan:
    """One reading of DATA, through all of its parts."""

    request: Request
    notes: Notes
    typed: bool = False
    """Whether the format tells the string "1" from the number 1."""
    untyped: set[str] = field(default_factory=set)
    """The columns that are plain text even so, as those that a folder's name gives."""
    header: list[str] | None = None
    """The names in the first part's header, which those of the other parts must match."""
    has_semicolons: bool = False
    """As where the comma is the decimal mark."""
    sparse: bool = False
    """Whether a column that a table lacks holds zeros, and not missing values."""
    kinds: dict[str, str] = field(default_factory=dict)
    """The kinds that the file itself declares."""
    unnamed: set[str] = field(default_factory=set)
    """The columns that are named by their position."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Why a column is no attribute unless the user asks for it, as a clause after "which"."""
    skipped: Counter[str] = field(default_factory=Counter)
    """The rows that were skipped, by a clause after "Rows that"."""
    late_labels: dict[str, Any] = field(default_factory=dict)
    """By id, the labels that change records gave to earlier rows."""
