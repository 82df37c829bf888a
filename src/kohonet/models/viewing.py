"""What the plots ask of a fitted model, answered alike for a model of numbers and for a TableMap."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from kohonet.analysis.quality import u_matrix
from kohonet.analysis.statistics import group_totals
from kohonet.errors import ParameterError
from kohonet.lattice import Lattice
from kohonet.models.base import new_rows
from kohonet.models.table_map import TableMap
from kohonet.tables.schema import find_columns
from kohonet.training.rows import Rows
from kohonet.training.search import winners

MOST_POINTS = 20_000  # rows in a scatter plot

Columns = Sequence[str | int]


class Component(NamedTuple):
    """A value at each unit: of a number, a date (in days since 1970), or the share of a category."""

    name: str
    kind: str
    values: NDArray[np.float64]
    category: str | None = None


class Space(NamedTuple):
    """Prototypes and rows on a few named axes."""

    names: list[str]
    prototypes: NDArray[np.floating]
    rows: NDArray[np.floating] | None


class View:
    """A model with `prototypes_` or a `som_`, seen in the units in which it was trained."""

    def __init__(self, model: Any) -> None:
        check_is_fitted(model)
        self.model = model
        self.network = getattr(model, "som_", model)
        if not hasattr(self.network, "prototypes_"):
            raise ParameterError(f"{type(model).__name__} has no prototypes to plot. Pass a SOM or a TableMap.")
        self.prototypes = self.network.prototypes_
        self.metric = getattr(self.network, "metric", "euclidean")

    @staticmethod
    def of(model: Any) -> View:
        return TableView(model) if isinstance(model, TableMap) else View(model)

    @property
    def lattice(self) -> Lattice:
        if not hasattr(self.network, "lattice_"):
            raise ParameterError(f"{type(self.network).__name__} has no lattice to draw. Pass a SOM or a TableMap.")
        return self.network.lattice_

    @property
    def names(self) -> list[str]:
        """The trained columns."""
        return list(getattr(self.model, "feature_names_in_", [f"x{i}" for i in range(self.prototypes.shape[1])]))

    def rows(self, X: Any) -> Rows:
        return new_rows(self.model, X)

    def winners(self, X: Any) -> NDArray[np.int32]:
        if hasattr(self.network, "projection_"):  # LVQ and GLVQ measure distance in a space of their own
            project = self.network._project
            return np.concatenate(
                [winners(project(block), project(self.prototypes)) for _, block in self.rows(X).blocks()]
            )
        return winners(self.rows(X), self.prototypes, metric=self.metric)

    def u_matrix(self) -> NDArray[np.float64]:
        return u_matrix(self.prototypes, self.lattice, self.metric).ravel()

    def components(self, X: Any = None, columns: Columns | None = None) -> list[Component]:
        """The prototypes' values or, with rows, their mean at each unit; NaN where a unit has none."""
        names = self.names
        places = {name: place for place, name in enumerate(names)}
        chosen = [places[name] for name in choose(columns, names)]
        values = self.prototypes[:, chosen] if X is None else self._unit_means(X, chosen)
        return [Component(names[place], "number", line) for place, line in zip(chosen, values.T, strict=True)]

    def space(self, X: Any, columns: Columns | None, n_axes: int) -> Space:
        """The chosen columns or, if there are too many, the leading principal axes of the prototypes."""
        if columns is None and self.prototypes.shape[1] > n_axes:
            return self._principal_space(X, n_axes)
        components = self.components(columns=columns)
        if len(components) != n_axes or any(component.kind == "share" for component in components):
            given = ", ".join(dict.fromkeys(repr(component.name) for component in components[:5]))
            raise ParameterError(f"This plot needs {n_axes} columns of numbers; got {given}.")
        names = [component.name for component in components]
        prototypes = np.column_stack([component.values for component in components])
        return Space(names, prototypes, None if X is None else self._sample(X, names))

    def winners_at(self, points: NDArray[np.float64]) -> NDArray[np.int32]:
        """The winners of points that have a value for each trained column, in order."""
        return self.winners(points)

    def _sample(self, X: Any, names: list[str]) -> NDArray[np.floating]:
        return _thinned(self.rows(X))[:, [self.names.index(name) for name in names]]

    def _principal_space(self, X: Any, n_axes: int) -> Space:
        center = self.prototypes.mean(axis=0)
        padded = np.vstack([self.prototypes - center, np.zeros((n_axes, len(center)))])  # a tiny map has too few axes
        axes = np.linalg.svd(padded, full_matrices=False).Vh[:n_axes].T
        rows = None if X is None else np.nan_to_num(_thinned(self.rows(X)) - center) @ axes
        return Space([f"Principal axis {axis + 1}" for axis in range(n_axes)], (self.prototypes - center) @ axes, rows)

    def _unit_means(self, X: Any, chosen: list[int]) -> NDArray[np.float64]:
        units = self.winners(X)
        sums, counts = np.zeros((2, len(self.prototypes) + 1, len(chosen)))  # the spare line takes unit -1
        for start, block in self.rows(X).blocks():
            block_units, values = units[start : start + len(block)], block[:, chosen]
            np.add.at(sums, block_units, np.nan_to_num(values))
            np.add.at(counts, block_units, ~np.isnan(values))
        return _ratio(sums, counts)[:-1]


