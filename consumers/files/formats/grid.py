"""Makes tables out of rows of text cells, as CSV, aligned columns and spreadsheets give them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from consumers.errors import UserError
from consumers.files.formats.footer import MOST_FOOTER_ROWS, may_hold, names_a_total
from consumers.files.formats.header import Row, filled, find_header, is_figure, is_rule, usual_shape
from consumers.files.formats.scan import Scan
from consumers.files.names import check_names, folded
from consumers.files.notes import listing

Line = tuple[int, Row]  # a row and the number of its first line

FOOTER = "hold totals, or remarks under the table"
_HEAD_ROWS = 200
_TABLE_CELLS = 400_000
_COMPARED_NAMES = 20  # to know the header again


class Grid:
    """The columns under a header, which is found in the first rows, `head`."""

    def __init__(self, head: Sequence[Line], scan: Scan) -> None:
        self._scan = scan
        rows = [row for _, row in head]
        check_names([str(position) for position in range(usual_shape(rows)[0])])
        header = find_header(rows, [number for number, _ in head], scan.request.read)
        self.first_data = header.first_data
        """The index in `head` at which the rows of the table start."""
        body = [row for row in rows[header.first_data :] if any(map(str.strip, row))]
        self._given = header.names
        self._required = _width_without_blanks(header.names) or len(header.names)
        self.width = max(usual_shape(body)[0], self._required)
        """The number of fields in most rows."""
        self._kept = self._count_kept(body)
        self._joins_overflow = _is_free_text([row[self._kept - 1 : self._kept] for row in body])
        self._names = self._name_columns()
        self._misfits: list[Line] = []
        self._after_gap = False
        self._misfits_follow_gap = False
        if any(map(filled, rows[: header.row])):
            scan.notes.add(f"The table starts on line {head[header.row][0]}.")
        under = rows[header.row + 1 : header.first_data]
        units = sum(1 for row in under if filled(row) and not is_rule(row))
        scan.skipped["hold units or more names under the header"] += units

    def _count_kept(self, body: list[Row]) -> int:
        """The named columns, and those after them that are mostly filled."""
        kept = self._required
        while kept < len(self._given):
            if 2 * sum(filled(row[kept : kept + 1]) for row in body) <= len(body):
                break
            kept += 1
        return kept

    def _name_columns(self) -> list[str]:
        scan = self._scan
        given = self._given[: self._kept]
        names = [name or f"column{position + 1}" for position, name in enumerate(given)]
        scan.unnamed.update(set(names) - set(given))
        check_names(names)
        if scan.header is None:
            scan.header = names
        first_spelling = {folded(name): name for name in scan.header}
        if first_spelling.keys() != set(map(folded, names)):
            raise UserError(
                f"its columns are {listing(names)}, but the first file has {listing(scan.header)}"
            )
        return [name if name in scan.header else first_spelling[folded(name)] for name in names]

    def of_rows(self, lines: Iterable[Line]) -> pa.Table:
        """Rows of any length. One that does not fit is an error unless it is in the footer."""
        rows = []
        for number, row in lines:
            if not filled(row):
                self._scan.skipped["have no values"] += len(row) > 1
                self._after_gap = True
            elif self._fits(row) and not (self._misfits and names_a_total(row)):
                self._refuse_misfits()
                self._after_gap = False
                rows.append(row)
            elif row[0].startswith("#") or is_rule(row):
                self._scan.skipped["are comments or drawn lines"] += 1
            else:
                self._set_aside(number, row)
        width = max(map(len, rows), default=self._kept)
        padded = (row + [""] * (width - len(row)) for row in rows)
        columns = [_text_array(cells) for cells in zip(*padded, strict=True)]
        return self.of_columns(columns or [_text_array([])])

    def of_columns(self, columns: list[pa.Array]) -> pa.Table:
        """Columns of text, with null for an empty cell."""
        rows = len(columns[0])
        columns = columns + [pa.nulls(rows, pa.string())] * (self._kept - len(columns))
        kept = columns[: self._kept]
        for overflow in columns[self._kept :]:
            kept[-1] = self._take_overflow(kept[-1], overflow)
        table = pa.table(kept, self._names)
        table = self._skip(table, _blank_rows(table), "have no values")
        return self._skip(table, self._repeated_headers(table), "repeat the header")

    def takes_whole(self, columns: list[pa.Array]) -> bool:
        """Whether rows of `width` fields need no closer look by `of_rows`."""
        beyond = columns[len(self._given) :]
        return not self._misfits and all(column.null_count == len(column) for column in beyond)

    def finish(self) -> None:
        """Call after the last row: the rows that did not fit must now be a footer."""
        if not self._misfits_follow_gap and not all(_is_remark(row) for _, row in self._misfits):
            self._refuse_misfits()
        if self._misfits and is_figure(self._misfits[0][1][0].strip()):
            self._refuse_misfits()
        self._scan.skipped[FOOTER] += len(self._misfits)

    def _fits(self, row: Row) -> bool:
        return len(row) >= self._required and not filled(row[len(self._given) :])

    def _set_aside(self, number: int, row: Row) -> None:
        if not self._misfits:
            self._misfits_follow_gap = self._after_gap
        self._misfits.append((number, row))
        if len(self._misfits) > MOST_FOOTER_ROWS:
            self._refuse_misfits()

    def _refuse_misfits(self) -> None:
        if not self._misfits:
            return
        number, row = self._misfits[0]
        if len(row) < self._required:
            advice = "If the header is not where expected, pass --read skip=N"
        else:
            advice = "Put a cell that holds the delimiter in quotes, or pass --read skip=N if the "
            advice += "header is not where expected"
        start = ",".join(row)[:60]
        raise UserError(
            f"line {number} has {len(row)} fields, not {self._required}: {start!r}. {advice}"
        )

    def _take_overflow(self, last: pa.Array, overflow: pa.Array) -> pa.Array:
        """Cells past the named columns are the rest of a text that held the delimiter."""
        if overflow.null_count == len(overflow):
            return last
        name = self._names[-1]
        if not self._joins_overflow:
            self._scan.notes.add(f"Cells after the last column, {name!r}, are left out.")
            return last
        self._scan.notes.add(f"Cells after the last column, {name!r}, are joined to its text.")
        return pc.coalesce(pc.binary_join_element_wise(last, overflow, ","), last, overflow)

    def _repeated_headers(self, table: pa.Table) -> pa.Array | None:
        """Which rows are the header again, as where files were joined end to end."""
        named = zip(table.itercolumns(), self._given[:_COMPARED_NAMES], strict=False)
        worded = [(column, name) for column, name in named if name and not is_figure(name)]
        if len(worded) < 2:
            return None
        if not may_hold(*worded[-1]):
            return None
        return _all_of(pc.equal(pc.utf8_trim(column, " \ufeff"), name) for column, name in worded)

    def _skip(self, table: pa.Table, unwanted: pa.Array | None, reason: str) -> pa.Table:
        if unwanted is None:
            return table
        kept = table.filter(pc.invert(unwanted))
        self._scan.skipped[reason] += len(table) - len(kept)
        return kept


def tables_of_rows(lines: Iterator[Line], scan: Scan) -> Iterator[pa.Table]:
    """Find the header, and give the rows under it."""
    head = list(islice(lines, _HEAD_ROWS))
    grid = Grid(head, scan)
    lines = chain(head[grid.first_data :], lines)
    yield grid.of_rows([])
    while some := list(islice(lines, _TABLE_CELLS // grid.width)):
        yield grid.of_rows(some)
    grid.finish()


def _width_without_blanks(names: Row) -> int:
    return max((position + 1 for position, name in enumerate(names) if name), default=0)


def _is_free_text(rows: list[Row]) -> bool:
    cells = [cell.strip() for row in rows for cell in row]
    phrases = {cell for cell in cells if " " in cell and not is_figure(cell)}
    return 2 * len(phrases) > len(cells)


def _is_remark(row: Row) -> bool:
    """Whether a row of the wrong length is words about the table, and not a row cut short."""
    first = row[0].strip()
    return filled(row) == 1 or ":" in first or first.count(" ") >= 2 or names_a_total(row)


def _text_array(cells: Sequence[str]) -> pa.Array:
    return pa.array([cell or None for cell in cells], pa.string())


def _blank_rows(table: pa.Table) -> pa.Array | None:
    return _all_of(pc.utf8_is_space(column).fill_null(True) for column in table.itercolumns())


def _all_of(tests: Iterator[pa.Array]) -> pa.Array | None:
    """The rows that pass every test. None as soon as no row is left, which spares the rest."""
    passed = None
    for test in tests:
        passed = test if passed is None else pc.and_(passed, test)
        if not pc.any(passed).as_py():
            return None
    return passed.fill_null(False) if passed is not None else None
