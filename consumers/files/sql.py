"""DuckDB expressions that turn a cell into clean text or a number."""

from collections.abc import Iterable

from consumers.files.settings import ReadSettings

CELL = "cell"

# Numbers with separators, by their decimal mark. Both `re` and DuckDB read these patterns.
_SPACE = " \u00a0\u202f'"
_SIGN = "[-+\u2212]?"
_BEFORE = f"({_SIGN}([$€£¥₹] ?)?|[$€£¥₹] ?[-\u2212])"
_AFTER = "([eE][-+]?[0-9]+)?([ \u00a0\u202f]?[$€£¥₹%])?"
GROUPED = {
    ".": rf"{_BEFORE}([1-9][0-9]{{0,2}}([,{_SPACE}][0-9]{{3}})+|[0-9]+)(\.[0-9]+)?{_AFTER}",
    ",": rf"{_BEFORE}([1-9][0-9]{{0,2}}([.{_SPACE}][0-9]{{3}})+|[0-9]+)(,[0-9]+)?{_AFTER}",
}


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def each(cells: Iterable[str], reader: str) -> str:
    """A list of `reader` applied to the cells. One expression keeps wide files quick to plan."""
    return f"list_transform([{', '.join(cells)}], lambda {CELL}: {reader})"


def text(cell: str, read: ReadSettings) -> str:
    """The cell as trimmed, normalised text, or NULL if it is blank or marked as missing."""
    trimmed = f"trim({cell}::VARCHAR)"
    markers = ", ".join(literal(marker.strip()) for marker in ["", *read.missing.split(",")])
    return f"CASE WHEN {trimmed} NOT IN ({markers}) THEN nfc_normalize({trimmed}) END"


def number(cell: str, decimal: str, read: ReadSettings) -> str:
    """Text as a number. A missing cell gives NULL, and one that spells no number gives NaN."""
    cleaned = text(cell, read)
    digits = f"regexp_replace({cleaned}, '[^-+\u22120-9eE{decimal}]', '', 'g')"
    grouped = (
        f"CASE WHEN regexp_full_match({cleaned}, {literal(GROUPED[decimal])}) "
        f"THEN translate({digits}, ',\u2212', '.-')::DOUBLE END"
    )
    plain = f"TRY_CAST({cell} AS DOUBLE)"
    attempts = [plain, grouped] if decimal == "." else [grouped, plain]
    if numeric_markers := [m for m in read.missing.split(",") if any(map(str.isdigit, m))]:
        markers = ", ".join(literal(marker.strip()) for marker in numeric_markers)
        attempts = [f"CASE WHEN trim({cell}) NOT IN ({markers}) THEN {a} END" for a in attempts]
    return f"coalesce({', '.join(attempts)}, CASE WHEN {cleaned} NOT NULL THEN 'NaN'::DOUBLE END)"


def seconds(cell: str, read: ReadSettings) -> str:
    """An ISO date or time as seconds since 1970, and anything else as NaN."""
    cleaned = text(cell, read)
    parsed = f"epoch(TRY_CAST({cleaned} AS TIMESTAMPTZ))"
    return f"CASE WHEN {cleaned} NOT NULL THEN coalesce({parsed}, 'NaN'::DOUBLE) END"
