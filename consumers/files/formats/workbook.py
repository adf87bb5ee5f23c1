"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from consumers.errors import UserError
from consumers.files.formats.grid import tables_of_rows
from consumers.files.formats.scan import Scan
from consumers.files.names import ColumnNames
from consumers.files.notes import listing
from consumers.files.parts import Part, is_zip

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def matches(part: Part) -> bool:
    """Any other zip archive has been unpacked by now."""
    return is_zip(part) or part.head.startswith(_OLD_EXCEL)


def tables(part: Part, scan: Scan) -> Iterator[pa.Table]:
    try:
        with part.seekable_file() as file:
            sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), scan)
    except CalamineError as error:
        raise UserError(f"the workbook cannot be read: {error}") from None
    if sheet.start is None:
        raise UserError(f"the sheet {sheet.name!r} has no rows")
    skip = scan.request.read.skip or 0
    rows = enumerate(sheet.iter_rows(), 1)
    lines = ((number, list(map(_as_text, row))) for number, row in rows if number > skip)
    return tables_of_rows(lines, scan)


def _choose_sheet(workbook: CalamineWorkbook, scan: Scan) -> CalamineSheet:
    """The sheet that was asked for, or else the visible one with the most cells."""
    names = workbook.sheet_names
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if (asked := scan.request.read.sheet) is not None:
        name = ColumnNames(names).find(asked)
        if name is None:
            raise UserError(f"there is no sheet {asked!r}. The sheets are {listing(names)}")
        return load(name)
    visible = [s.name for s in workbook.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = map(load, visible or names)
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    if len(visible) > 1:
        scan.notes.add(
            f"Reading the sheet {sheet.name!r}, the largest of {listing(visible)}; "
            "--read sheet= names another."
        )
    return sheet


def _as_text(cell: Any) -> str:
    """A cell as in a CSV export. A workbook stores every number as a float."""
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell)
