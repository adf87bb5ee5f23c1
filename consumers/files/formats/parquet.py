"""Parquet, with the row indexes of pandas and the vectors of Spark."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from consumers.errors import UserError
from consumers.files.formats.events import Events
from consumers.files.formats.records import tables_of_records
from consumers.files.formats.scan import Scan
from consumers.files.names import MAX_COLUMNS, check_names
from consumers.files.parts import Part
from consumers.files.spool import array_of

_TABLE_CELLS = 400_000
_MOST_ROWS = 32_768  # in a table, since one cell may be a long list
_SPARK_VECTOR = ["type", "size", "indices", "values"]


def matches(part: Part) -> bool:
    return part.head.startswith((b"PAR1\x15", b"PAR1\x19"))


def tables(part: Part, scan: Scan) -> Iterator[pa.Table]:
    import pyarrow.parquet

    scan.typed = True
    events = Events(scan)
    with part.seekable_file() as file:
        reader = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 16)
        schema = reader.schema_arrow
        check_names(schema.names)
        _note_declarations(schema, scan)
        if not reader.metadata.num_rows:
            yield _flat(schema.empty_table())
        rows = min(_TABLE_CELLS // max(_values_in_a_row(reader.metadata), 1) + 1, _MOST_ROWS)
        for batch in reader.iter_batches(rows, use_threads=False):
            table = _with_dense_vectors(pa.Table.from_batches([batch]))
            if any(_holds_records(field.type) for field in table.schema):
                records = table.to_pylist(maps_as_pydicts="lossy")
                yield from tables_of_records(events.rows(records))
            else:
                yield table


def _flat(table: pa.Table) -> pa.Table:
    return table.select([field.name for field in table.schema if not _holds_records(field.type)])


def _holds_records(type_: pa.DataType) -> bool:
    return pa.types.is_struct(type_) or pa.types.is_map(type_)


def _values_in_a_row(metadata: Any) -> int:
    if not metadata.num_rows:
        return 1
    group = metadata.row_group(0)
    values = sum(group.column(index).num_values for index in range(group.num_columns))
    return values // max(group.num_rows, 1)


def _note_declarations(schema: pa.Schema, scan: Scan) -> None:
    pandas = schema.pandas_metadata or {}
    for name in pandas.get("index_columns", []):
        if isinstance(name, str):  # and not a range, which has no column
            scan.left_out[name] = "is the row index of pandas"
    for column in pandas.get("columns", []):
        if column.get("pandas_type") == "categorical":
            scan.kinds[column["field_name"]] = "categorical"


def _with_dense_vectors(table: pa.Table) -> pa.Table:
    for position, field in enumerate(table.schema):
        if pa.types.is_struct(field.type) and field.type.names == _SPARK_VECTOR:
            vectors = map(_dense, array_of(table.column(position)).to_pylist())
            column = pa.array(vectors, pa.list_(pa.float64()))
            table = table.set_column(position, field.name, column)
    return table


def _dense(vector: dict[str, Any] | None) -> Any:
    """The numbers of a Spark vector. A sparse one lists only those that are not zero."""
    if vector is None or vector["indices"] is None:
        return vector and vector["values"]
    if vector["size"] > MAX_COLUMNS:
        raise UserError(f"a vector has {vector['size']:,} numbers, and {MAX_COLUMNS:,} can be read")
    numbers = np.zeros(vector["size"])
    numbers[vector["indices"]] = vector["values"]
    return numbers
