"""A table on its way onto a map: read, encoded and searched once, for every later step to share."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from kohonet.kernels.distances import METRICS
from kohonet.kernels.residuals import distances_to_units
from kohonet.training.rows import read_only
from kohonet.training.search import Nearest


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
    memo : dict
        Costly results for these rows, which a model has worked out already.
    """

    cells: pl.DataFrame
    typed: pl.DataFrame
    matrix: NDArray[np.floating]
    notes: tuple[str, ...]
    memo: dict[str, Any] = field(default_factory=dict, kw_only=True, repr=False)

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: NDArray[np.intp]) -> Self:
        """The same, for the given row numbers only."""
        per_row = (each.name for each in fields(self) if each.name not in ("notes", "memo"))
        return replace(self, memo={}, **{name: getattr(self, name)[rows] for name in per_row})


@dataclass(frozen=True)
class Placement(EncodedTable):
    """A table placed on a model: an `EncodedTable`, and where each row fell.

    Attributes
    ----------
    units, clusters : ndarray of shape (n_rows,)
        Each row's winner and its cluster; -1 for a row with no values.
    distances : ndarray of shape (n_rows,)
        The distance to the winner, in encoded units; NaN for a row with no values.
    anchors : ndarray of shape (n_rows,)
        The nearest unit that held several training rows, from which an outlier's distance is measured.
    outlier_scores : ndarray of shape (n_rows,)
        How far each row lies from the map, as a multiple of the limit for an outlier.
    """

    units: NDArray[np.integer]
    clusters: NDArray[np.int32]
    distances: NDArray[np.float64]
    anchors: NDArray[np.integer]
    outlier_scores: NDArray[np.float64]

    @property
    def outliers(self) -> NDArray[np.bool_]:
        return self.outlier_scores > 1


def with_distances(matrix: NDArray, prototypes: NDArray[np.float64], units: NDArray[np.int32], metric: str) -> Nearest:
    """What a search would give, at a fraction of its cost, for rows whose winners are known."""
    distances = np.empty(len(units))
    units = np.ascontiguousarray(units, np.int32)
    distances_to_units(read_only(matrix), read_only(prototypes), units, METRICS[metric], distances)
    return Nearest(units[:, None], distances[:, None])
