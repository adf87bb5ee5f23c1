"""Opens a file of any supported format as the DuckDB view `data`."""

import codecs
import glob
import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from consumers.errors import UserError
from consumers.files import delimited
from consumers.files.settings import ReadSettings
from consumers.files.sql import identifier, literal

MAX_COLUMNS = 5_002  # the library's attributes, an id and a label
ENVELOPED = "enveloped"  # a column of the view, if any field is beside an envelope
_HEAD_LINES = 100
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]|.*\n\{".*\}\n')  # or a record on line 2
_UNUSABLE = {"list", "array", "map", "blob", "union", "struct"}
_CSV_ADVICE = {
    "Expected Number of Columns": "If the header is not where expected, pass --read skip=N",
    "quote": "If quotes are ordinary text in this file, pass --read quotes=false",
}


class Field(NamedTuple):
    """A column of the view. `type` is a DuckDB type id, or None where the format has no types."""

    name: str
    cell: str
    type: str | None
    beside_envelope: bool = False


class Source(NamedTuple):
    connection: duckdb.DuckDBPyConnection
    fields: list[Field]
    has_semicolons: bool = False  # as where the comma is the decimal mark


@contextmanager
def open_source(
    path: Path, read: ReadSettings, envelope: str, note: Callable[[str], None]
) -> Iterator[Source]:
    """Open `path`, or standard input for `-`. Fields nested in `envelope` drop that prefix."""
    with tempfile.TemporaryDirectory(prefix="streambayes-") as scratch:
        options: dict[str, Any] = {
            "threads": 1,
            "temp_directory": scratch,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=options) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            with explained(path):
                staged, head = _stage(path, Path(scratch), read)
                pattern = Path(glob.escape(str(staged.absolute())))
                if head is None:
                    query = f"FROM read_parquet({literal(pattern)}, hive_partitioning = false)"
                    source = _typed_view(connection, query, envelope, note)
                elif _JSON_START.match("".join(head)):
                    source = _typed_view(connection, _json(connection, pattern), envelope, note)
                else:
                    source = _text_view(connection, pattern, head, read, note)
            yield source


def _text_view(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    head: list[str],
    read: ReadSettings,
    note: Callable[[str], None],
) -> Source:
    layout = delimited.find_layout(head, read)
    if layout.preamble and read.skip is None:
        note(f"The table starts on line {layout.preamble + 1}.")
    fields = [Field(name, f"c{i}", None) for i, name in enumerate(layout.names) if name]
    _check(fields)
    for reason, count in delimited.create_view(connection, path, layout, read).items():
        if count:
            note(f"Rows that {reason}, and are skipped: {count:,}.")
    return Source(connection, fields, layout.delimiter == ";" and len(fields) > 1)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn a failure to read into one line that names the file and the cause."""
    name = "standard input" if str(path) == "-" else path
    try:
        yield
    except UnicodeError as error:
        raise UserError(
            f"cannot read {name} as text ({error}). Save it as UTF-8 CSV, or name its encoding, "
            "as in --read encoding=cp1252"
        ) from None
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    except (OSError, EOFError, zlib.error, duckdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error)
        cause = re.split(r"\n\s*(?:Possible|Try |LINE )", cause)[0].strip()
        cause = re.sub(r'^(\w+ )+Error: | in file "[^"]*"', "", cause)
        cause = "; ".join(line.strip()[:200] for line in cause.splitlines() if line.strip())
        advice = [text for sign, text in _CSV_ADVICE.items() if sign in cause]
        raise UserError(". ".join([f"cannot read {name}: {cause.rstrip('.')}", *advice])) from None


def _stage(path: Path, scratch: Path, read: ReadSettings) -> tuple[Path, list[str] | None]:
    """A file that can be read several times over, and its first lines unless it is Parquet.

    Text is copied as UTF-8 with one kind of line end and no lines of spaces, as DuckDB needs it.
    """
    with ExitStack() as stack:
        piped = str(path) == "-"
        raw: Any = sys.stdin.buffer if piped else stack.enter_context(path.open("rb"))
        if raw.peek(4).startswith(b"PAR1\x15"):
            if not piped and path.is_file():
                return path, None
            with (scratch / "data.parquet").open("wb") as copy:
                shutil.copyfileobj(raw, copy)
            return scratch / "data.parquet", None
        if raw.peek(2).startswith(b"\x1f\x8b"):
            raw = gzip.GzipFile(fileobj=raw)
        start = raw.peek(4)
        if start.startswith(b"PK\x03\x04"):
            raise UserError("it is a spreadsheet or a zip archive. Save the table as CSV")
        marked = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        lines = io.TextIOWrapper(raw, read.encoding or ("utf-16" if marked else "utf-8-sig"))
        head = [line for _ in range(_HEAD_LINES + (read.skip or 0)) if (line := lines.readline())]
        with io.TextIOWrapper(pa.output_stream(scratch / "data.zst"), "utf-8", newline="") as out:
            for some in chain([head], iter(lambda: lines.readlines(2**20), [])):
                out.write("".join(["\n" if line.isspace() else line for line in some]))
        return scratch / "data.zst", head


def _json(connection: duckdb.DuckDBPyConnection, path: Path) -> str:
    """Select JSON records, with fields and types found once, from all of them."""
    start = f"FROM read_json({literal(path)}, records = true, hive_partitioning = false"
    found = connection.sql(
        f"{start}, sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0,"
        " dateformat = 'iso', timestampformat = 'iso')"
    )
    types = list(zip(found.columns, found.types, strict=True))
    _check_count(sum(1 for name, type_ in types for _ in _leaves(name, "", type_)))
    return f"{start}, columns = {{{', '.join(f'{literal(n)}: {literal(t)}' for n, t in types)}}})"


def _typed_view(
    connection: duckdb.DuckDBPyConnection, query: str, envelope: str, note: Callable[[str], None]
) -> Source:
    table = connection.sql(query)
    types = dict(zip(table.columns, table.types, strict=True))
    wrapped = envelope in types and types[envelope].id == "struct"
    outer = {
        leaf[0] for name in types.keys() - {envelope} for leaf in _leaves(name, "", types[name])
    }
    fields: list[Field] = []
    selected = [f"{identifier(envelope)} NOT NULL AS {ENVELOPED}"] * wrapped
    for column, column_type in types.items():
        for name, value, type_ in _leaves(column, identifier(column), column_type):
            if type_.id in _UNUSABLE:
                note(f"Left out {name!r}, which holds values of type {type_.id}.")
                continue
            mixed = str(type_) == "JSON"
            short = name.removeprefix(f"{envelope}.")
            name, beside = name if short in outer else short, wrapped and column != envelope
            field = Field(name, f"c{len(fields)}", None if mixed else type_.id, beside)
            fields.append(field)
            selected.append(f"""{value}{" ->> '$'" if mixed else ""} AS {field.cell}""")
    _check(fields)
    table.select(", ".join(selected)).create_view("data")
    return Source(connection, fields)


def _leaves(name: str, value: str, type_: Any) -> Iterator[tuple[str, str, Any]]:
    """The dotted name, the SQL and the type of each field inside a value."""
    if type_.id != "struct":
        yield name, value, type_
        return
    for key, inner in type_.children:
        yield from _leaves(f"{name}.{key}", f"{value}[{literal(key)}]", inner)


def _check_count(columns: int) -> None:
    if not 0 < columns <= MAX_COLUMNS:
        raise UserError(f"it has {columns:,} columns, and 1 to {MAX_COLUMNS:,} can be read")


def _check(fields: list[Field]) -> None:
    _check_count(len(fields))
    name, count = Counter(field.name for field in fields).most_common(1)[0]
    if count > 1:
        raise UserError(f"{count} columns are named {name!r}; rename them")
