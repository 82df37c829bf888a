"""A table on its way onto a map: read, encoded and searched once, for every later step to share."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True)
class EncodedTable:
    """A table as a model reads it.

    Attributes
    ----------
    cells : polars.DataFrame
        Every column, as it was given.
    typed : polars.DataFrame
        The trained columns and the supplementary ones present, in original units.
    matrix : ndarray of shape (n_rows, n_features)
        The encoded rows, with NaN for gaps.
    notes : tuple of str
        What the user should know about these rows.
    """

    cells: pl.DataFrame
    typed: pl.DataFrame
    matrix: NDArray[np.floating]
    notes: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: NDArray[np.intp]) -> Self:
        """The same, for the given row numbers only."""
        per_row = (field.name for field in fields(self) if field.name != "notes")
        return replace(self, **{name: getattr(self, name)[rows] for name in per_row})


@dataclass(frozen=True)
class Placement(EncodedTable):
    """A table placed on a model: an `EncodedTable`, and where each row fell.

    Attributes
    ----------
    units, clusters : ndarray of shape (n_rows,)
        Each row's winner and its cluster; -1 for a row with no values.
    distances : ndarray of shape (n_rows,)
        The distance to the winner, in encoded units; NaN for a row with no values.
    outlier_scores : ndarray of shape (n_rows,)
        How far each row lies from the map, as a multiple of the limit for an outlier.
    """

    units: NDArray[np.integer]
    clusters: NDArray[np.integer]
    distances: NDArray[np.float64]
    outlier_scores: NDArray[np.float64]

    @property
    def outliers(self) -> NDArray[np.bool_]:
        return self.outlier_scores > 1
