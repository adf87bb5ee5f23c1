"""Turns dicts into entries: any row by the general route, rows of a steady shape by a plan."""

import struct
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import starmap
from operator import getitem, itemgetter
from typing import Any

import numpy as np

from streambayes.inputs.kinds import CATEGORICAL, COUNT, IGNORE, NUMERIC, TEXT, Kinds
from streambayes.inputs.rows import BAG, CATEGORY, NUMBER, WORD, Rows
from streambayes.inputs.schema import COUNTS, Attribute, Schema
from streambayes.inputs.text import words
from streambayes.inputs.values import Name, as_category, as_name, as_number, is_numeric

Row = Mapping[Any, Any]
MISFIT = (KeyError, TypeError, struct.error)  # how a plan refuses a row
_SEGMENT = 1 << 18  # entries encoded before the kernel runs


def _reader(names: list[Name]) -> Callable[[Row], tuple]:
    if len(names) > 1:
        return itemgetter(*names)
    return lambda x: tuple([x[name] for name in names])


class Plan:
    """Reads a dict of known names and categories with no Python step per attribute."""

    def __init__(self, attributes: Iterable[Attribute], ignored: list[Name]) -> None:
        ordered = sorted(attributes, key=lambda attribute: attribute.number)
        numeric = [each for each in ordered if each.kind == NUMERIC]
        categorical = [each for each in ordered if each.kind == CATEGORICAL]
        self.names = {each.name for each in ordered}.union(ignored)
        self.size = len(self.names) or -1
        self.codes = array("q", [4 * each.number + NUMBER for each in numeric])
        self.codes.extend(4 * each.number + CATEGORY for each in categorical)
        self.layout = struct.Struct(f"{len(ordered)}d")
        self.read = numbers = _reader([each.name for each in numeric])
        if categorical or ignored:
            others = _reader([each.name for each in categorical] + ignored)
            tables = [each.spellings for each in categorical]
            self.read = lambda x: (*numbers(x), *map(getitem, tables, others(x)))

    def table(self, rows: list[Any]) -> Rows | None:
        """All of `rows` at once, if each fits. Rows that fit need no other check."""
        if set(map(type, rows)) != {dict} or set(map(len, rows)) != {self.size}:
            return None
        try:
            packed = b"".join(starmap(self.layout.pack, map(self.read, rows)))
        except MISFIT:
            return None
        return Rows.table(self.codes, np.frombuffer(packed).reshape(len(rows), len(self.codes)))


