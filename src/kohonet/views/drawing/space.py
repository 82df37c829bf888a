"""Pictures in the space of the data."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from kohonet.views.drawing.cells import AS_TYPED, INK
from kohonet.views.palette import CLUSTERS

VORONOI_PIXELS = 700


def points(ax: Axes, rows: NDArray[np.floating] | None, prototypes: NDArray[np.floating], names: Sequence[str]) -> None:
    """Scatter the rows under the prototypes."""
    if rows is not None:
        opacity = np.clip(30 / np.sqrt(len(rows) + 1), 0.2, 0.8)
        ax.plot(
            *rows.T,
            ".",
            color=CLUSTERS[4],
            markersize=np.clip(150 / np.sqrt(len(rows) + 1), 4, 9),
            markeredgewidth=0,
            alpha=opacity,
            zorder=1,
        )
    ax.plot(*prototypes.T, "o", color=INK, markersize=np.clip(40 / np.sqrt(len(prototypes)), 1, 5), zorder=3)
    for axis, name in zip("xyz", names, strict=False):
        getattr(ax, f"set_{axis}label")(name, **AS_TYPED)


def net(ax: Axes, prototypes: NDArray[np.floating], edges: NDArray[np.intp]) -> None:
    """Join the prototypes of neighbouring units."""
    strokes = np.full((len(edges), 3, prototypes.shape[1]), np.nan)  # NaN lifts the pen, in two or three dimensions
    strokes[:, :2] = prototypes[edges]
    ax.plot(*strokes.reshape(-1, prototypes.shape[1]).T, color=INK, linewidth=0.7, zorder=2)


def voronoi(ax: Axes, winners_of: Callable[[NDArray[np.float64]], NDArray[np.integer]]) -> None:
    """Outline the region that each unit wins. Asking for each pixel's winner is right under every metric."""
    extent: Any = (*ax.get_xlim(), *ax.get_ylim())
    if 1 / 3 < abs((extent[1] - extent[0]) / (extent[3] - extent[2])) < 3:
        ax.set_aspect("equal")  # so that a border looks square to the line between its prototypes
    middles = (np.arange(VORONOI_PIXELS) + 0.5) / VORONOI_PIXELS
    x, y = np.meshgrid(np.interp(middles, (0, 1), extent[:2]), np.interp(middles, (0, 1), extent[2:]))
    units = winners_of(np.column_stack([x.ravel(), y.ravel()])).reshape(x.shape)
    image = to_rgba_array(CLUSTERS, alpha=0.12)[units % len(CLUSTERS)]
    for axis in (0, 1):
        image[np.diff(units, axis=axis, prepend=units.take([0], axis)) != 0] = to_rgba_array(INK)
    ax.imshow(image, extent=extent, origin="lower", aspect=ax.get_aspect(), interpolation_stage="rgba", zorder=0)


def learning_curve(ax: Axes, distances: NDArray[np.floating]) -> None:
    ax.plot(np.arange(1, len(distances) + 1), distances, color=CLUSTERS[0], marker="o" if len(distances) <= 50 else "")
    ax.update_datalim([(1, 0)])
    ax.autoscale_view()
    ax.set(title="Learning curve", xlabel="Epoch", ylabel="Mean distance to the winner", ylim=(0, None))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.spines[["top", "right"]].set_visible(False)
