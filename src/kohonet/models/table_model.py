"""What a fitted TableMap does with a table. How it is fitted is in `table_map`."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from kohonet.analysis.clusters import MapClusters
from kohonet.analysis.filling import filled_cells, likeliest_named, with_pandas_types
from kohonet.analysis.outliers import OutlierLimit, blame_shares, blamed_names
from kohonet.analysis.placement import EncodedTable, Placement
from kohonet.analysis.profiles import Profiles, profile_typed
from kohonet.analysis.target import Target
from kohonet.analysis.verdict import ClusterStructure, MapQuality
from kohonet.errors import DataError, warn
from kohonet.foreign import is_dask
from kohonet.lattice import Lattice
from kohonet.models.som import SOM
from kohonet.storage.files import PathLike
from kohonet.tables.encoding import Encoder
from kohonet.tables.frames import library_of, to_library, to_polars, with_columns
from kohonet.tables.schema import Schema
from kohonet.tables.words import counted, distinct_names
from kohonet.training.search import Nearest

if TYPE_CHECKING:
    from kohonet.views.report import Report


class TableModel(ClusterMixin, BaseEstimator):
    """The base of TableMap. Each method that takes a table also takes the `Placement` that `place` made of it."""

    device: str
    n_jobs: int | None
    schema_: Schema
    encoder_: Encoder
    som_: SOM
    unit_clusters_: NDArray[np.int32]
    quality_: MapQuality
    structure_: ClusterStructure
    outlier_limit_: OutlierLimit
    target_: Target | None
    _library: str
    _shareable_profiles: dict[str, list[Any]]

    @property
    def n_clusters_(self) -> int:
        return self.structure_.n_clusters

    @property
    def descriptions_(self) -> list[str]:
        """A line on each cluster, which tells nothing of fewer than five rows."""
        return self._shareable_profiles["description"]

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Each row's cluster; -1 for a row with no value in any trained column."""
        if is_dask(X):
            from kohonet.models.dask_tables import lazy_clusters

            check_is_fitted(self)
            return lazy_clusters(self, X)
        return self._place_aloud(X).clusters

    def annotate(self, X: Any) -> Any:
        """The table with `unit`, `map_row`, `map_col`, `cluster`, `distance`, `outlier` and `outlier_columns` added.

        A model with a target adds `predicted`. Where the table has such a column already, the new one gets a suffix.
        """
        placed = self._place_aloud(X)
        added = self._added_columns(placed)
        names = distinct_names([*placed.cells.columns, *added])[placed.cells.width :]
        original = placed.cells if isinstance(X, EncodedTable) else X
        return with_columns(original, pl.DataFrame(dict(zip(names, added.values(), strict=True))))

    def profiles(self, X: Any = None) -> Any:
        """A row for each cluster: its size, a description, and each column's typical value against the whole table's.

        They are of the training rows, unless a table is given. A model file tells nothing of fewer than five rows.
        """
        check_is_fitted(self)
        if X is None:
            table, library = getattr(self, "_full_profiles", self._shareable_profiles), self._library
        else:
            table, library = self._profiled(self._place_aloud(X)).table(), library_of(X)
        return to_library(pl.DataFrame(table), library)

    def impute(self, X: Any, n_neighbors: int = 5) -> Any:
        """The table with the gaps in its trained columns filled, from a blend of the nearest units."""
        table = self.encode(X)
        incomplete = np.isnan(table.matrix).any(axis=1)
        incomplete[:1] = True  # a complete row takes the estimates of an earlier one, which are never used
        matrix, places = self.som_.impute(table.matrix[incomplete], n_neighbors), incomplete.cumsum() - 1
        estimates, names, filled = self.encoder_.decode(matrix), self.schema_.locate(table.cells), []
        for column in self.schema_.trained:
            cells = table.cells[names[column.name]]
            if (gaps := column.gaps(cells)).any():
                values = estimates[column.name]
                if column.categories:
                    values = likeliest_named(column, self.encoder_.shares(matrix, column.name))
                filled.append(filled_cells(column, cells, gaps, values.gather(places)))
        result = with_columns(table.cells if isinstance(X, EncodedTable) or is_bare(X) else X, pl.DataFrame(filled))
        if library_of(X) == "pandas":
            return with_pandas_types(result, X)
        return result.to_numpy() if is_bare(X) else result

    def report(
        self, X: Any, path: PathLike | None = None, *, include_rows: bool = False, title: str | None = None
    ) -> "Report":
        """The interactive page on a table, written to `path` if one is given. A notebook shows it inline.

        It holds no rows unless `include_rows` is set. `title` is its heading.
        """
        from kohonet.models.reporting import build_report  # it imports this module

        report = build_report(self, self._place_aloud(X), include_rows=include_rows, title=title)
        if path is not None:
            report.write(path)
        return report

    def summary(self) -> list[str]:
        """Sentences on the map's quality, the kind of clusters and their stability, and the target's score."""
        check_is_fitted(self)
        sentences = [self.quality_.describe(), *self.quality_.advice(), self.structure_.describe()]
        return sentences + ([self.target_.describe()] if self.target_ else [])

    def encode(self, X: Any) -> EncodedTable:
        """A table, read as the training table was, and turned into the matrix that the map takes."""
        if isinstance(X, EncodedTable):
            return X
        check_is_fitted(self, "encoder_")
        cells = self._named(X)
        typed, notes = self.schema_.parse(cells)
        return EncodedTable(cells, typed, self.encoder_.encode(typed), tuple(notes))

    def place(self, X: Any) -> Placement:
        """A table's units, clusters and outlier scores, with notes on its rows in place of warnings."""
        check_is_fitted(self)
        if isinstance(X, Placement):
            return replace(X, clusters=self._clusters_of(X.units))
        table = self.encode(X)
        none = Nearest(np.empty((0, 1), np.int32), np.empty((0, 1)))
        placed = self._placed(table, self._som_here().nearest(table.matrix) if len(table) else none)
        drift = self.outlier_limit_.drift(placed.outlier_scores)
        return replace(placed, notes=(*placed.notes, drift)) if drift else placed

    def map_clusters(self, X: Any) -> MapClusters:
        """The ways to divide the map, as judged by a table's rows. Its `partition(n)` gives each unit's cluster."""
        placed = self.place(X)
        return self._map_clusters(placed, placed.units)

    def blame(self, X: Any) -> pl.Series:
        """For each outlier, the columns in which it is farthest from the map, the worst first. Null for other rows."""
        placed = self.place(X)
        rows, som, slices = np.flatnonzero(placed.outliers), self.som_, self.encoder_.slices
        blamed = pl.repeat(None, len(placed), dtype=pl.String, eager=True)
        if len(rows) == 0:
            return blamed
        shares = blame_shares(placed.matrix[rows], som.prototypes_[placed.anchors[rows]], slices, som.metric)
        return blamed.scatter(rows, blamed_names(shares, list(slices)))

    def _som_here(self) -> SOM:
        """The map, on the device and threads that this model has now. They may have been set since it was fitted."""
        som = copy(self.som_)
        som.device, som.n_jobs = self.device, self.n_jobs
        return som

    def _named(self, X: Any) -> pl.DataFrame:
        """The table in polars. Columns go by position if either it or the training table came without names."""
        cells = to_polars(X)
        if not is_bare(X) and (hasattr(self, "feature_names_in_") or self.schema_.locate(cells)):
            return cells
        for columns in (self.schema_.columns, self.schema_.trained):
            if cells.width == len(columns):
                return cells.rename(dict(zip(cells.columns, (column.name for column in columns), strict=True)))
        raise DataError(
            f"X has {cells.width} features, but TableMap is expecting {self.n_features_in_} features as input."
        )

    def _map_clusters(self, table: EncodedTable, units: NDArray[np.integer]) -> MapClusters:
        if "clusters" not in table.memo:
            table.memo["clusters"] = MapClusters(table.matrix, self.som_.prototypes_, units, self.som_.metric)
        return table.memo["clusters"]

    def _clusters_of(self, units: NDArray[np.integer]) -> NDArray[np.int32]:
        return np.append(self.unit_clusters_, np.int32(-1))[units]

    def _placed(self, table: EncodedTable, found: Nearest) -> Placement:
        units, distances, limit = found.units[:, 0], found.distances[:, 0], self.outlier_limit_
        anchors, anchor_distances = limit.nearest_anchors(self.som_, table.matrix, units, distances)
        notes = table.notes
        if n_blank := int(np.count_nonzero(units < 0)):
            notes += (f"{counted(n_blank, 'row')} with no value in any trained column got unit and cluster -1.",)
        where = (units, self._clusters_of(units), distances, anchors, anchor_distances / limit.distance)
        return Placement(table.cells, table.typed, table.matrix, notes, *where, memo=table.memo)

    def _place_aloud(self, X: Any) -> Placement:
        placed = self.place(X)
        if not isinstance(X, Placement):
            warn_of(placed.notes)
        return placed

    def _profiled(self, placed: Placement) -> Profiles:
        columns = [self.schema_[name] for name in placed.typed.columns]
        return profile_typed(placed.typed, columns, placed.clusters, self.n_clusters_, min_rows=1)

    def _added_columns(self, placed: Placement) -> dict[str, Any]:
        units = placed.units
        added = {
            "unit": units,
            **map_columns(self.som_.lattice_, units),
            "cluster": placed.clusters,
            "distance": pl.Series(placed.distances, nan_to_null=True),
            "outlier": placed.outliers,
            "outlier_columns": self.blame(placed),
        }
        return added | ({"predicted": self.target_.predict(units)} if self.target_ else {})

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "structure_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def map_columns(lattice: Lattice, units: NDArray[np.integer]) -> dict[str, NDArray[np.int32]]:
    """Where units lie. A chain has one row, and the sheets of a higher map are its layers. No unit gives -1."""
    line, column = np.divmod(np.arange(lattice.n_units, dtype=np.int32), lattice.shape[-1])
    layer, row = np.divmod(line, lattice.shape[-2] if lattice.ndim > 1 else 1)
    places = ({"map_layer": layer} if lattice.ndim > 2 else {}) | {"map_row": row, "map_col": column}
    return {name: np.append(values, np.int32(-1))[units] for name, values in places.items()}


def warn_of(notes: tuple[str, ...]) -> None:
    for note in notes:
        warn(note)


def is_bare(X: Any) -> bool:
    """Whether a table is an array or nested lists, whose columns have no names."""
    if isinstance(X, list | tuple):
        return not (X and isinstance(X[0], Mapping))
    named = isinstance(X, Mapping | EncodedTable) or hasattr(type(X), "columns") or hasattr(type(X), "schema")
    return not (named or getattr(getattr(X, "dtype", None), "names", None))
