"""Putting a model's estimates into a table, in the types that its columns have."""

from typing import Any

import polars as pl
from numpy.typing import NDArray

from kohonet.tables.categories import OTHER
from kohonet.tables.columns import Column
from kohonet.tables.dates import MICROSECONDS_A_DAY
from kohonet.tables.frames import as_text, to_polars


def natural_values(column: Column, values: pl.Series) -> pl.Series:
    """Typed values as a user expects them: dates as dates, and categories such as 3 or true as integers or flags."""
    if column.kind == "date":
        moments = (values * MICROSECONDS_A_DAY).round().cast(pl.Int64).cast(pl.Datetime("us"))
        return moments.dt.round("1d").cast(pl.Date) if column.whole else moments.dt.round("1s")
    if not column.categories:
        return values
    values = values.cast(pl.String)
    if column.categories == ("false", "true"):
        return values == "true"
    labels = pl.Series(column.categories).str.strip_suffix(".0")
    are_integers = labels.cast(pl.Int64, strict=False).cast(pl.String).equals(labels)
    return values.str.strip_suffix(".0").cast(pl.Int64) if are_integers else values


def filled_cells(column: Column, cells: pl.Series, gaps: pl.Series, estimates: pl.Series) -> pl.Series:
    """The cells with their `gaps` filled from typed `estimates`, one for each row. No other cell changes."""
    if column.kind == "number" and (column.whole or cells.dtype.is_integer()):
        estimates = estimates.round()
    if cells.dtype == pl.Null:
        return natural_values(column, estimates).alias(cells.name)
    if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
        filled = _as_written(column, estimates).zip_with(gaps, cells.cast(pl.String)).alias(cells.name)
        same_type = filled.cast(cells.dtype, strict=False)
        return filled if same_type.has_nulls() else same_type  # an Enum may lack the label
    if cells.dtype in (pl.Duration, pl.Time):  # these were read as seconds
        estimates = (estimates * 1e9).cast(pl.Int64).cast(pl.Duration("ns") if cells.dtype == pl.Duration else pl.Time)
    elif column.kind == "date" and cells.dtype.is_numeric():
        estimates = natural_values(column, estimates).dt.to_string("%Y%m%d")
    else:
        estimates = natural_values(column, estimates)
    return estimates.cast(cells.dtype, strict=False).zip_with(gaps, cells).alias(cells.name)


def with_pandas_types(filled: Any, original: Any) -> Any:
    """A pandas frame that was filled through polars, with its columns' own types again."""
    for position, dtype in enumerate(original.dtypes):
        cells = filled.iloc[:, position]
        if cells.dtype == dtype:
            continue
        if dtype == "category":
            labels = as_text(to_polars(dtype.categories.to_frame()).to_series())
            cells = cells.map(dict(zip(labels, dtype.categories, strict=True)))
        elif getattr(dtype, "tz", None):
            cells = cells.dt.tz_localize("UTC")
        if not cells.hasnans:  # a column's own categories may lack the label
            filled.isetitem(position, cells.astype(dtype))
    return filled


def likeliest_named(column: Column, shares: NDArray) -> pl.Series:
    """For each line of shares, the category with the largest. The pool of rare ones is no value for a cell."""
    named = [label for label in column.categories if label != OTHER]
    return pl.Series(named).gather(shares[:, : len(named)].argmax(axis=1))


def _as_written(column: Column, estimates: pl.Series) -> pl.Series:
    if column.kind != "number":
        return (natural_values(column, estimates) if column.kind == "date" else estimates).cast(pl.String)
    text = estimates.round_sig_figs(15 if column.whole else 7).cast(pl.String).str.strip_suffix(".0")
    return text.str.replace(".", column.decimal or ".", literal=True)
