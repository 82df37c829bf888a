"""From the caller's frame library to polars, and back."""

from collections.abc import Mapping
from datetime import time, timedelta
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl
from narwhals.dependencies import get_pyarrow, is_dask_dataframe, is_pandas_dataframe, is_pyarrow_table

from kohonet.errors import DataError
from kohonet.foreign import in_memory
from kohonet.tables.parallel import check_process
from kohonet.tables.words import distinct_names

SAMPLE_SIZE = 2000


def to_polars(data: Any) -> pl.DataFrame:
    """A pandas, polars or Arrow frame, an array or lists as a polars frame. Unnamed columns become x0, x1, ..."""
    check_process()
    data = in_memory(data)
    if hasattr(data, "toarray"):
        raise DataError("A table cannot be a sparse matrix. Fit a SOM on it, or pass data.toarray().")
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        frame = data.collect() if isinstance(data, pl.LazyFrame) else data.clone()
        frame.columns = distinct_names(frame.columns)
        return frame
    if is_pandas_dataframe(data):
        columns = (_from_pandas(column) for _, column in data.items())
        return pl.DataFrame(dict(zip(_pandas_names(data), columns, strict=True)))
    if is_pyarrow_table(data):
        return pl.DataFrame(data.rename_columns(distinct_names(data.column_names)))
    if isinstance(data, Mapping):
        return pl.DataFrame({str(name): _from_values(_as_array(values)) for name, values in data.items()})
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return pl.DataFrame(data, infer_schema_length=None, strict=False)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        return pl.DataFrame(data)
    return _from_array(data)


def library_of(data: Any) -> str:
    """Where results for `data` belong: "pandas", "pyarrow", or "polars" for anything else."""
    if is_pandas_dataframe(data) or is_dask_dataframe(data):
        return "pandas"
    return "pyarrow" if is_pyarrow_table(data) else "polars"


def to_library(frame: pl.DataFrame, library: str) -> Any:
    if library == "pandas":  # column by column, as DataFrame.to_pandas needs pyarrow
        return import_module("pandas").DataFrame({column.name: _to_pandas(column) for column in frame})
    return frame.to_arrow() if library == "pyarrow" else frame


def with_columns(original: Any, new: pl.DataFrame) -> Any:
    """A copy of `original` with columns added or replaced. Its other columns keep their types, and it its index."""
    original = in_memory(original)
    if is_pandas_dataframe(original):
        result = original.copy()
        positions = {name: position for position, name in enumerate(_pandas_names(original))}
        for column in new:
            if column.name in positions:
                result.isetitem(positions[column.name], _to_pandas(column))
            else:
                levels = (column.name, *[""] * (result.columns.nlevels - 1))
                result[levels if len(levels) > 1 else column.name] = _to_pandas(column)
        return result
    if is_pyarrow_table(original):
        columns = dict(zip(distinct_names(original.column_names), original.columns, strict=True))
        added = {column.name: _to_arrow(column, columns.get(column.name)) for column in new}
        return get_pyarrow().table(columns | added)
    return to_polars(original).with_columns(new)


def spread(cells: pl.Series, count: int = SAMPLE_SIZE) -> pl.Series:
    """At most `count` cells from all over a column, at uneven steps so that no cycle in the rows hides a value."""
    if len(cells) <= count:
        return cells
    golden_steps = np.arange(count) * (5**0.5 - 1) / 2 % 1
    edges = np.arange(count + 1) * len(cells) // count
    return cells.gather(edges[:-1] + (golden_steps * np.diff(edges)).astype(np.int64))


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text, also one of lists, bytes or Python objects."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary):
        return pl.Series(cells.name, [None if cell is None else str(cell) for cell in cells.to_list()], pl.String)
    return cells.dt.to_string("iso") if cells.dtype == pl.Duration else cells.cast(pl.String)


def _pandas_names(frame: Any) -> list[str]:
    return distinct_names(map(str, frame.columns))


def _from_pandas(column: Any) -> pl.Series:
    if getattr(column.dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return _from_values(column.to_numpy())
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(column)
    if column.dtype == "category":
        labels = as_text(_from_pandas(column.cat.categories.to_series()))
        return labels.gather(pl.Series(column.cat.codes.to_numpy()).replace(-1, None)).cast(pl.Categorical)
    return _from_values(column.to_numpy(dtype=object, na_value=None))


def _to_pandas(column: pl.Series) -> Any:
    return (column.cast(pl.String) if column.dtype == pl.Enum else column).to_numpy(writable=True)


def _to_arrow(column: pl.Series, replaced: Any) -> Any:
    cells, types = column.to_arrow(), get_pyarrow().types
    if replaced is None or types.is_null(replaced.type):
        return cells
    return (cells.dictionary_encode() if types.is_dictionary(replaced.type) else cells).cast(replaced.type)


def _as_array(values: Any) -> np.ndarray:
    # As objects, since NumPy would turn the numbers in a list that also holds words into text, NaN included.
    return np.array(values, dtype=object) if isinstance(values, list | tuple) else np.asarray(values)


def _from_array(data: Any) -> pl.DataFrame:
    if np.ma.isMaskedArray(data):
        data = np.where(data.mask, np.nan, data.data)
    array = _as_array(data)
    if array.dtype.names and array.ndim == 1:
        return pl.DataFrame({name: _from_values(array[name]) for name in array.dtype.names})
    if array.ndim != 2:
        raise DataError(
            f"Expected a table with rows of equal length; got a {type(data).__name__} of shape {array.shape}. "
            "Reshape your data with reshape(-1, 1) if it is one column, or open a file with read_table."
        )
    columns = np.ascontiguousarray(array.T)
    return pl.DataFrame({f"x{position}": _from_values(values) for position, values in enumerate(columns)})


def _from_values(values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if kind in "cV" or values.ndim != 1:
        raise DataError("Complex data not supported: each cell must be one real number, date or text.")
    if kind in "mM":
        return pl.Series(values.astype(f"{kind}8[us]"))
    if kind == "f" and values.dtype.itemsize not in (4, 8):
        return pl.Series(values.astype(np.float64))
    if kind in "biuf":
        return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    cells = values.astype(str).tolist() if kind == "S" else values.tolist()
    types = set(map(type, cells)) - {type(None)}
    if types <= {str} or types in ({bool}, {time}, {timedelta}):
        return pl.Series(cells)
    if all(issubclass(cell_type, int | float | np.integer | np.floating) for cell_type in types):
        return pl.Series(cells, strict=False) if types == {int} else pl.Series(np.array(cells, dtype=np.float64))
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
