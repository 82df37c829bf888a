"""Plots of a fitted `SOM` or `TableMap`, with matplotlib.

Each draws on the `Axes` that it is given, or on a new one, and returns it; `planes` does so with a `Figure`. On the
lattice, unit 0 is at the top left and units run along the rows, as in a printed array and in the report.
"""

import math
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kohonet.analysis.quality import count_hits
from kohonet.checks import check_choice, require
from kohonet.errors import DataError, ParameterError, warn
from kohonet.models.viewing import Columns, Component, TableView, View, choose
from kohonet.tables.categories import OTHER
from kohonet.tables.frames import to_polars
from kohonet.views.drawing import cells, space
from kohonet.views.layout import Layout
from kohonet.views.palette import CLUSTERS

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = [
    "class_shares",
    "clusters",
    "hits",
    "labels",
    "lattice",
    "learning_curve",
    "plane",
    "planes",
    "trajectory",
    "u_matrix",
    "voronoi",
]

MOST_PLANES = 36
PLANE_INCHES = 2.9


def u_matrix(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Each unit's mean distance to its neighbours. Dark ridges are the gaps between clusters."""
    view = View.of(model)
    layout = Layout.of(view.lattice)
    ax = _axes(ax)
    cells.heat(ax, layout, view.u_matrix(), "U-matrix", cells.SEQUENTIAL)
    return ax


def hits(model: Any, X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """How many of the rows each unit wins."""
    view = View.of(model)
    counts = count_hits(view.winners(X), view.lattice.n_units)
    ax = _axes(ax)
    cells.hits(ax, Layout.of(view.lattice), counts)
    return ax


def plane(
    model: Any, column: str | int, X: Any = None, *, category: str | None = None, ax: "Axes | None" = None
) -> "Axes":
    """One column across the map, in its original units.

    Parameters
    ----------
    column : str or int
        Its name or position.
    X : rows, optional
        With rows, the plane shows their mean at each unit, and may be of a supplementary column. A unit that has none
        stays grey. Without rows, it shows the prototypes.
    category : str, optional
        For a column of categories, the one whose share to show.
    """
    view = View.of(model)
    layout = Layout.of(view.lattice)
    components = {component.category: component for component in view.components(X, [column])}
    component = components[check_choice("category", category, components)]
    ax = _axes(ax)
    _draw_plane(ax, layout, component)
    return ax


def planes(model: Any, X: Any = None, *, columns: Columns | None = None, figure: "Figure | None" = None) -> "Figure":
    """A `plane` for each column and category. Unless `columns` are named, it stops at 36."""
    view = View.of(model)
    layout = Layout.of(view.lattice)
    components = view.components(X, columns)
    if not components:
        raise ParameterError("columns is empty. Name some, or leave it out for all.")
    if columns is None and len(components) > MOST_PLANES:
        message = f"Drew the first {MOST_PLANES} of {len(components)} planes. Choose others with columns=[...]."
        warn(message)
        components = components[:MOST_PLANES]
    per_line = math.ceil(math.sqrt(len(components)))
    n_lines = math.ceil(len(components) / per_line)
    if figure is None:
        height = 0.72 * PLANE_INCHES * min(layout.size[1] / layout.size[0], 1.5) + 0.45
        figure = _new_figure(figsize=(per_line * PLANE_INCHES, n_lines * height))
    for place, component in enumerate(components, 1):
        _draw_plane(figure.add_subplot(n_lines, per_line, place), layout, component)
    return figure


def clusters(model: Any, unit_clusters: ArrayLike | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """The clusters of a TableMap, with their descriptions, or any cluster number from 0 for each unit."""
    view = View.of(model)
    descriptions = []
    if unit_clusters is None and isinstance(view, TableView):
        unit_clusters, descriptions = model.unit_clusters_, list(model.descriptions_)
    groups = np.ravel(np.asarray(unit_clusters))
    if len(groups) != view.lattice.n_units or groups.dtype.kind not in "iu" or groups.min() < 0:
        raise ParameterError(
            f"unit_clusters needs a whole number from 0 for each of {view.lattice.n_units} units, "
            "such as kohonet.analysis.clusters.cluster_units(X, som.prototypes_) gives."
        )
    ax = _axes(ax)
    cells.clusters(ax, Layout.of(view.lattice), groups, descriptions)
    return ax


def labels(model: Any, X: Any, y: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Each row's label written on its winner. `y` has one label for each row, or names a column of X."""
    view = View.of(model)
    layout = Layout.of(view.lattice)
    units, names = _labelled_winners(view, X, y)
    ax = _axes(ax)
    cells.backdrop(ax, layout, view.u_matrix(), "Labels")
    cells.labels(ax, layout, units, names)
    return ax


def class_shares(model: Any, X: Any, y: Any, *, ax: "Axes | None" = None) -> "Axes":
    """A pie of the classes on each unit. `y` is as for `labels`. Past 12 classes, the rarest become one."""
    view = View.of(model)
    units, names = _labelled_winners(view, X, y)
    common = [name for name, _ in Counter(names).most_common()]
    classes = sorted(common) if len(common) <= len(CLUSTERS) else [*sorted(common[: len(CLUSTERS) - 1]), OTHER]
    places = {name: place for place, name in enumerate(classes)}
    counts = np.zeros((view.lattice.n_units, len(classes)))
    np.add.at(counts, (units, np.array([places.get(name, -1) for name in names], np.intp)), 1)
    ax = _axes(ax)
    cells.pies(ax, Layout.of(view.lattice), counts, classes)
    return ax


def trajectory(model: Any, X: Any, *, ax: "Axes | None" = None) -> "Axes":
    """The path of the winner over the U-matrix, as the rows follow each other."""
    view = View.of(model)
    layout = Layout.of(view.lattice)
    units = view.winners(X)
    ax = _axes(ax)
    cells.backdrop(ax, layout, view.u_matrix(), "Trajectory")
    cells.trajectory(ax, layout, units[units >= 0])
    return ax


def lattice(model: Any, X: Any = None, *, columns: Columns | None = None, ax: "Axes | None" = None) -> "Axes":
    """The map as a net in the space of the data, over the rows.

    It shows two `columns`, or three on 3-D axes. By default wider data is projected on the map's principal axes.
    """
    view = View.of(model)
    edges = view.lattice.edges
    names, prototypes, rows = view.space(X, columns, 3 if ax and ax.name == "3d" else 2)
    ax = _axes(ax)
    space.points(ax, rows, prototypes, names)
    space.net(ax, prototypes, edges)
    return ax


def voronoi(model: Any, X: Any = None, *, ax: "Axes | None" = None) -> "Axes":
    """The region that each unit wins, for any model with prototypes that was trained on two columns."""
    view = View.of(model)
    names, prototypes, rows = view.space(X, view.names, 2)
    ax = _axes(ax)
    space.points(ax, rows, prototypes, names)
    space.voronoi(ax, view.winners_at)
    return ax


def learning_curve(model: Any, *, ax: "Axes | None" = None) -> "Axes":
    """The mean distance from the rows to their winners, epoch by epoch."""
    distances = np.asarray(getattr(View.of(model).network, "learning_curve_", []))
    if not len(distances):
        raise ParameterError(
            f"This {type(model).__name__} has no learning curve. A SOM or a VectorQuantizer records one in fit."
        )
    ax = _axes(ax)
    space.learning_curve(ax, distances)
    return ax


def _new_figure(**settings: Any) -> "Figure":
    return require("matplotlib.pyplot", "plot").figure(layout="constrained", **settings)


def _axes(ax: "Axes | None") -> "Axes":
    return _new_figure().add_subplot() if ax is None else ax


def _draw_plane(ax: "Axes", layout: Layout, component: Component) -> None:
    title = component.name if component.category is None else f"{component.name}: {component.category}"
    cells.heat(ax, layout, component.values, title, "viridis", component.kind)


def _labelled_winners(view: View, X: Any, y: Any) -> tuple[NDArray[np.int32], list[str]]:
    """The winner and the label of each row that has both."""
    units = view.winners(X)
    if isinstance(y, str):
        frame = to_polars(X)
        y = frame[choose([y], frame.columns)[0]]
    given = to_polars({"y": y})["y"]
    if len(given) != len(units):
        raise DataError(f"y needs one label for each of {len(units)} rows; got {len(given)}.")
    given = given.fill_nan(None) if given.dtype.is_float() else given
    kept = (units >= 0) & given.is_not_null().to_numpy()
    return units[kept], [str(label) for label in given.filter(kept)]
