"""Checks and encodes a frame or a 2-D array, a column at a time.

Rows that decide something, such as the first with a new attribute, go through the encoder as dicts.
So a frame teaches exactly what its rows would.
"""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import narwhals as nw
import numpy as np

from streambayes.engine.fields import Vector
from streambayes.errors import BadRows
from streambayes.inputs import codes, columns
from streambayes.inputs.attribute import Attribute
from streambayes.inputs.codes import CATEGORY, NUMBER, WORD, code_of, tag_of
from streambayes.inputs.columns import Column, distinct, read_numbers
from streambayes.inputs.encoder import Encoder
from streambayes.inputs.kinds import CATEGORICAL, COUNT, IGNORE, NUMERIC, TEXT
from streambayes.inputs.nested import Flat, checked_rows, is_vector, positions
from streambayes.inputs.numbers import LARGEST
from streambayes.inputs.profile import is_id_name
from streambayes.inputs.rows import Rows
from streambayes.inputs.schema import COUNTS
from streambayes.inputs.text import LONGEST_TEXT
from streambayes.inputs.unknown import check_array_width, check_columns
from streambayes.inputs.values import Name, as_name, tidy_category

_MOST_DICTS = 1024  # rows turned into dicts at a time
_SPARSE_SHARE = 0.05  # of numbers that are not missing, below which dicts leave out the gaps
_WINDOW = 16_384  # rows whose categories are looked up at a time


