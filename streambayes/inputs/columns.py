"""Takes columns out of pandas, polars and Arrow frames, and out of arrays.

Arrow is imported only where it is used, since arrays of numbers need none.
"""

from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs.reading import Reading
from streambayes.inputs.values import is_scalar

Column = Any
"""An Arrow array, or a list of mixed objects."""
_SMALL = 1 << 16


class Distinct(NamedTuple):
    """A column as its distinct values, in order of first appearance, and an index into them."""

    values: list[Any]
    indices: Vector


def _distinct_integers(column: Vector) -> Distinct | None:
    """The same for small whole numbers, such as most labels, which need no Arrow."""
    if not len(column) or column.min() < 0 or column.max() >= _SMALL:
        return None
    present = np.flatnonzero(np.bincount(column))
    start = 1024
    while len(firsts := dict.fromkeys(column[:start].tolist())) < len(present):
        start *= 8
    table = np.zeros(present[-1] + 1, np.int32)
    table[list(firsts)] = range(len(firsts))
    return Distinct(list(firsts), table.take(column))


def as_column(source: Any) -> Column:
    """A series, a 1-D array or a sequence, in one of the two forms."""
    import pyarrow as pa

    series = nw.from_native(source, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        native = series.to_native()
        categories = getattr(getattr(native, "dtype", None), "categories", native)
        if str(getattr(categories, "dtype", "")).startswith(("interval", "period")):
            return as_column(native.astype("string"))
        if series.dtype == nw.Object or getattr(categories, "dtype", None) == np.dtype(object):
            return series.to_list()
        source = series.to_arrow()
    if isinstance(source, np.ndarray) and source.ndim == 1 and source.dtype.kind in "biufU":
        return pa.array(source)
    if isinstance(source, pa.ChunkedArray):
        return source.combine_chunks()
    return source if isinstance(source, pa.Array | list) else list(source)


def as_list(column: Column) -> list[Any]:
    return column if isinstance(column, list) else column.to_pylist(maps_as_pydicts="lossy")


def distinct(source: Any) -> Distinct:
    """Factorise a column. Mixed objects are left as they are."""
    is_integers = isinstance(source, np.ndarray) and source.ndim == 1 and source.dtype.kind == "i"
    if is_integers and (found := _distinct_integers(source)):
        return found
    import pyarrow as pa

    column = as_column(source)
    if isinstance(column, pa.DictionaryArray):
        coded = column.indices.dictionary_encode(null_encoding="encode")
        with suppress(pa.ArrowNotImplementedError):
            values = column.dictionary.take(coded.dictionary)
            return Distinct(values.to_pylist(), coded.indices.to_numpy())
    elif isinstance(column, pa.Array):
        with suppress(pa.ArrowNotImplementedError):
            coded = column.dictionary_encode(null_encoding="encode")
            if not coded.indices.null_count:
                return Distinct(coded.dictionary.to_pylist(), coded.indices.to_numpy())
    return Distinct(as_list(column), np.arange(len(column)))


def holds_scalars(column: Column) -> bool:
    """Whether each cell is a single value that a model can take."""
    if isinstance(column, list):
        return all(map(is_scalar, set(map(type, column))))
    from pyarrow import types

    kind = column.type.value_type if types.is_dictionary(column.type) else column.type
    is_simple = types.is_primitive(kind) and not types.is_interval(kind)
    return is_simple or _is_text(kind) or types.is_decimal(kind) or types.is_null(kind)


def holds_bags(column: Column) -> bool:
    """Whether the type of a column shows each cell to be a list of strings."""
    return hasattr(column, "value_lengths") and _is_text(column.values.type)


def parts_of(column: Column) -> dict[str, Column] | None:
    """The fields of a column of structs; None for any other column."""
    if isinstance(column, list) or not str(column.type).startswith("struct"):
        return None
    return dict(zip(column.type.names, column.flatten(), strict=True))


def _is_text(kind: Any) -> bool:
    return str(kind) in ("string", "large_string")


def _is_number(kind: Any) -> bool:
    from pyarrow import types

    return types.is_floating(kind) or types.is_integer(kind)


def longest_text(column: Column) -> int:
    """A bound on the characters in any cell."""
    if isinstance(column, list) or not _is_text(column.type):
        return max(map(len, filter(str.__instancecheck__, as_list(column))), default=0)
    import pyarrow.compute as pc

    return pc.max(pc.binary_length(column)).as_py() or 0


def as_matrix(column: Column) -> Vector | None:
    """A column of equally long lists of numbers, as a matrix; any other column as None."""
    if isinstance(column, list):
        if column and isinstance(column[0], list | tuple | np.ndarray):
            with suppress(ValueError):  # of lists that differ in length
                matrix = np.array(column)
                if matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "iuf":
                    return matrix.astype(float, copy=False)
        return None
    if not (hasattr(column, "value_lengths") and _is_number(column.values.type)):
        return None
    lengths = column.value_lengths().unique().drop_null().to_pylist()
    if len(lengths) != 1 or not lengths[0]:
        return None
    vectors = _floats(column.flatten()).reshape(-1, lengths[0])
    if not column.null_count:
        return vectors
    matrix = np.full((len(column), lengths[0]), np.nan)
    matrix[column.is_valid().to_numpy(zero_copy_only=False)] = vectors
    return matrix


def _floats(column: Any) -> Vector:
    return column.cast("double", safe=False).to_numpy(zero_copy_only=False)


def read_numbers(column: Column, reading: Reading) -> Vector:
    """`reading.number` of each cell."""
    kind = getattr(column, "type", None)
    if kind is not None and (_is_number(kind) or (_is_text(kind) and reading.decimal != ",")):
        with suppress(ValueError):  # of text that is no plain number
            return without_missing(_floats(column), reading)
    values, indices = distinct(column)
    return np.array([*map(reading.number, values)], float)[indices]


def without_missing(numbers: Vector, reading: Reading) -> Vector:
    """`numbers` with NaN for those, such as -999, that mark a missing value."""
    if not reading.missing_numbers:
        return numbers
    return np.where(np.isin(numbers, list(reading.missing_numbers)), np.nan, numbers)


def numbers_of(frame: nw.DataFrame, names: list[Any]) -> Vector:
    """Numeric columns as a (rows, names) matrix, with NaN for a missing value."""
    if not names:
        return np.empty((len(frame), 0))
    native = frame.to_native()
    if frame.implementation.is_pandas():
        chosen = native if len(names) == len(frame.columns) else native[names]
        return chosen.to_numpy(float, na_value=np.nan)
    if frame.implementation.is_pyarrow():
        return np.array([native[name].cast("double", safe=False).to_numpy() for name in names]).T
    return frame.select(nw.col(names).cast(nw.Float64)).to_numpy()


def densified(source: Any) -> Any:
    """`source` without SciPy's or pandas' sparse storage, and with NaN for what is masked."""
    if hasattr(source, "toarray"):
        return source.toarray()
    if np.ma.isMaskedArray(source):
        return np.ma.filled(source.astype(float), np.nan)
    if nw.dependencies.is_pandas_dataframe(source):
        sparse = {name: t.subtype for name, t in source.dtypes.items() if hasattr(t, "fill_value")}
        return source.astype(sparse) if sparse else source
    return source


def stored_entries(source: Any) -> list[dict[Any, Any]] | None:
    """The rows of a sparse matrix or a wholly sparse frame, without their zeros; else None."""
    if hasattr(source, "tocsr"):
        matrix = source.tocsr()
        names = range(source.shape[1])
    elif nw.dependencies.is_pandas_dataframe(source) and hasattr(source, "sparse"):
        if not source.shape[1]:
            return None
        matrix = source.sparse.to_coo().tocsr()
        names = source.columns.tolist()
    else:
        return None
    keys = [names[j] for j in matrix.indices.tolist()]
    values = matrix.data.tolist()
    return [dict(zip(keys[a:b], values[a:b], strict=True)) for a, b in pairwise(matrix.indptr)]
