"""Checks and encodes a frame or a 2-D array, a column at a time."""

import math
from itertools import groupby
from typing import Any

import narwhals as nw
import numpy as np

from streambayes.engine.fields import Vector
from streambayes.errors import BadRows
from streambayes.inputs.codes import BAG, CATEGORY, NUMBER, WORD, code_of, tag_of
from streambayes.inputs.columns import Distinct, densified, distinct, numbers_of
from streambayes.inputs.encoder import Encoder
from streambayes.inputs.kinds import CATEGORICAL, COUNT, IGNORE, NUMERIC, TEXT, Kinds
from streambayes.inputs.rows import Rows
from streambayes.inputs.schema import COUNTS, MOST_ATTRIBUTES, MOST_CATEGORIES
from streambayes.inputs.values import LARGEST, Name, as_category, as_name, is_numeric


class Table:
    """A checked frame: its numbers in one matrix, and each other column factorised."""

    def __init__(self, source: Any, kinds: Kinds) -> None:
        self.kinds = kinds
        self.others: dict[Name, Distinct] = {}
        source = densified(source)
        frame = nw.from_native(source, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            self._read_frame(frame)
        else:
            self._read_array(source)
        self._check_values()

    def _is_number(self, name: Name) -> bool:
        return self.kinds.of(name) in (None, NUMERIC, COUNT)

    def _read_frame(self, frame: nw.DataFrame) -> None:
        self.kinds.check_width(len(frame.columns))
        types = {n: t for n, t in frame.schema.items() if self.kinds.of(as_name(n)) != IGNORE}
        numbers = [n for n, t in types.items() if t.is_numeric() and self._is_number(n)]
        self.names: list[Any] = numbers
        self.numbers = numbers_of(frame, numbers)
        for name in types.keys() - set(numbers):
            self.others[name] = distinct(frame.get_column(name))

    def _read_array(self, source: Any) -> None:
        matrix = np.asarray(source, None if isinstance(source, np.ndarray) else object)
        if matrix.ndim != 2:
            raise ValueError(
                "X must be a pandas, polars or Arrow frame, a 2-D array or a list of dicts, "
                f"not a {type(source).__name__} of {matrix.ndim} dimensions"
            )
        self.kinds.check_width(matrix.shape[1])
        used = [j for j in range(matrix.shape[1]) if self.kinds.of(j) != IGNORE]
        self.names = [j for j in used if matrix.dtype.kind in "iuf" and self._is_number(j)]
        chosen = matrix if len(self.names) == matrix.shape[1] else matrix[:, self.names]
        self.numbers = chosen.astype(float, copy=False)
        self.others = {j: distinct(matrix[:, j]) for j in set(used) - set(self.names)}

    def _check_values(self) -> None:
        suspects = dict(self.others)
        for j, name in enumerate(self.names if self.kinds.has_counts else ()):
            if self.kinds.of(name) == COUNT and np.any(self.numbers[:, j] < 0):
                suspects[name] = distinct(self.numbers[:, j])
        reasons: dict[int, str] = {}
        for name, column in suspects.items():
            faults = {}
            for position, value in enumerate(column.values):
                try:
                    self.kinds.check_value(name, value)
                except ValueError as error:
                    faults[position] = str(error)
            if faults:
                rows = np.flatnonzero(np.isin(column.indices, list(faults))).tolist()
                reasons |= {row: faults[column.indices[row]] for row in rows}
        if reasons:
            raise BadRows(reasons)

    def __len__(self) -> int:
        return len(self.numbers)

    def dicts(self, rows: slice) -> list[dict[Name, Any]]:
        names = [*self.names, *self.others]
        numbers = self.numbers[rows]
        others = [map(c.values.__getitem__, c.indices[rows].tolist()) for c in self.others.values()]
        columns = [*numbers.T.tolist(), *others] or [[None] * len(numbers)]
        return [dict(zip(names, row, strict=False)) for row in zip(*columns, strict=True)]

    def rows(self, encoder: Encoder, learning: Vector) -> Rows | None:
        """The frame as one table, or None if a kind or a limit must be decided row by row."""
        schema = encoder.schema
        taught = {name: _taught(column, learning) for name, column in self.others.items()}
        firsts = {
            name: value
            for j, name in enumerate(self.names)
            if name not in schema.by_name
            and name not in schema.attributes[COUNTS].cells
            and (value := self._first_row(j, learning)) is not None
        }
        if not self._is_plain(encoder, taught, len(firsts)):
            return None
        for _, names in groupby(sorted(firsts, key=firsts.__getitem__), firsts.__getitem__):
            self._admit(encoder, dict.fromkeys(names, 1.0))  # in the order that single rows give
        self._admit(encoder, {name: each[0] for name, each in taught.items() if each})
        codes = [self._number_code(encoder, name) for name in self.names]
        if not self.others and not self.kinds.has_counts:
            return Rows.table(codes, self.numbers)
        columns = list(self.numbers.T)
        for name, column in self.others.items():
            if attribute := schema.by_name.get(name):
                for value in taught[name]:
                    encoder.learn_category(attribute, value)
                codes.append(code_of(attribute.number, CATEGORY))
                columns.append(
                    np.array([*map(attribute.cell, column.values)], float)[column.indices]
                )
        if self.kinds.has_counts:
            codes.append(code_of(COUNTS, BAG))
            columns.append(np.zeros(len(self)))
        order = sorted(range(len(codes)), key=lambda j: (max(tag_of(codes[j]), CATEGORY), codes[j]))
        matrix = np.array([columns[j] for j in order]).reshape(len(order), len(self)).T
        return Rows.table([codes[j] for j in order], matrix)

    def _first_row(self, j: int, learning: Vector) -> int | None:
        """The first row to be learned that has a number in column `j`."""
        low = 0 if self.kinds.of(self.names[j]) == COUNT else -math.inf
        for rows in (slice(16), slice(None)):
            values = self.numbers[rows, j]
            usable = learning[rows] & (np.abs(values) <= LARGEST) & (values > low)
            if usable.any():
                return int(usable.argmax())
        return None

    def _is_plain(self, encoder: Encoder, taught: dict[Name, list[Any]], numbers: int) -> bool:
        schema = encoder.schema
        known = schema.by_name
        if any(
            name in known and (known[name].kind != NUMERIC or known[name].trial)
            for name in self.names
        ):
            return False
        cells = len(schema.owners) + numbers
        for name, values in taught.items():
            declared = self.kinds.of(name)
            attribute = known.get(name)
            if declared in (NUMERIC, TEXT, COUNT) or (attribute and attribute.kind != CATEGORICAL):
                return False
            new = [value for value in values if not attribute or attribute.cell(value) < 0]
            cells += len(new)
            if len(new) + (len(attribute.cells) if attribute else 0) > MOST_CATEGORIES:
                return False
            if not declared and any(map(is_numeric, new)):
                return False
        attributes = len(known) + len(taught) + (0 if self.kinds.default == COUNT else numbers)
        return cells <= schema.most_cells and attributes <= MOST_ATTRIBUTES

    def _admit(self, encoder: Encoder, firsts: dict[Name, Any]) -> None:
        schema = encoder.schema
        encoder.admit({name: value for name, value in firsts.items() if name not in schema.by_name})
        for name in firsts:
            if self.kinds.of(name) == COUNT:
                schema.add_cell(schema.attributes[COUNTS], as_name(name))

    @staticmethod
    def _number_code(encoder: Encoder, name: Name) -> int:
        if attribute := encoder.schema.by_name.get(name):
            return code_of(attribute.number, NUMBER)
        return code_of(encoder.schema.attributes[COUNTS].cells.get(name, -1), WORD)


def _taught(column: Distinct, learning: Vector) -> list[Any]:
    """The values, other than missing ones, in the rows to be learned."""
    values = column.values
    if not learning.all():
        used = np.bincount(column.indices[learning], minlength=len(values))
        values = [values[i] for i in np.flatnonzero(used)]
    return [value for value in values if as_category(value) is not None]