class TableView(View):
    """A TableMap, seen in the units of its table."""

    model: TableMap

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.model.schema_.trained]

    def rows(self, X: Any) -> Rows:
        return Rows(self.model.encode(X).matrix)

    def winners(self, X: Any) -> NDArray[np.int32]:
        return self.model.place(X).units.astype(np.int32)

    def winners_at(self, points: NDArray[np.float64]) -> NDArray[np.int32]:
        return self.network.predict(self.model.encoder_.encode(pl.DataFrame(points, self.names, orient="row")))

    def components(self, X: Any = None, columns: Columns | None = None) -> list[Component]:
        """As for any model, with one component for each category. Rows bring their supplementary columns."""
        placed = None if X is None else self.model.place(X)
        typed = self.model.encoder_.decode(self.prototypes) if placed is None else placed.typed
        components = []
        shown = self.names if placed is None else typed.columns
        supplementary = [column.name for column in self.model.schema_.supplementary if column.name not in shown]
        for name in shown if columns is None else choose(columns, shown + supplementary):
            column = self.model.schema_[name]
            if name in supplementary:
                raise ParameterError(f"{name!r} is supplementary, so it has no prototypes. Pass the table that has it.")
            if placed is not None:
                counts, sums = group_totals(typed[name], placed.units, len(self.prototypes))
                values = _ratio(sums, counts[:, None])
            elif column.categories:
                values = self.model.encoder_.shares(self.prototypes, name)
            else:
                values = typed[name].to_numpy()[:, None]
            kind = "share" if column.categories else column.kind
            lines = zip(values.T, column.categories or [None], strict=True)
            components += [Component(name, kind, line, category) for line, category in lines]
        return components

    def _sample(self, X: Any, names: list[str]) -> NDArray[np.floating]:
        typed = self.model.encode(X).typed
        return typed[names].gather_every(1 + typed.height // MOST_POINTS).to_numpy()


def choose(columns: Columns | None, names: list[str]) -> list[str]:
    """The names of the columns that are given by name or by position; all of them for None."""
    if columns is None:
        return names
    chosen: list[str] = []
    for column in [columns] if isinstance(columns, str | int) else columns:
        by_position = isinstance(column, int | np.integer) and -len(names) <= column < len(names)
        chosen += [names[int(column)]] if by_position else find_columns("The plot", [str(column)], names).values()
    return chosen


def _thinned(rows: Rows) -> NDArray[np.floating]:
    return rows.take(np.arange(0, len(rows), 1 + len(rows) // MOST_POINTS))


def _ratio(sums: NDArray[np.number], counts: NDArray[np.number]) -> NDArray[np.float64]:
    return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
