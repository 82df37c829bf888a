"""Pictures on the lattice, one cell a unit."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Patch, Wedge
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from kohonet.views.layout import Layout
from kohonet.views.palette import CLUSTERS, INKS, RAMPS

INK = INKS["light"]
BLANK = "#ececea"
SEQUENTIAL = LinearSegmentedColormap.from_list("sequential", RAMPS["light"]["sequential"])
FAINT = LinearSegmentedColormap.from_list("faint", ["#f6f6f4", "#b4b8bf"])
ROOMY_POINTS = 12  # narrower cells get no seams
SMALLEST_TEXT = 6
LEGEND_WIDTH = 72  # characters
NAMES_PER_UNIT = 3
AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}  # a $ in a name starts no formula
CENTERED: dict[str, Any] = {"ha": "center", "va": "center", **AS_TYPED}


def fill(ax: Axes, layout: Layout, title: str, **colors: Any) -> PolyCollection:
    """Draw the cells, and fit the axes to them with unit 0 at the top left."""
    seam = (
        {"edgecolors": "white", "linewidths": 0.4}
        if _cell_points(ax, layout) >= ROOMY_POINTS
        else {"edgecolors": "face"}
    )
    cells = PolyCollection(layout.cells(), **{"linewidths": 0.2, **seam, **colors})  # type: ignore[arg-type]
    ax.add_collection(cells)
    for x, y, caption in layout.captions:
        ax.text(x, y, caption, fontsize="x-small", **CENTERED)
    width, height = layout.size
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    ax.set_axis_off()
    ax.set_title(title, **AS_TYPED)
    return cells


def heat(ax: Axes, layout: Layout, values: NDArray, title: str, cmap: str | Colormap, kind: str = "number") -> None:
    """Colour the cells by value, with a colour bar. `kind` is "number", "count", "share" or "date"."""
    cells = fill(ax, layout, title, array=np.ma.masked_invalid(values), cmap=cmap)
    cells.set_cmap(cells.get_cmap().with_extremes(bad=BLANK))
    if kind in ("count", "share"):
        cells.set_clim(0, np.nanmax(values, initial=0) or 1)
    bar = ax.figure.colorbar(cells, ax=ax, cax=ax.inset_axes((1.03, 0.05, 0.04, 0.9)))
    bar.ax.spines["outline"].set_visible(False)
    bar.ax.tick_params(labelsize="small", length=2)
    if kind == "date":
        bar.locator = locator = AutoDateLocator()
        bar.formatter = ConciseDateFormatter(locator)
    else:
        bar.locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=kind == "count")
    if kind == "share":
        bar.formatter = FuncFormatter(lambda share, _: f"{100 * share:g}%")


def hits(ax: Axes, layout: Layout, counts: NDArray[np.integer]) -> None:
    """Colour the cells by their rows, and write the counts where they fit."""
    heat(ax, layout, counts, "Hits", SEQUENTIAL, "count")
    size = min(_cell_points(ax, layout) / (0.7 * len(str(counts.max())) + 1), 10)
    for unit in np.flatnonzero(counts) if size >= SMALLEST_TEXT else []:
        color = "white" if counts[unit] > counts.max() / 2 else INK
        x, y = layout.centers[unit]
        ax.text(x, y, str(counts[unit]), fontsize=size, color=color, **CENTERED)


def backdrop(ax: Axes, layout: Layout, values: NDArray, title: str) -> None:
    """Shade the cells lightly enough to write on."""
    fill(ax, layout, title, array=values, cmap=FAINT)


def borders(ax: Axes, layout: Layout, groups: NDArray[np.integer]) -> None:
    ax.add_collection(LineCollection(list(layout.borders(groups)), colors=INK, linewidths=1.2, capstyle="round"))


def clusters(ax: Axes, layout: Layout, groups: NDArray[np.integer], descriptions: Sequence[str]) -> None:
    """Colour, outline and number the groups, with a legend if they have descriptions."""
    colors = to_rgba_array(_palette(groups.max() + 1), alpha=0.8)
    fill(ax, layout, "Clusters", facecolors=colors[groups])
    borders(ax, layout, groups)
    for group, unit in layout.anchors(groups).items():
        badge = {"boxstyle": "circle", "facecolor": "white", "edgecolor": "none"}
        x, y = layout.centers[unit]
        ax.text(x, y, str(group), color=INK, weight="bold", bbox=badge, **CENTERED)
    if descriptions:
        names = [textwrap.fill(f"{group}: {text}", LEGEND_WIDTH) for group, text in enumerate(descriptions)]
        _legend(ax, colors, names, loc="upper center", bbox_to_anchor=(0.5, 0))


def labels(ax: Axes, layout: Layout, units: NDArray[np.integer], names: Sequence[str]) -> None:
    """Write each unit's commonest names on it."""
    by_unit: dict[int, Counter[str]] = defaultdict(Counter)
    for unit, name in zip(units.tolist(), names, strict=True):
        by_unit[unit][name] += 1
    longest = max(map(len, names), default=1)
    size = np.clip(_cell_points(ax, layout) / max(0.6 * longest, 1.3 * NAMES_PER_UNIT), SMALLEST_TEXT, 10)
    for unit, counts in by_unit.items():
        lines = [name for name, _ in counts.most_common(NAMES_PER_UNIT)]
        if len(counts) > NAMES_PER_UNIT:
            lines[-1] = f"+{len(counts) - NAMES_PER_UNIT + 1} more"
        x, y = layout.centers[unit]
        ax.text(x, y, "\n".join(lines), fontsize=size, color=INK, **CENTERED)


