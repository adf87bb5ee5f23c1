"""Turns checked rows into entries, adding what is new in them to the schema.

The compiled reader takes what it can, and `resolve` reads the values that it leaves pending. Any
other row goes through `entries`. Both routes give the same entries in the same order.
"""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from streambayes.engine.resizing import apply, resized
from streambayes.inputs import codes, plans
from streambayes.inputs.admission import admit, is_count
from streambayes.inputs.attribute import Attribute
from streambayes.inputs.buffer import Buffer
from streambayes.inputs.codes import CATEGORY, NUMBER, WORD, code_of
from streambayes.inputs.dicts import compiled_reader
from streambayes.inputs.kinds import BAG, CATEGORICAL, COUNT, IGNORE, NUMERIC, TEXT, Kinds
from streambayes.inputs.nested import Flat, checked_row, checked_rows, is_vector, positions
from streambayes.inputs.numbers import as_number
from streambayes.inputs.profile import Profile
from streambayes.inputs.reader import MOST_WORDS, SHORTCUTS, Reader
from streambayes.inputs.reading import Reading
from streambayes.inputs.rows import Rows
from streambayes.inputs.schema import COUNTS, Schema
from streambayes.inputs.text import SHORT, Words, words_of
from streambayes.inputs.values import Name, as_name

Row = Mapping[Any, Any]
_SEGMENT = 1 << 17  # entries encoded before the kernel runs
_MOST_AHEAD = 1 << 22  # entries read while a batch is checked
_MOST_OTHER_PLANS = 5000  # for names that are no attribute
_NONE_IMPLIED: Mapping[Name, str] = {}