class Encoder:
    """Encodes rows that have passed their check. Only a row to be learned adds to the schema."""

    def __init__(self, schema: Schema, kinds: Kinds, once_per_row: bool) -> None:
        self.schema, self.kinds, self.once_per_row = schema, kinds, once_per_row
        self.plan = self._no_plan = Plan([], [])
        self._last_names: set[Name] = set()

    def entries(self, x: Row, learning: bool) -> tuple[list[int], list[float]]:
        known = self.schema.by_name
        if learning and self.kinds.default != COUNT and not x.keys() <= known.keys():
            self.admit({name: x[name] for name in x.keys() - known.keys()})
        found: dict[int, float] = {}
        texts = []
        for name, value in x.items():
            attribute = known.get(name)
            if attribute is None or value is None:
                continue
            if attribute.kind == CATEGORICAL:
                cell = self.learn_category(attribute, value) if learning else attribute.cell(value)
                if cell >= 0:
                    found[4 * attribute.number + CATEGORY] = cell
            if attribute.kind == NUMERIC:
                found[4 * attribute.number] = value if type(value) is float else as_number(value)
            elif attribute.kind == TEXT:
                texts.append((attribute.number, value))
        codes = sorted(found)
        values = [found[code] for code in codes]
        if learning:
            self.schema.widen(len(codes) + len(texts))
        if self.kinds.has_words:
            self._add_bags(x, sorted(texts), learning, codes, values)
        elif x.keys() != self.plan.names:
            self._consider_plan(x)
        return codes, values

    def admit(self, first_values: Row) -> None:
        """Add attributes, each of the kind that was declared or that its first value suggests."""
        new = {}
        for name, value in first_values.items():
            kind = self.kinds.of(name)
            if kind not in (IGNORE, COUNT) and as_category(value) is not None:
                new[as_name(name)] = kind or (NUMERIC if is_numeric(value) else CATEGORICAL)
        # An order that the keys' order cannot change, and that keeps the numbers together.
        for name in sorted(new, key=lambda name: (new[name] != NUMERIC, repr(name))):
            self.schema.add_attribute(name, new[name])

    def learn_category(self, attribute: Attribute, value: Any) -> int:
        """The cell of `value`, new if need be; -1 if it is missing or made its attribute numeric."""
        cell = attribute.spellings.get(value)
        if cell is not None:
            return cell
        category = as_category(value)
        if category is None:
            return -1
        is_new = category not in attribute.cells
        if is_new and not self.kinds.of(attribute.name) and attribute.turns_numeric(value):
            self.schema.set_kind(attribute, NUMERIC)
            self.plan = self._no_plan
            return -1
        cell = self.schema.add_cell(attribute, category)
        if value == category or not isinstance(value, str) or len(value) <= len("false"):
            attribute.spellings[value] = cell
        return cell

    def _add_bags(
        self, x: Row, texts: list[tuple[int, Any]], learning: bool, codes: list, values: list
    ) -> None:
        bags: list[tuple[int, list[Any], list[float]]] = []
        for number, value in texts:
            found = words(value if isinstance(value, str) else as_category(value) or "")
            found = list(dict.fromkeys(found)) if self.once_per_row else found
            if found:
                bags.append((number, found, [1.0] * len(found)))
        if self.kinds.has_counts:
            counts = {name: as_number(x[name]) for name in x if self.kinds.of(name) == COUNT}
            names = [name for name, count in counts.items() if count > 0]
            bags.append((COUNTS, names, [counts[name] for name in names]))
        for number, keys, amounts in bags:
            attribute = self.schema.attributes[number]
            cells = attribute.cells
            if learning:
                for key in [key for key in keys if key not in cells]:
                    self.schema.add_cell(attribute, as_name(key) if number == COUNTS else key)
            codes += [4 * number + BAG, *[4 * cells.get(key, -1) + WORD for key in keys]]
            values += [0.0, *amounts]

    def _consider_plan(self, x: Row) -> None:
        """Plan for this shape once it has come twice running."""
        if x.keys() != self._last_names:
            self._last_names = set(x)
            return
        ignored = [name for name in x if self.kinds.of(name) == IGNORE]
        attributes = [self.schema.by_name[name] for name in x if name in self.schema.by_name]
        if len(x) - len(ignored) == len(attributes) <= self.schema.widest:
            self.plan = Plan(attributes, ignored)

    def segments(self, rows: Iterable[Row], learning: Iterable[bool]) -> Iterator[Rows]:
        """Encode many rows, pausing where the schema is full so that the caller can thin it."""
        codes, values, places = array("q"), array("d"), [0]
        for x, learns in zip(rows, learning, strict=True):
            plan = self.plan
            try:
                if len(x) != plan.size or type(x) is not dict:
                    raise KeyError
                values.frombytes(plan.layout.pack(*plan.read(x)))
                codes += plan.codes
            except MISFIT:
                row_codes, row_values = self.entries(x, learns)
                codes.fromlist(row_codes)
                values.fromlist(row_values)
            places.append(len(codes))
            if self.schema.full or len(codes) > _SEGMENT:
                yield Rows.ragged(codes, values, places)
                codes, values, places = array("q"), array("d"), [0]
        yield Rows.ragged(codes, values, places)

    def switch(self, schema: Schema) -> None:
        self.schema, self.plan = schema, self._no_plan
