"""From typed columns to the matrix that a map trains on, and back to original units."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from kohonet.checks import check_choice, check_number
from kohonet.errors import ParameterError
from kohonet.tables.columns import Column
from kohonet.tables.parallel import map_parts
from kohonet.tables.schema import Schema, find_columns

SCALES = ("auto", "standard", "minmax", "none")
_SKEWED = 2.0
_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True, eq=False)
class Encoder:
    """Scales numbers and dates, and spreads each category over a one-hot block.

    A number x becomes ``(asinh(x / cofactor) - center) * factor``, without the asinh where the cofactor is 0.
    A category puts its column's factor in its own place and 0 in the others. A gap becomes NaN.

    Attributes
    ----------
    columns : tuple of Column
        The trained columns in the order of the matrix: numbers and dates first, then categories.
    cofactors, centers, factors : ndarray of shape (len(columns),)
    dtype : {"float32", "float64"}
    """

    columns: tuple[Column, ...]
    cofactors: np.ndarray
    centers: np.ndarray
    factors: np.ndarray
    dtype: str

    def __post_init__(self) -> None:
        sound = (
            all(isinstance(column, Column) and column.role == "trained" for column in self.columns)
            and not any(column.categories for column in self.columns[: self.n_numbers])
            and all(_one_each(array, self.columns) for array in (self.cofactors, self.centers, self.factors))
            and np.all(self.factors > 0)
            and not self.cofactors[self.n_numbers :].any()
            and self.dtype in ("float32", "float64")
        )
        if not sound:
            raise ValueError("The encoder's scales do not fit its columns.")

    @classmethod
    def fit(
        cls, typed: pl.DataFrame, schema: Schema, scale: str = "auto", weights: Mapping[str, float] | None = None
    ) -> Self:
        """Measure the columns of a frame from `Schema.parse`. A weight multiplies its column's differences."""
        check_choice("scale", scale, SCALES)
        columns = tuple(sorted(schema.trained, key=lambda column: column.kind == "category"))
        measures = map_parts(lambda column: _measure(column, typed[column.name], scale), columns, typed.height)
        cofactors, centers, factors = np.array(measures).T.copy()
        return cls(columns, cofactors, centers, factors * _weights(columns, weights), _dtype(scale))

    @cached_property
    def n_numbers(self) -> int:
        """How many of the matrix's first columns are numbers or dates."""
        return sum(column.kind != "category" for column in self.columns)

    @cached_property
    def slices(self) -> dict[str, slice]:
        """The matrix columns of each table column."""
        ends = np.cumsum([0, *(len(column.categories) or 1 for column in self.columns)]).tolist()
        return {column.name: slice(*ends[index : index + 2]) for index, column in enumerate(self.columns)}

    @property
    def n_features(self) -> int:
        return self.slices[self.columns[-1].name].stop

    def encode(self, typed: pl.DataFrame) -> np.ndarray:
        """The matrix for a frame from `Schema.parse`."""
        matrix = np.zeros((typed.height, self.n_features), self.dtype)
        numbers = typed[[column.name for column in self.columns[: self.n_numbers]]]
        codes = [_codes(typed[column.name]) for column in self.columns[self.n_numbers :]]
        step = max(_BLOCK_CELLS // self.n_features, 1024)

        def fill(start: int) -> None:
            block = matrix[start : start + step]
            if self.n_numbers:
                self._put_numbers(block, numbers.slice(start, step).to_numpy(writable=True))
            for index, column_codes in enumerate(codes, self.n_numbers):
                self._put_category(block, index, column_codes[start : start + step])

        map_parts(fill, range(0, typed.height, step), typed.height)
        return matrix

    def decode(self, matrix: np.ndarray) -> pl.DataFrame:
        """Rows or prototypes in original units, typed as by `Schema.parse`, each with its likeliest category."""
        decoded = []
        for index, column in enumerate(self.columns):
            if column.kind == "category":
                shares = self.shares(matrix, column.name)
                labels = pl.Series(column.name, column.categories, pl.Enum(column.categories))
                known = ~np.isnan(shares[:, 0])
                decoded.append(labels.gather(pl.Series(shares.argmax(axis=1)).set(pl.Series(~known), None)))
            else:
                values = matrix[:, index].astype(np.float64) / self.factors[index] + self.centers[index]
                values = np.sinh(values) * self.cofactors[index] if self.cofactors[index] else values
                decoded.append(pl.Series(column.name, values, nan_to_null=True))
        return pl.DataFrame(decoded)

    def shares(self, matrix: np.ndarray, name: str) -> np.ndarray:
        """For each row or prototype, the share of each category of one column."""
        return matrix[:, self.slices[name]] / self.factors[list(self.slices).index(name)]

    def _put_numbers(self, block: np.ndarray, values: np.ndarray) -> None:
        with np.errstate(over="ignore"):
            skewed = np.flatnonzero(self.cofactors)
            values[:, skewed] = np.arcsinh(values[:, skewed] / self.cofactors[skewed])
            values -= self.centers[: self.n_numbers]
            values *= self.factors[: self.n_numbers]
        # A wild but finite cell must stay finite in float32, and so must its square.
        limit = 1e18 if self.dtype == "float32" else np.finfo(np.float64).max
        block[:, : self.n_numbers] = np.clip(values, -limit, limit, out=values)

    def _put_category(self, block: np.ndarray, index: int, codes: np.ndarray) -> None:
        places = self.slices[self.columns[index].name]
        block[np.arange(len(block)), places.start + np.maximum(codes, 0)] = self.factors[index]
        block[codes < 0, places] = np.nan


def _dtype(scale: str) -> str:
    # Unscaled values may have a huge offset, which float32 would round away.
    return "float64" if scale == "none" else "float32"


def _one_each(array: np.ndarray, columns: tuple[Column, ...]) -> bool:
    return isinstance(array, np.ndarray) and array.shape == (len(columns),) and bool(np.isfinite(array).all())


def _codes(categories: pl.Series) -> np.ndarray:
    return categories.to_physical().cast(pl.Int16).fill_null(-1).to_numpy()


def _weights(columns: tuple[Column, ...], weights: Mapping[str, float] | None) -> np.ndarray:
    if weights is None:
        return np.ones(len(columns))
    if not isinstance(weights, Mapping):
        raise ParameterError(f"weights must map column names to numbers, as in {{'Age': 2}}; got {weights!r}.")
    names = find_columns("weights (for trained columns)", weights, [column.name for column in columns])
    checked = {
        names[str(name)]: check_number(f"The weight of {name!r}", weight, high=1e6, above=True)
        for name, weight in weights.items()
    }
    return np.array([checked.get(column.name, 1.0) for column in columns])


def _measure(column: Column, cells: pl.Series, scale: str) -> tuple[float, float, float]:
    """The cofactor, center and factor of one column."""
    if scale == "none" or cells.count() == 0:
        return 0, 0, 1
    cells = cells.drop_nulls() if cells.has_nulls() else cells
    if column.kind == "category":
        shares = np.bincount(_codes(cells)) / len(cells)
        return 0, 0, 1 if scale == "minmax" else max(1 - float(shares @ shares), 0.5) ** -0.5
    values = cells.to_numpy()
    if scale == "minmax":
        return 0, values.min(), _inverse(values.max() / 2 - values.min() / 2) / 2
    mean, deviation, skew = _moments(values)
    if scale == "auto" and column.kind == "number" and abs(skew) > _SKEWED:
        # Rounded, so that the model holds no row's own value.
        sizes = np.abs(values[values != 0])
        cofactor = float(f"{np.median(sizes[:: len(sizes) // 50_000 | 1]):.2g}")
        with np.errstate(over="ignore"):
            tamed = np.arcsinh(values / cofactor)
        if np.isfinite(tamed).all() and tamed.any():
            mean, deviation, _ = _moments(tamed)
            return cofactor, mean, _inverse(deviation)
    return 0, mean, _inverse(deviation)


def _inverse(spread: float) -> float:
    return 1 / spread if spread > 1e-300 else 1


def _moments(values: np.ndarray) -> tuple[float, float, float]:
    """Mean, standard deviation and skewness, also of values whose squares would overflow."""
    size = max(values.max(), -values.min()) or 1.0
    centered = values / size
    mean = centered.mean()
    centered -= mean
    powers = centered * centered
    deviation = np.sqrt(powers.mean())
    powers *= centered
    return mean * size, deviation * size, powers.mean() / deviation**3 if deviation else 0
