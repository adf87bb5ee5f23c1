"""Takes columns out of pandas, polars and Arrow frames, and out of arrays."""

from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from streambayes.engine.fields import Vector
from streambayes.inputs.reading import Reading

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


def distinct(column: Any) -> Distinct:
    """Factorise a series, a 1-D array or a sequence. Mixed objects are left as they are."""
    is_integers = isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind == "i"
    if is_integers and (found := _distinct_integers(column)):
        return found
    import pyarrow as pa

    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        native = series.to_native()
        categories = getattr(getattr(native, "dtype", None), "categories", native)
        if str(getattr(categories, "dtype", "")).startswith(("interval", "period")):
            return distinct(native.astype("string"))
        mixed = series.dtype == nw.Object or getattr(native, "dtype", None) == np.dtype(object)
        column = series.to_list() if mixed else series.to_arrow()
    elif isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biufU":
        column = pa.array(column)
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if isinstance(column, pa.Array) and not pa.types.is_nested(column.type):
        if pa.types.is_dictionary(column.type):
            found = distinct(column.indices)
            names = column.dictionary.to_pylist()
            return Distinct([None if i is None else names[i] for i in found.values], found.indices)
        coded = column.dictionary_encode(null_encoding="encode")
        if not coded.indices.null_count:
            return Distinct(coded.dictionary.to_pylist(), coded.indices.to_numpy())
    values = column.to_pylist() if isinstance(column, pa.Array) else list(column)
    return Distinct(values, np.arange(len(values)))


def read_numbers(column: Any, reading: Reading) -> Vector:
    """`reading.number` of each cell of an Arrow array."""
    import pyarrow as pa

    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    if is_number or (is_text and reading.decimal != ","):
        with suppress(pa.ArrowInvalid):
            numbers = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
            return without_missing(numbers, reading)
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
