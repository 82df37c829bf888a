"""A map of any table: an encoder, a SOM and clusters."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import clone

from kohonet.analysis.graph import MAX_NODES
from kohonet.analysis.intruders import without_intruders
from kohonet.analysis.outliers import OutlierLimit
from kohonet.analysis.placement import EncodedTable, Placement, with_distances
from kohonet.analysis.stability import measure_stability
from kohonet.analysis.target import Target, numbers_classes
from kohonet.analysis.verdict import ClusterStructure, MapQuality
from kohonet.checks import check_count, check_number, is_auto
from kohonet.errors import DataError, ParameterError
from kohonet.foreign import is_dask
from kohonet.models.estimator import all_or_nothing
from kohonet.models.som import SOM
from kohonet.models.table_checks import check_parts
from kohonet.models.table_model import TableModel, is_bare, warn_of
from kohonet.tables.categories import MIN_ROWS
from kohonet.tables.columns import USABLE_KINDS, Column
from kohonet.tables.encoding import Encoder
from kohonet.tables.frames import library_of, to_polars
from kohonet.tables.inference import infer_column
from kohonet.tables.schema import Names, Schema, find_columns
from kohonet.training.sampling import draw_seed
from kohonet.training.search import Nearest
from kohonet.training.threads import serial_blas

FINAL_SIGMA = 0.5
EPOCHS = 14


class TableMap(TableModel):
    """A self-organizing map of any table, with a cluster for each row and a description of each cluster.

    It takes a pandas, polars or Arrow frame, or an array, with numbers, categories, dates and gaps. Identifiers, free
    text and constant columns are carried along. Frames come back in the caller's library.

    Parameters
    ----------
    shape : "auto" or tuple of int
    n_clusters : "auto" or int
        `recluster` changes it without training again.
    supplementary : list of str
        Columns that take no part in training, and full part in the profiles and the report.
    ignore : list of str
        Columns that are only carried along.
    scale : {"auto", "standard", "minmax", "none"}
        "auto" is "standard", after an arcsinh for columns that are very skewed.
    weights : dict of str to float, optional
        Factors for the differences in some columns. The others have 1.
    random_state : int, numpy.random.Generator or None
    target : str, optional
        A supplementary column that `annotate` predicts. Up to 12 distinct whole numbers count as classes.
    categorical, numeric : list of str
        Columns to take as categories, or as numbers, whatever they look like.
    decimal : {".", ","}, optional
    date_order : {"dmy", "mdy"}, optional
        How to read text such as 1,234 or 01/02/2024, where the other cells do not show it.
    outlier_share : float
        The share of ordinary new rows that may be flagged as outliers.
    init : {"pca", "sample", "uniform"}, float or array of shape (n_units, n_features)
        An array is in scaled units: the numbers and dates in the table's order, then a place for each category.
    topology, periodic, algorithm, neighborhood, sigma, learning_rate, epochs, steps_per_epoch, subsample, metric, \
    shuffle, n_jobs, device, checkpoint, verbose
        As for `SOM`, except that by default batch training takes 14 epochs and ends at a sigma of 0.5.

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        Each training row's cluster. It is not saved.
    n_clusters_ : int
    unit_clusters_ : array of shape (n_units,)
        Clusters are numbered from 0 by falling size, and empty units have one too.
    som_ : SOM
    schema_ : Schema
        How each column is read.
    encoder_ : Encoder
    quality_ : MapQuality
    structure_ : ClusterStructure
        Whether the clusters are `natural` groups, and their `stability`.
    outlier_limit_ : OutlierLimit
    target_ : Target or None
        With its held-out `score` and the `baseline`.
    fcs_options_ : dict
        The `compensate` and `arcsinh` with which the command line read the training file, and reads new ones.

    Examples
    --------
    >>> table = {"pet": ["cat"] * 6 + ["dog"] * 9, "kg": [3, 4, 5] * 2 + [24, 25, 26] * 3}
    >>> TableMap(n_clusters=2, random_state=0).fit(table).predict({"pet": ["cat", None], "kg": [None, 25]}).tolist()
    [1, 0]
    """

    def __init__(
        self,
        shape: str | Sequence[int] = "auto",
        n_clusters: str | int = "auto",
        supplementary: Names = (),
        ignore: Names = (),
        scale: str = "auto",
        weights: Mapping[str, float] | None = None,
        random_state: Any = None,
        *,
        target: str | None = None,
        categorical: Names = (),
        numeric: Names = (),
        decimal: str | None = None,
        date_order: str | None = None,
        outlier_share: float = 0.01,
        topology: str = "auto",
        periodic: bool | Sequence[bool] = False,
        algorithm: str = "batch",
        neighborhood: Any = "gaussian",
        sigma: Any = "auto",
        learning_rate: Any = "auto",
        epochs: str | int = "auto",
        steps_per_epoch: int | None = None,
        subsample: str | None = "auto",
        init: Any = "pca",
        metric: str = "euclidean",
        shuffle: bool = True,
        n_jobs: int | None = None,
        device: str = "cpu",
        checkpoint: Any = None,
        verbose: bool | int | None = None,
    ) -> None:
        self.shape = shape
        self.n_clusters = n_clusters
        self.supplementary = supplementary
        self.ignore = ignore
        self.scale = scale
        self.weights = weights
        self.random_state = random_state
        self.target = target
        self.categorical = categorical
        self.numeric = numeric
        self.decimal = decimal
        self.date_order = date_order
        self.outlier_share = outlier_share
        self.topology = topology
        self.periodic = periodic
        self.algorithm = algorithm
        self.neighborhood = neighborhood
        self.sigma = sigma
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.steps_per_epoch = steps_per_epoch
        self.subsample = subsample
        self.init = init
        self.metric = metric
        self.shuffle = shuffle
        self.n_jobs = n_jobs
        self.device = device
        self.checkpoint = checkpoint
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Read the table's columns, train the map, and find and describe its clusters."""
        if is_dask(X):
            from kohonet.models.dask_tables import fit_table

            warn_of(fit_table(self, X))
        else:
            warn_of(self.fit_place(X).notes)
        return self

    def fit_place(self, X: Any, all_rows: Callable[[Self], Any] | None = None) -> Placement:
        """Fit, and return the table's `Placement`, so that `annotate` and `report` need not read it again.

        For a table too large for memory, `X` is a sample. `all_rows` then gets this model as soon as it can `encode`,
        and returns the encoded rows of the whole table in any form that `SOM.fit` takes.
        """
        self._check_settings()
        with all_or_nothing(self):
            cells = to_polars(X)
            table = self._fit_encoder(X, cells, self._infer_schema(cells))
            som = self.som_ = self._new_som().fit(all_rows(self) if all_rows else table.matrix)
            units = som.predict(table.matrix) if all_rows else som.labels_
            return self._analyse(table, with_distances(table.matrix, som.prototypes_, units, som.metric))

    @classmethod
    def from_som(cls, som: SOM, X: Any, n_clusters: str | int = "auto") -> Self:
        """A model around a fitted SOM, with clusters and an outlier limit from a table of unscaled rows.

        The map's columns are found by name or, if it has none, are the table's first. Any others are supplementary.
        """
        cells = to_polars(X)
        names = cells.columns[: som.n_features_in_]
        if hasattr(som, "feature_names_in_") and not is_bare(X):
            names = list(find_columns("The map", som.feature_names_in_, cells.columns).values())
        if len(names) < som.n_features_in_:
            raise DataError(f"The map has {som.n_features_in_} columns, but the table has only {len(names)}.")
        others = cells.drop(names)
        model = cls(som.lattice_.shape, n_clusters, others.columns, scale="none", random_state=0, metric=som.metric)
        model._check_settings()
        described = [_as_supplementary(column) for column in others]
        schema = Schema((*(Column(name, "number", "trained") for name in names), *described))
        model.som_ = som
        table = model._fit_encoder(X, cells, schema)
        model._analyse(table, som.nearest(table.matrix))
        return model

    def recluster(self, X: Any, n_clusters: str | int = "auto") -> Self:
        """Divide the same map into another number of clusters, by the rows of a table such as the training one."""
        placed = self._place_aloud(X)
        with all_or_nothing(self), serial_blas():
            self.n_clusters = n_clusters
            self._divide(placed, placed.units)
            self._describe(self.place(placed))
        return self

    def recount(self, hits: NDArray[np.integer]) -> Self:
        """After a fit on a sample, take the clusters' sizes from the number of rows that each unit wins in all."""
        sizes = np.bincount(self.unit_clusters_, hits.ravel()).astype(np.int64)
        counts = {"size": sizes.tolist(), "share": (sizes / sizes.sum()).tolist()}
        self._full_profiles = getattr(self, "_full_profiles", self._shareable_profiles) | counts
        self._shareable_profiles = self._shareable_profiles | counts
        self.quality_ = replace(self.quality_, n_rows=int(sizes.sum()), empty_share=float(np.mean(hits == 0)))
        return self

    def _check_settings(self) -> None:
        """Those that would otherwise be refused only after training."""
        check_number("outlier_share", self.outlier_share, high=0.5, above=True)
        if not is_auto(self.n_clusters):
            check_count("n_clusters", self.n_clusters)

    def _new_som(self) -> SOM:
        som = SOM(**{name: getattr(self, name) for name in inspect.signature(SOM).parameters})
        if (self.algorithm, self.neighborhood) == ("batch", "gaussian") and is_auto(self.sigma):
            # A SOM's default ends wider, which is smoother to look at but mixes small groups with their neighbours.
            som.set_params(sigma=("auto", FINAL_SIGMA), epochs=EPOCHS if is_auto(self.epochs) else self.epochs)
        return som

    def _infer_schema(self, cells: pl.DataFrame) -> Schema:
        if cells.width == 0:
            raise DataError(f"The table has 0 feature(s) (shape={cells.shape}) while a minimum of 1 is required.")
        supplementary, categorical, numeric = (
            list(find_columns(setting, getattr(self, setting), cells.columns).values())
            for setting in ("supplementary", "categorical", "numeric")
        )
        if target := self._target_name(cells.columns):
            supplementary.append(target)
            categorical += [target] if target not in numeric and numbers_classes(cells[target]) else []
        schema = Schema.infer(
            cells,
            supplementary=supplementary,
            ignore=self.ignore,
            categorical=categorical,
            numeric=numeric,
            decimal=self.decimal,
            date_order=self.date_order,
        )
        if target and schema[target].role == "carried":
            raise ParameterError(
                f"The target {target!r} cannot be predicted: it was read as {schema[target].kind}. "
                "Choose a column of numbers or categories; --numeric and --categorical overrule a guess."
            )
        return schema

    def _target_name(self, names: list[str]) -> str | None:
        return None if self.target is None else find_columns("target", [self.target], names)[str(self.target)]

    def _fit_encoder(self, X: Any, cells: pl.DataFrame, schema: Schema) -> EncodedTable:
        typed, notes = schema.parse(cells)
        measured = without_intruders(typed) if is_auto(self.scale) else typed
        self.schema_, self.encoder_ = schema, Encoder.fit(measured, schema, self.scale, self.weights)
        self._library, self.n_features_in_ = library_of(X), cells.width
        self.fcs_options_: dict[str, Any] = {}
        self.__dict__.pop("feature_names_in_", None)
        if not is_bare(X):
            self.feature_names_in_ = np.array(cells.columns, dtype=object)
        return EncodedTable(cells, typed, self.encoder_.encode(typed), tuple(notes))

    @serial_blas()
    def _analyse(self, table: EncodedTable, found: Nearest) -> Placement:
        som, units = self.som_, found.units[:, 0]
        self._divide(table, units)
        self.quality_ = MapQuality.measure(som, table.matrix, units)
        self.outlier_limit_ = OutlierLimit.calibrate(som, table.matrix, self.outlier_share, units)
        self.target_ = None
        if name := self._target_name(table.cells.columns):
            seed = draw_seed(self.random_state)
            self.target_ = Target.fit(self.schema_[name], table.typed[name], som.prototypes_, units, som.metric, seed)
        placed = self._placed(table, found)
        self._describe(placed)
        return placed

    def _divide(self, table: EncodedTable, units: NDArray[np.integer]) -> None:
        ways = self._map_clusters(table, units)
        self.unit_clusters_ = ways.partition(self.n_clusters).astype(np.int32)
        self.labels_ = self._clusters_of(units)
        count, seed = int(self.unit_clusters_.max()) + 1, draw_seed(self.random_state)
        stability = measure_stability(table.matrix, self.labels_, self._refit, metric=self.som_.metric, seed=seed)
        self.structure_ = ClusterStructure(count, ways.n_groups, ways.is_overlapping(count), *stability)

    def _refit(self, rows: NDArray, seed: int) -> NDArray[np.float64]:
        """Prototypes from a sample. A large map is clustered in groups of units, so a small one can stand in."""
        som = SOM(metric=self.som_.metric, sigma=("auto", FINAL_SIGMA))
        if len(self.unit_clusters_) <= MAX_NODES:
            som = clone(self.som_).set_params(shape=self.som_.lattice_.shape)
        som.set_params(device="cpu", checkpoint=None, verbose=False, n_jobs=self.n_jobs, random_state=seed)
        return som.fit(rows).prototypes_

    def _describe(self, placed: Placement) -> None:
        profiles = self._profiled(placed)
        self._full_profiles, self._shareable_profiles = profiles.table(), profiles.censored(MIN_ROWS).table()

    def _check_loaded(self) -> None:
        check_parts(self)


def _as_supplementary(cells: pl.Series) -> Column:
    column = infer_column(cells)
    return replace(column, role="supplementary") if column.kind in USABLE_KINDS else column