def pies(ax: Axes, layout: Layout, counts: NDArray[np.number], names: Sequence[str]) -> None:
    """A pie of each unit's classes, from counts of shape (n_units, n_classes). Its area follows the rows."""
    fill(ax, layout, "Class shares", facecolors=BLANK)
    totals = counts.sum(axis=1)
    radii = 0.47 * np.sqrt(totals / (totals.max() or 1)).clip(0.3)
    ends = 360 * np.cumsum(counts, axis=1) / np.maximum(totals, 1)[:, None] - 90
    starts = np.column_stack([np.full(len(ends), -90), ends[:, :-1]])
    units, classes = np.nonzero(counts)
    wedges = [
        Wedge(tuple(layout.centers[unit]), radii[unit], starts[unit, label], ends[unit, label])
        for unit, label in zip(units, classes, strict=True)
    ]
    colors = to_rgba_array(_palette(len(names)))
    ax.add_collection(PatchCollection(wedges, facecolors=colors[classes], linewidths=0))
    _legend(ax, colors, names, loc="center left", bbox_to_anchor=(1, 0.5))


def trajectory(ax: Axes, layout: Layout, units: NDArray[np.integer]) -> None:
    """Join the units in order, from a circle to a square, with an arrow on each distinct move."""
    points = layout.centers[units]
    moves = np.unique(np.column_stack([units[:-1], units[1:]])[units[:-1] != units[1:]], axis=0)
    tails, heads = layout.centers[moves.T]
    color = CLUSTERS[5]
    if len(moves):
        ax.quiver(*tails.T, *(heads - tails).T, angles="xy", scale_units="xy", scale=1, color=color, width=0.005)
    ax.plot(*points[:1].T, "o", color="white", markeredgecolor=INK, markersize=9, label="start")
    ax.plot(*points[-1:].T, "s", color=INK, markeredgecolor="white", markersize=9, label="end")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2, frameon=False, fontsize="small")


def _cell_points(ax: Axes, layout: Layout) -> float:
    """About how wide a cell will be on paper."""
    inches = np.multiply(ax.get_position(original=True).size, ax.figure.bbox.size) / ax.figure.dpi
    return 72 * (inches / layout.size).min()


def _palette(count: int) -> list[str]:
    return list(islice(cycle(CLUSTERS), count))


def _legend(ax: Axes, colors: NDArray[np.floating], names: Sequence[str], **place: Any) -> None:
    handles = [Patch(facecolor=color) for color in colors]
    legend = ax.legend(handles, list(names), frameon=False, fontsize="small", handlelength=1, **place)
    for text in legend.get_texts():
        text.set(**AS_TYPED)
