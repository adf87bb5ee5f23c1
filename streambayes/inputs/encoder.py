"""Turns any checked dict into entries, adding what is new in it to the schema."""

import functools
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any

from streambayes.engine.resizing import apply, resized
from streambayes.inputs.attribute import Attribute
from streambayes.inputs.buffer import Buffer
from streambayes.inputs.codes import BAG, CATEGORY, NUMBER, WORD, code_of
from streambayes.inputs.dicts import IGNORED, Reader, compiled_reader
from streambayes.inputs.kinds import CATEGORICAL, COUNT, IGNORE, LONGEST_TEXT, NUMERIC, TEXT, Kinds
from streambayes.inputs.rows import Rows
from streambayes.inputs.schema import COUNTS, Schema
from streambayes.inputs.text import Words, words
from streambayes.inputs.values import as_category, as_name, as_number, is_numeric

Row = Mapping[Any, Any]
_SEGMENT = 1 << 17  # entries encoded before the kernel runs


class Encoder:
    """Only a row to be learned adds to the schema."""

    def __init__(self, schema: Schema, kinds: Kinds, once_per_row: bool) -> None:
        self.kinds = kinds
        self.once_per_row = once_per_row
        self.reader = Reader()
        self._ignored = [name for name, kind in kinds.named.items() if kind == IGNORE]
        self._names: list[Any] = []
        self._last_text: tuple[Any, list[str]] = ("", [])  # a row is often predicted, then learned
        self._last_split: dict[Any, Any] = {}
        self.schema = schema

    @functools.cached_property
    def read(self) -> Any:
        return compiled_reader()

    def switch(self, schema: Schema) -> None:
        self.schema = schema
        schema.codes.update(dict.fromkeys(self._ignored, IGNORED))
        self.reader.codes = id(schema.codes)
        self.reader.spellings = id(schema.spellings)
        self._fit_reader()

    def _fit_reader(self) -> None:
        """Let the reader take rows as wide as any learned. It never adds the bag of counts."""
        reader = self.reader
        size = self.schema.widest + len(self._ignored)
        self._names = [None] * (0 if self.kinds.has_counts else min(size, self.kinds.widest))
        reader.names = id(self._names)
        reader.most_names = len(self._names)
        reader.most_entries = self.schema.widest
        apply(resized(reader, {"names": len(self._names)}))

    def widen(self, width: int) -> None:
        if self.schema.widen(width):
            self._fit_reader()

    def read_text(self, x: Row, buffer: Buffer) -> bool:
        """Put a row with text in `buffer`, if the reader takes it once the text is split."""
        if type(x) is not dict:
            return False
        split = self._last_split = x.copy()
        for attribute in self.schema.texts:
            if type(text := x.get(attribute.name)) is str and len(text) <= LONGEST_TEXT:
                split[attribute.name] = self._words(text) or None
        return bool(self.read(self.reader.address, buffer.address, split, None))

    def learn_words(self, buffer: Buffer) -> bool:
        """Add any new words of the row that `read_text` took, and read it again."""
        if not self.reader.new_words:
            return True
        for attribute in self.schema.texts:
            for word in self._last_split.get(attribute.name) or ():
                if word not in attribute.cells:
                    self.schema.add_cell(attribute, word)
        return bool(self.read(self.reader.address, buffer.address, self._last_split, None))

    def entries(self, x: Row, learning: bool) -> tuple[list[int], list[float]]:
        known = self.schema.by_name
        if learning and self.kinds.default != COUNT and not x.keys() <= known.keys():
            self.admit({name: value for name, value in x.items() if name not in known})
        found: dict[int, float] = {}
        texts = []
        for name, value in x.items() if known else ():
            attribute = known.get(name)
            if attribute is None or value is None:
                continue
            if learning and attribute.trial and (kind := attribute.verdict(value)):
                self.schema.set_kind(attribute, kind)
                self._fit_reader()
            if attribute.kind == CATEGORICAL:
                cell = self.learn_category(attribute, value) if learning else attribute.cell(value)
                if cell >= 0:
                    found[code_of(attribute.number, CATEGORY)] = cell
            if attribute.kind == NUMERIC:
                number = value if type(value) is float else as_number(value)
                found[code_of(attribute.number, NUMBER)] = number
            elif attribute.kind == TEXT:
                texts.append((attribute.number, value))
        codes = sorted(found)
        values = list(map(found.__getitem__, codes))
        if learning and len(x) > self.schema.widest:
            self.widen(len(x))
        for index, value in sorted(texts):
            if keys := self._words(value):
                codes += self._bag(index, keys, learning)
                values += repeat(1.0, len(keys) + 1)
        if self.kinds.has_counts:
            counts = self._counts(x)
            codes += self._bag(COUNTS, list(counts), learning)
            values += (1.0, *counts.values())
        return codes, values

    def admit(self, first_values: Row) -> None:
        """Add attributes, each of the kind that was declared or that its first value suggests."""
        new = {}
        for name, value in first_values.items():
            kind = self.kinds.of(name)
            is_number = is_numeric(value)
            if kind not in (IGNORE, COUNT) and (is_number or as_category(value) is not None):
                new[as_name(name)] = kind or (NUMERIC if is_number else CATEGORICAL)
        # An order that the keys' order cannot change, and that keeps the numbers together.
        for name in sorted(new, key=lambda name: (new[name] != NUMERIC, repr(name))):
            value = first_values[name]
            on_trial = new[name] == NUMERIC and isinstance(value, str) and not self.kinds.of(name)
            self.schema.add_attribute(name, new[name], [0, 0] if on_trial else None)

    def learn_category(self, attribute: Attribute, value: Any) -> int:
        """The cell of `value`, new if need be; -1 if missing, or if its attribute turns numeric."""
        cell = attribute.spellings.get(value)
        if cell is not None:
            return cell
        category = as_category(value)
        if category is None:
            return -1
        is_new = category not in attribute.cells
        if is_new and not self.kinds.of(attribute.name) and attribute.turns_numeric(value):
            self.schema.set_kind(attribute, NUMERIC)
            self._fit_reader()
            return -1
        cell = self.schema.add_cell(attribute, category)
        if value == category or not isinstance(value, str) or len(value) <= len("false"):
            attribute.spellings[value] = cell
        return cell

    def _words(self, value: Any) -> list[str]:
        if value is not self._last_text[0]:
            found = words(value if isinstance(value, str) else as_category(value) or "")
            self._last_text = value, Words(dict.fromkeys(found) if self.once_per_row else found)
        return self._last_text[1]

    def _counts(self, x: Row) -> dict[Any, float]:
        named = self.kinds.named
        items = x.items() if not named else [(k, x[k]) for k in x if named.get(k) == COUNT]
        return {
            name: count
            for name, value in items
            if (count := value if type(value) is int and value < 1e15 else as_number(value)) > 0
        }

    def _bag(self, number: int, keys: list[Any], learning: bool) -> list[int]:
        attribute = self.schema.attributes[number]
        cells = list(map(attribute.cells.get, keys, repeat(-1)))
        if learning and -1 in cells:
            for j in range(cells.index(-1), len(cells)):
                if cells[j] < 0:
                    key = as_name(keys[j]) if number == COUNTS else keys[j]
                    cells[j] = self.schema.add_cell(attribute, key)
        return [code_of(number, BAG), *[code_of(cell, WORD) for cell in cells]]

    def known_rows(self, rows: list[Any]) -> Rows | None:
        """All of `rows` at once, if the reader takes each of them."""
        entries = len(rows) * self.schema.widest
        if self.kinds.has_words or entries > 8 * _SEGMENT:
            return None
        buffer = Buffer(len(rows), entries)
        read = self.read(self.reader.address, buffer.address, rows, 0)
        return buffer.rows if read == len(rows) else None

    def segments(self, rows: list[Any], learning: list[bool]) -> Iterator[Rows]:
        """Encode checked rows, pausing where the schema is full so that the caller can thin it."""
        buffer = Buffer(len(rows), min(_SEGMENT, 16 * len(rows)))
        done = 0
        while True:
            if not self.kinds.has_words:
                done += self.read(self.reader.address, buffer.address, rows, done)
            if done == len(rows):
                break
            codes, values = self.entries(rows[done], learning[done])
            buffer.append(codes, values)
            done += 1
            if self.schema.full or buffer.entries() >= _SEGMENT:
                yield buffer.rows
                buffer.clear()
        yield buffer.rows