class Encoder:
    """Only a row to be learned adds to the schema."""

    def __init__(self, schema: Schema, kinds: Kinds, once_per_row: bool) -> None:
        self.kinds = kinds
        self.once_per_row = once_per_row
        self.pending: list[Any] = []
        self.reader = Reader(once_per_row)
        self.reader.pending = id(self.pending)
        self._reader: int = self.reader.address
        self._names: list[Any] = []
        self._last_text: tuple[Any, Words] = ("", Words())  # a row is often predicted, then learned
        self.schema = schema

    @functools.cached_property
    def read(self) -> Any:
        return compiled_reader()

    @property
    def has_counts(self) -> bool:
        return self.kinds.has_counts or self.schema.guesses_counts

    def kind_of(self, name: Name) -> str | None:
        """The kind that `name` has, or was declared to have."""
        attribute = self.schema.by_name.get(name)
        return attribute.kind if attribute else self.kinds.of(name)

    def switch(self, schema: Schema) -> None:
        self.schema = schema
        self.pending.clear()
        self.reader.plans = id(schema.plans)
        self.reader.spellings = id(schema.spellings)
        self._fit_reader(max(len(self._names), schema.widest))

    def _fit_reader(self, names: int) -> None:
        """Let the reader take rows of so many names. It never adds the bag of counts."""
        reader = self.reader
        reader.most_names = 0
        if not self.has_counts:
            self._names = [None] * min(names, self.kinds.widest)
            reader.names = id(self._names)
            has_text = any(each.kind == TEXT for each in self.schema.bags.values())
            apply(resized(reader, {"names": len(self._names), "shortcuts": has_text * SHORTCUTS}))
            reader.short_word[:] = 0
            reader.splits_text = has_text
            reader.most_names = len(self._names)
        reader.most_entries = self.schema.widest
        reader.size = 0

    def widen(self, width: int) -> None:
        if self.schema.widen(width):
            self._fit_reader(max(len(self._names), width))

    def check_one(self, x: Any, buffer: Buffer, was_offered: bool = False) -> Flat | None:
        """Check a row, and return it flat. None means that the reader has put it in `buffer`.

        `was_offered` says that the reader has just been given it. Either way, `encode_one` is next.
        """
        if (not was_offered and self.read(self._reader, buffer.address, x, None)) or self.pending:
            return None
        row = checked_row(self.kinds, x)
        if row is not x and (self.read(self._reader, buffer.address, row, None) or self.pending):
            return None
        return row

    def encode_one(self, row: Flat | None, buffer: Buffer, learning: bool) -> int:
        """Complete what `check_one` began. Returns a bound on the row's words."""
        if row is not None:
            buffer.clear()
            self._append(row, buffer, learning, _NONE_IMPLIED)
        if self.pending:
            self.resolve(buffer, (learning,), 0)
        return 0 if row is None else buffer.entries()

    def check_many(self, rows: list[Any]) -> tuple[list[Flat], Buffer]:
        """The rows flat, and a buffer with as many of the first as the reader takes."""
        buffer = self._buffer(len(rows), _MOST_AHEAD)
        taken = self.read(self._reader, buffer.address, rows, 0)
        if taken < len(rows):
            rows = rows[:taken] + checked_rows(self.kinds, rows[taken:], taken)
        return rows, buffer

    def segments(
        self,
        rows: list[Flat],
        learning: Sequence[bool],
        buffer: Buffer | None = None,
        implied: Mapping[Name, str] = _NONE_IMPLIED,
    ) -> Iterator[Rows]:
        """Encode checked rows, pausing where the caller must tidy the schema."""
        if buffer is None:
            buffer = self._buffer(len(rows), _SEGMENT)
            self.pending.clear()
        first = 0  # the row with which the buffer starts
        while True:
            if self.pending:
                self.resolve(buffer, learning, first)
            done = first + len(buffer)
            if done == len(rows):
                break
            if self.schema.needs_pause or buffer.entries() >= _SEGMENT:
                yield buffer.rows
                buffer.clear()
                first = done
            buffer.reserve(2 * self.schema.widest + MOST_WORDS)
            if not self.read(self._reader, buffer.address, rows, done):
                self._append(rows[done], buffer, learning[done], implied)
        yield buffer.rows

    def _buffer(self, rows: int, most_entries: int) -> Buffer:
        per_row = self.schema.widest + 32 * len(self.schema.bags)  # a guess at the words
        return Buffer(rows, min(rows * per_row, most_entries) + MOST_WORDS)

    def resolve(self, buffer: Buffer, learning: Sequence[bool], first: int) -> None:
        """Read the pending values. Drops the rows after one that needs a pause or opens a trial.

        `learning[first]` is about the first row of `buffer`.
        """
        schema = self.schema
        items = iter(self.pending)
        last = None
        for row, entry, number, value in zip(items, items, items, items):  # noqa: B905, slower
            if last is not None and row > last:
                break
            attribute = schema.attributes[number]
            kind = attribute.reading.kind
            if kind == NUMERIC:
                buffer.values[entry] = self._number(attribute, value, learning[first + row])
            elif kind == CATEGORICAL:
                buffer.values[entry] = self.cell(attribute, value, learning[first + row])
            elif kind == BAG:
                cell = self.cell(attribute, value, learning[first + row])
                buffer.codes[entry] = code_of(cell, WORD)
            elif learning[first + row]:
                buffer.codes[entry] = code_of(schema.add_cell(attribute, value), WORD)
            else:
                buffer.codes[entry] = code_of(attribute.cells.get(value, -1), WORD)
            if schema.full or schema.doubted or attribute.trial:
                last = row
        if last is not None:
            buffer.truncate(last + 1)
        self.pending.clear()

    def pending_fits(self) -> bool:
        """Whether `resolve` is sure to drop no row."""
        schema = self.schema
        numbers = self.pending[2::4]
        most = max((len(schema.attributes[n].cells) for n in set(numbers)), default=0)
        attributes = map(schema.attributes.__getitem__, numbers)
        may_reopen = any(
            each.may_reopen(value) or (each.counts_words and each.is_word(value))
            for each, value in zip(attributes, self.pending[3::4], strict=True)
        )
        return schema.has_room(most + len(numbers), len(numbers)) and not may_reopen

    def _number(self, attribute: Attribute, value: Any, learning: bool) -> float:
        number = attribute.reading.number(value)
        if math.isnan(number) and learning and attribute.counts_words and attribute.is_word(value):
            self.schema.count_word(attribute, value)
        return number

    def cell(self, attribute: Attribute, value: Any, learning: bool) -> int:
        """The cell of a category, which is new if need be and `learning`; else -1."""
        cell = attribute.spellings.get(value)
        if cell is not None:
            return cell
        category = attribute.reading.category(value)
        cell = -1 if category is None else attribute.cells.get(category)
        if cell is None:
            if not learning:
                return -1
            reopens = attribute.may_reopen(value)
            cell = self.schema.add_cell(attribute, category)
            if reopens:
                attribute.trial = Profile.of(attribute.cells)
                self._set_reading(attribute, attribute.reading)
        attribute.remember(value, cell)
        return cell

    def _append(
        self, row: Flat, buffer: Buffer, learning: bool, implied: Mapping[Name, str]
    ) -> None:
        """Encode a row that the reader did not take as it came. Values may be left pending."""
        row = self.spread(row)
        if not self.has_counts:
            if len(row) > len(self._names) or self._lacks_shortcuts():
                self._fit_reader(len(row))
            if self.read(self._reader, buffer.address, [self._with_words(row)], 0):
                return
        buffer.append(*self.entries(row, learning, implied))

    def _lacks_shortcuts(self) -> bool:
        bags = self.schema.bags.values()
        return not self.reader.splits_text and any(each.kind == TEXT for each in bags)

    def flat(self, x: Any) -> Flat:
        """A row by the names of its attributes."""
        return self.spread(checked_row(self.kinds, x))

    def spread(self, row: Flat) -> Flat:
        """`row` with a name for each number of its vectors. The lists that remain are bags."""
        if list not in map(type, row.values()):
            return row
        spread = dict(row)
        for name, items in row.items():
            if type(items) is not list or (kind := self.kind_of(name)) == IGNORE:
                continue
            if is_vector(name, kind, set(map(type, items))) and len(items) <= self.kinds.widest:
                del spread[name]
                spread.update(zip(positions(name, len(items)), items, strict=True))
                if items and self.schema.plan_vector(name, positions(name, len(items))):
                    self.reader.size = 0
        return spread

    def _with_words(self, row: Flat) -> Flat:
        """`row` with its texts split, which the reader cannot do for every script."""
        split = {
            each.name: self._words(each, row[each.name]) or None
            for each in self.schema.bags.values()
            if each.kind == TEXT and each.name in row and not each.trial
        }
        return row | split if split else row

    def entries(
        self, row: Flat, learning: bool, implied: Mapping[Name, str]
    ) -> tuple[list[int], list[float]]:
        """The codes and values of a row whose vectors are spread."""
        schema = self.schema
        known = schema.by_name
        if self.kinds.default != COUNT or list in map(type, row.values()):
            self._meet_names(row, learning, implied)
        numbers: dict[int, float] = {}
        others = []
        on_trial = []
        for name, value in row.items() if known else ():
            attribute = known.get(name)
            if attribute is None or value is None:
                continue
            if type(value) is list and learning and attribute.kind == CATEGORICAL and value:
                attribute.trial = None
                self._set_reading(attribute, attribute.reading.as_kind(BAG))
            if attribute.trial and learning and type(value) is not list and not _is_gap(value):
                on_trial.append(attribute)
            if attribute.kind == NUMERIC:
                numbers[code_of(attribute.number, NUMBER)] = self._number(
                    attribute, value, learning
                )
            else:
                others.append((attribute.kind != CATEGORICAL, attribute.number, value))
        entry_codes = sorted(numbers)
        values = list(map(numbers.__getitem__, entry_codes))
        for _, number, value in sorted(others):
            self._add_cells(schema.attributes[number], value, learning, entry_codes, values)
        if self.has_counts:
            counts = self._counts(row)
            entry_codes += _bag_codes(COUNTS, self._word_cells(COUNTS, list(counts), learning))
            values += (1.0, *counts.values())
        if learning:
            self.widen(len(row))
        for attribute in sorted(on_trial, key=lambda each: each.number):
            if reading := attribute.judge(row[attribute.name]):
                self._set_reading(attribute, reading)
        return entry_codes, values

    def _meet_names(self, row: Flat, learning: bool, implied: Mapping[Name, str]) -> None:
        """Admit the new names, and tell the reader of those that it can do without."""
        schema = self.schema
        if row.keys() <= schema.by_name.keys():
            return
        if learning:
            admit(schema, self.kinds, row, implied)
        if self.has_counts:
            self.reader.most_names = 0
            return
        for name in row.keys() - schema.plans.keys():
            is_ignored = self.kinds.of(name) == IGNORE
            has_room = len(schema.plans) < len(schema.by_name) + _MOST_OTHER_PLANS
            if has_room and (is_ignored or _is_gap(row[name])):
                schema.plans[name] = plans.plan_of(
                    plans.IGNORED if is_ignored else plans.ONLY_MISSING
                )
        self.reader.size = 0

    def _set_reading(self, attribute: Attribute, reading: Reading) -> None:
        self.schema.set_reading(attribute, reading)
        self.reader.size = 0

    def _add_cells(
        self, attribute: Attribute, value: Any, learning: bool, into: list[int], values: list[float]
    ) -> None:
        """Add the entries of a category, a text or a bag to the codes `into` and to `values`."""
        kind = attribute.kind
        if kind == CATEGORICAL:
            items = value if type(value) is list else [value]
            if len(items) == 1:
                into.append(code_of(attribute.number, CATEGORY))
                values.append(self.cell(attribute, items[0], learning))
        elif kind in (TEXT, BAG):
            if kind == TEXT:
                cells = self._word_cells(attribute.number, self._words(attribute, value), learning)
            else:
                items = value if type(value) is list else [value]
                cells = [self.cell(attribute, item, learning) for item in items]
                cells = list(dict.fromkeys(cells)) if self.once_per_row else cells
            if cells:
                into += _bag_codes(attribute.number, cells)
                values += repeat(1.0, len(cells) + 1)

    def _words(self, attribute: Attribute, value: Any) -> Words:
        if value is not self._last_text[0] or type(value) is not str or len(value) < SHORT:
            found = words_of(value, attribute.reading)
            self._last_text = value, Words(dict.fromkeys(found) if self.once_per_row else found)
        return self._last_text[1]

    def _counts(self, row: Flat) -> dict[Any, float]:
        items: Any = row.items()
        if self.kinds.default != COUNT:
            items = [(name, value) for name, value in items if self.is_count(name, value)]
        return {
            name: count
            for name, value in items
            if (count := value if type(value) is int and value < 1e15 else as_number(value)) > 0
        }

    def is_count(self, name: Name, value: Any) -> bool:
        kind = self.kind_of(name)
        return kind == COUNT or is_count(self.schema, kind, value)

    def _word_cells(self, number: int, keys: list[Any], learning: bool) -> list[int]:
        attribute = self.schema.attributes[number]
        cells = list(map(attribute.cells.get, keys, repeat(-1)))
        if learning and -1 in cells:
            for j in range(cells.index(-1), len(cells)):
                if cells[j] < 0:
                    key = as_name(keys[j]) if number == COUNTS else keys[j]
                    cells[j] = self.schema.add_cell(attribute, key)
        return cells


def _is_gap(value: Any) -> bool:
    return value is None or (type(value) is float and math.isnan(value))


def _bag_codes(attribute: int, cells: list[int]) -> list[int]:
    return [code_of(attribute, codes.BAG), *map(code_of, cells, repeat(WORD))]