class Table:
    """A checked frame: its numbers in one matrix, and its other columns as they came."""

    def __init__(self, source: Any, encoder: Encoder) -> None:
        self.encoder = encoder
        self.numbers: Vector
        self.others: dict[Name, Column] = {}
        self.vectors: dict[Name, slice] = {}  # the last columns of `numbers`
        self.implied: dict[Name, str] = {}
        is_sparse = hasattr(source, "toarray")
        source = columns.densified(source)
        frame = nw.from_native(source, eager_only=True, pass_through=True)
        self.is_dense_array = not (is_sparse or isinstance(frame, nw.DataFrame))
        if isinstance(frame, nw.DataFrame):
            self._read_frame(frame)
        else:
            self._read_array(source)
        self._spread_structs()
        self._spread_vectors()
        if not self.numbers.flags.forc:
            self.numbers = np.ascontiguousarray(self.numbers)
        lists = {n: c for n, c in self.others.items() if not columns.holds_scalars(c)}
        self.has_lists = bool(lists)
        self.is_nested = not all(  # so that the rows must be checked and flattened as dicts
            columns.holds_bags(column) and encoder.kind_of(name) != NUMERIC
            for name, column in lists.items()
        )
        self._check_values()

    def __len__(self) -> int:
        return len(self.numbers)

    def _is_used(self, name: Name) -> bool:
        attribute = self.encoder.schema.by_name.get(name)
        return self.encoder.kind_of(name) != IGNORE or bool(attribute and attribute.trial)

    def _suits_floats(self, name: Name) -> bool:
        kind = self.encoder.kind_of(name)
        return kind in (NUMERIC, COUNT) or (kind is None and not is_id_name(name))

    def _read_frame(self, frame: nw.DataFrame) -> None:
        self.encoder.kinds.check_width(len(frame.columns))
        self.given: list[Any] = frame.columns
        types = {name: t for name, t in frame.schema.items() if self._is_used(as_name(name))}
        self.names: list[Any] = [
            n for n in types if types[n].is_numeric() and self._suits_floats(n)
        ]
        self.numbers = columns.numbers_of(frame, self.names)
        for name in types.keys() - set(self.names):
            self.others[name] = columns.as_column(frame.get_column(name))
            if types[name] in (nw.Categorical, nw.Enum):
                self.implied[name] = CATEGORICAL

    def _read_array(self, source: Any) -> None:
        matrix = np.asarray(source, None if isinstance(source, np.ndarray) else object)
        if matrix.ndim != 2:
            raise ValueError(
                "X must be a pandas, polars or Arrow frame, a 2-D array or a list of dicts, "
                f"not a {type(source).__name__} of {matrix.ndim} dimensions"
            )
        self.encoder.kinds.check_width(matrix.shape[1])
        self.given = list(range(matrix.shape[1]))
        used = list(filter(self._is_used, self.given))
        self.names = list(filter(self._suits_floats, used)) if matrix.dtype.kind in "iuf" else []
        chosen = matrix if len(self.names) == matrix.shape[1] else matrix[:, self.names]
        self.numbers = chosen.astype(float, copy=False)
        self.others = {j: columns.as_column(matrix[:, j]) for j in set(used) - set(self.names)}

    def _spread_structs(self) -> None:
        """Give each field of a struct a column of its own, under its dotted name."""
        waiting = list(self.others)
        while waiting:
            name = waiting.pop()
            fields = columns.parts_of(self.others[name]) or {}
            parts = {as_name(f"{name}.{field}"): part for field, part in fields.items()}
            if parts and parts.keys().isdisjoint([*self.names, *self.others]):
                del self.others[name]
                used = [each for each in parts if self._is_used(each)]
                self.others |= {each: parts[each] for each in used}
                self.encoder.kinds.check_width(len(self.names) + len(self.others))
                waiting += used

    def _spread_vectors(self) -> None:
        """Move each column of equally long vectors into the matrix."""
        for name, column in list(self.others.items()):
            vectors = columns.as_matrix(column)
            if vectors is None or not is_vector(name, self.encoder.kind_of(name), ()):
                continue
            self.encoder.kinds.check_width(
                len(self.names) + len(self.others) + vectors.shape[1] - 1
            )
            names = positions(name, vectors.shape[1])
            as_name(names[-1])
            if set(names).isdisjoint(self.given):
                del self.others[name]
                self.numbers = np.hstack([self.numbers, vectors]) if self.names else vectors
                self.vectors[name] = slice(len(self.names), len(self.names) + len(names))
                self.names = self.names + names

    def _check_values(self) -> None:
        """Check the rows as dicts, if the type of some column does not vouch for its values."""
        kinds = self.encoder.kinds
        doubtful = self.is_nested
        if kinds.has_counts:
            counts = [kinds.of(name) == COUNT for name in self.names]
            doubtful |= bool(np.any(self.numbers[:, counts] < 0)) or COUNT in map(
                kinds.of, self.others
            )
        for name, column in self.others.items():
            doubtful |= kinds.of(name) == TEXT and columns.longest_text(column) > LONGEST_TEXT
        reasons: dict[int, str] = {}
        for first in range(0, len(self) if doubtful else 0, _MOST_DICTS):
            try:
                checked_rows(kinds, self._dicts(slice(first, first + _MOST_DICTS)), first)
            except BadRows as error:
                reasons |= error.reasons
        if reasons:
            raise BadRows(reasons)

    def check_known(self) -> None:
        check_columns(self.encoder, self.given, {*self.names, *self.others}, self.others)
        if self.is_dense_array and len(self):
            check_array_width(self.encoder, len(self.given))

    def _dicts(self, rows: slice) -> list[Flat]:
        numbers = self.numbers[rows]
        single = min((each.start for each in self.vectors.values()), default=len(self.names))
        is_filled = ~np.isnan(numbers[:, :single])
        is_sparse = np.count_nonzero(is_filled) < _SPARSE_SHARE * is_filled.size
        dense = 0 if is_sparse else single
        names = [*self.names[:dense], *self.vectors, *self.others]
        cells = numbers[:, :dense].T.tolist()
        cells += [numbers[:, span].tolist() for span in self.vectors.values()]
        cells += [columns.as_list(column[rows]) for column in self.others.values()]
        by_row = zip(*cells, strict=True) if cells else [()] * len(numbers)
        dicts = list(map(dict, map(zip, repeat(names), by_row)))
        for row, j in np.argwhere(is_filled).tolist() if is_sparse else ():
            dicts[row][self.names[j]] = numbers.item(row, j)
        return dicts

    def segments(self, learning: Vector) -> Iterator[Rows]:
        """Encode the rows. Each segment must be run before the next is taken."""
        done = 0
        step = 1
        while done < len(self):
            end = self._tabular_until(done, step, learning)
            if end > done:
                table = self._table(slice(done, end), learning)
                done += table.count
                step = 1 if table.count > step else step
                yield table
                continue
            rows = slice(done, done + step)
            dicts = self._dicts(rows)
            if self.is_nested:
                dicts = checked_rows(self.encoder.kinds, dicts)
            yield from self.encoder.segments(dicts, learning[rows].tolist(), None, self.implied)
            done += step
            step = min(2 * step, _MOST_DICTS)

    def _tabular_until(self, start: int, step: int, learning: Vector) -> int:
        """The end of the rows from `start` that can be read by column."""
        encoder = self.encoder
        known = encoder.schema.by_name
        names = {*self.names, *self.others}
        if self.has_lists or encoder.schema.guesses_counts:
            return start
        if not names.isdisjoint(encoder.schema.bags):
            return start
        if encoder.kinds.has_counts and COUNT in map(encoder.kind_of, self.others):
            return start
        undecided = {
            name
            for name in names
            if (known[name].trial if name in known else encoder.kinds.of(name) != COUNT)
        }
        if not undecided and not self.others:
            return len(self)
        for length in (step, _MOST_DICTS, _WINDOW) if undecided else (_WINDOW,):
            rows = slice(start, min(start + length, len(self)))
            deciding = learning[rows] & self._has_value(undecided, rows, bool(learning[rows].any()))
            if deciding.any():
                return start + int(deciding.argmax())
        return rows.stop

    def _has_value(self, names: set[Name], rows: slice, matters: bool) -> Vector:
        """For each row, whether it has a value in any of these columns."""
        numbers = self.numbers[rows]
        if not (names and matters):
            return np.zeros(len(numbers), bool)
        found: Any = (np.abs(numbers[:, [name in names for name in self.names]]) <= LARGEST).any(
            axis=1
        )
        known = self.encoder.schema.by_name
        for name in names & self.others.keys():
            values, indices = distinct(self.others[name][rows])
            category = known[name].reading.category if name in known else tidy_category
            found |= np.array([category(value) is not None for value in values], bool)[indices]
        return found

    def _table(self, rows: slice, learning: Vector) -> Rows:
        """These rows, or those up to one that needs a pause or opens a trial."""
        known = self.encoder.schema.by_name
        if self.encoder.kinds.has_counts:
            self._learn_count_names(rows, learning)
        number_codes = list(map(self._number_code, self.names))
        others = {name: column[rows] for name, column in self.others.items() if name in known}
        for j, name in enumerate(self.names):
            if number_codes[j] < 0 and name in known:
                others[name] = columns.as_column(self.numbers[rows, j])
        self.encoder.widen(len(self.names) + len(self.others) if learning[rows].any() else 0)
        if not others and not self.encoder.kinds.has_counts:
            return Rows.table(number_codes, self.numbers).part(rows)
        categories = {n: column for n, column in others.items() if known[n].kind == CATEGORICAL}
        numeric = [
            _Numbers(known[name], column, learning[rows])
            for name, column in others.items()
            if known[name].kind == NUMERIC
        ]
        until = min((each.until_review for each in numeric), default=rows.stop - rows.start)
        categories = {name: column[:until] for name, column in categories.items()}
        count, cells = self._cells(categories, learning[rows][:until])
        by_code = dict(zip(number_codes, self.numbers[rows][:count].T, strict=True)) | cells
        for each in numeric:
            by_code[each.code] = each.by_row(self.encoder, count)
        if self.encoder.kinds.has_counts:
            by_code[code_of(COUNTS, codes.BAG)] = np.zeros(count)
        order = sorted(by_code, key=lambda code: (max(tag_of(code), CATEGORY), code))
        matrix = np.array([by_code[code] for code in order]).reshape(len(order), count)
        return Rows.table(order, matrix.T)

    def _number_code(self, name: Name) -> int:
        """The code of a column of the matrix; negative if it cannot be used as it is."""
        attribute = self.encoder.schema.by_name.get(name)
        if attribute is None:
            return code_of(self.encoder.schema.attributes[COUNTS].cells.get(name, -1), WORD)
        is_plain = attribute.kind == NUMERIC and not attribute.reading.missing_numbers
        return code_of(attribute.number, NUMBER) if is_plain else -1

    def _learn_count_names(self, rows: slice, learning: Vector) -> None:
        schema = self.encoder.schema
        numbers = self.numbers[rows]
        counted = (numbers > 0) & (numbers <= LARGEST) & learning[rows, None]
        for j in np.argsort(counted.argmax(axis=0), kind="stable").tolist():
            if self.encoder.kind_of(self.names[j]) == COUNT and counted[:, j].any():
                schema.add_cell(schema.attributes[COUNTS], as_name(self.names[j]))

    def _cells(self, named: dict[Name, Column], learning: Vector) -> tuple[int, dict[int, Vector]]:
        """Learn new categories in row order. Returns how many rows that took, and their cells."""
        encoder = self.encoder
        found = [_Categories(encoder.schema.by_name[name], named[name]) for name in named]
        found.sort(key=lambda each: each.attribute.number)
        count = len(learning)
        new = [(row, j, i) for j, each in enumerate(found) for row, i in each.new(learning)]
        for row, j, i in sorted(new):
            if row >= count:
                break
            categories = found[j]
            categories.cells[i] = encoder.cell(categories.attribute, categories.values[i], True)
            if encoder.schema.full or categories.attribute.trial:
                count = row + 1
        return count, {each.code: each.by_row(encoder, count) for each in found}


