"""The formats of data files. Each is a module whose `tables` gives a file's rows in order."""

import re
from collections.abc import Iterator

import pyarrow as pa

from consumers.errors import UserError
from consumers.files.formats import arff, delimited, json_records, libsvm, parquet, workbook
from consumers.files.formats.scan import Scan
from consumers.files.formats.text import Text
from consumers.files.parts import Part

_UNSUPPORTED = {
    rb"ARROW1\0": "a Feather file",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\x00-\x1f][^\n]*\x00": "an ORC file",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x89HDF": "an HDF5 file",
    rb"SQLite format 3\0": "an SQLite database",
    rb"%PDF-": "a PDF document",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)\b": "XML or HTML",
}


def read_tables(part: Part, scan: Scan) -> Iterator[pa.Table]:
    """Read a file in the format that its first bytes show."""
    for binary_format in (parquet, workbook):
        if binary_format.matches(part):
            return binary_format.tables(part, scan)
    for signature, name in _UNSUPPORTED.items():
        if re.match(signature, part.head):
            raise UserError(f"it is {name}, which cannot be read. Save the table as CSV or Parquet")
    text = Text(part, scan)
    for text_format in (json_records, arff, libsvm):
        if text_format.matches(text):
            return text_format.tables(text, scan)
    return delimited.tables(text, scan)
