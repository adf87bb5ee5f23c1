"""ARFF, the format of Weka, MOA and OpenML: dense or sparse."""

import re
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from consumers.errors import UserError
from consumers.files.formats.scan import Scan
from consumers.files.formats.text import Text
from consumers.files.names import check_names

_TABLE_CELLS = 200_000
_ATTRIBUTE = re.compile(r"""@attribute\s+('.*?'|".*?"|[^\s{]+)\s*(.*)""", re.IGNORECASE)
_NUMERIC = ("numeric", "real", "integer")


def matches(text: Text) -> bool:
    lines = (line.strip() for line in text.head)
    first = next((line for line in lines if line and not line.startswith("%")), None)
    if first is None:
        return any(line.startswith("%") for line in text.head)  # a long comment
    return first.lower().startswith("@relation")


def tables(text: Text, scan: Scan) -> Iterator[pa.Table]:
    import arff

    lines = _Lines(text)
    try:
        contents = arff.load(lines, return_type=arff.DENSE_GEN)
        types = dict(contents["attributes"])
        check_names(types)
        scan.kinds |= {name: "categorical" for name in types if isinstance(types[name], list)}
        schema = pa.schema(
            (name, pa.float64() if type_ == "NUMERIC" else pa.string())
            for name, type_ in types.items()
        )
        yield schema.empty_table()
        while rows := list(islice(contents["data"], _TABLE_CELLS // len(types))):
            yield pa.table(list(zip(*rows, strict=True)), schema=schema)
    except (arff.ArffException, ValueError) as error:
        if isinstance(error, UnicodeError):
            raise
        reason = re.sub(r",? (at|in) line -?\d+", "", str(error)).rstrip(".")[:200]
        raise UserError(f"line {lines.number} is not valid ARFF: {reason}") from None


class _Lines:
    """The lines as liac-arff takes them. It knows less of the format than Weka and MOA write."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self.number = text.skipped

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._text.readline()
        if not line:
            raise StopIteration
        self.number += 1
        line = line.strip()
        if line.lower().startswith("@relation"):
            return "@relation data"
        if declaration := _ATTRIBUTE.match(line):
            return f"@attribute {declaration[1]} {_plain_type(declaration[2])}"
        return line.removesuffix(",")


def _plain_type(type_: str) -> str:
    """Dates are read as text, and a range or a comment after the type is dropped."""
    if type_.startswith("{"):
        return type_[: type_.rfind("}") + 1]
    if type_.lower().startswith(_NUMERIC):
        return "numeric"
    return "string" if type_.lower().startswith(("date", "string")) else type_