class _Numbers:
    """A numeric attribute's column of text or objects, with the words that count against it."""

    def __init__(self, attribute: Attribute, column: Column, learning: Vector) -> None:
        self.attribute = attribute
        self.code = code_of(attribute.number, NUMBER)
        self.numbers = read_numbers(column, attribute.reading)
        self.words: dict[int, Any] = {}  # by row
        self.until_review = len(column)  # rows
        if attribute.counts_words and len(
            gaps := np.flatnonzero(learning & np.isnan(self.numbers))
        ):
            self._find_words(column, gaps)

    def _find_words(self, column: Column, gaps: Vector) -> None:
        values, indices = distinct(column)
        suspects = np.unique(indices[gaps]).tolist()
        words = [i for i in suspects if self.attribute.is_word(values[i])]
        wanted = self.attribute.words_until_review
        rows = gaps[np.isin(indices[gaps], words)][:wanted].tolist()
        self.words = {row: values[indices[row]] for row in rows}
        if len(rows) == wanted:
            self.until_review = rows[-1] + 1

    def by_row(self, encoder: Encoder, count: int) -> Vector:
        """The first `count` numbers. The words in those rows are counted."""
        for row, word in self.words.items():
            if row < count:
                encoder.schema.count_word(self.attribute, word)
        return self.numbers[:count]


class _Categories:
    """The distinct values of a column, with the cells of those that were met in that spelling."""

    def __init__(self, attribute: Attribute, column: Column) -> None:
        self.attribute = attribute
        self.code = code_of(attribute.number, CATEGORY)
        self.values, self.indices = distinct(column)
        self.cells = np.array(list(map(attribute.spellings.get, self.values)), float)

    def new(self, learning: Vector) -> Iterable[tuple[int, int]]:
        """For each of the other values that is to be learned: its first such row, and its index."""
        is_unmet = np.isnan(self.cells)
        if not is_unmet.any():
            return ()
        rows = np.flatnonzero(learning & is_unmet[self.indices])
        indices, firsts = np.unique(self.indices[rows], return_index=True)
        return zip(rows[firsts].tolist(), indices.tolist(), strict=True)

    def by_row(self, encoder: Encoder, count: int) -> Vector:
        indices = self.indices[:count]
        for i in np.flatnonzero(np.isnan(self.cells[: indices.max() + 1])).tolist():
            self.cells[i] = encoder.cell(self.attribute, self.values[i], False)
        return self.cells[indices]
