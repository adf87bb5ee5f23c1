"""The formats of data files. Each is a module whose `tables` gives a file's rows in order."""

from collections.abc import Iterator

import pyarrow as pa

from consumers.files.formats import arff, delimited, json_records, libsvm, parquet, workbook
from consumers.files.formats.scan import Scan
from consumers.files.formats.text import Text
from consumers.files.parts import Part


def read_tables(part: Part, scan: Scan) -> Iterator[pa.Table]:
    """Read a file in the format that its first bytes show."""
    for binary_format in (parquet, workbook):
        if binary_format.matches(part):
            return binary_format.tables(part, scan)
    text = Text(part, scan)
    for text_format in (json_records, arff, libsvm):
        if text_format.matches(text):
            return text_format.tables(text, scan)
    return delimited.tables(text, scan)
