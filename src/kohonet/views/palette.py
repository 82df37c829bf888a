"""Colours for the report and the plots. None of the scales sets red against green."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

# The first seven are Okabe and Ito's palette for colour-blind readers. Numbers and borders tell the rest apart.
CLUSTERS = [
    *["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#e3d23a"],
    *["#6a51a3", "#8d949e", "#882255", "#7fd1c0", "#8c6d31"],
]

INKS = {"light": "#161a22", "dark": "#f2f4f8"}

# A diverging scale runs from below the mean, through it, to above it.
RAMPS = {
    "light": {
        "diverging": ["#1d4f91", "#4f8fc9", "#b2d0e8", "#f4f2ef", "#f7c0ab", "#e0705c", "#a82238"],
        "sequential": ["#f6f3fa", "#d3c8ea", "#9f8ad0", "#6a4ca8", "#2e1a5e"],
    },
    "dark": {
        "diverging": ["#9bd2ff", "#4a94d8", "#2c5582", "#2b3039", "#823f42", "#de6a5c", "#ffb9a0"],
        "sequential": ["#242536", "#45397a", "#755fb8", "#b09ce4", "#f0e8ff"],
    },
}


def steady_colors(partitions: list[NDArray[np.integer]], start: int) -> list[list[str]]:
    """A colour for each cluster of each partition, such that regions keep theirs as the count rises or falls.

    The partitions come in order of their counts. The one at `start` takes the palette in order.
    """
    slots = {start: np.arange(partitions[start].max() + 1)}
    for index in [*range(start + 1, len(partitions)), *reversed(range(start))]:
        before = index - 1 if index > start else index + 1
        slots[index] = _inherit(slots[before][partitions[before]], partitions[index])
    return [[CLUSTERS[slot % len(CLUSTERS)] for slot in slots[index]] for index in range(len(partitions))]


def _inherit(unit_slots: NDArray[np.integer], clusters: NDArray[np.integer]) -> NDArray[np.intp]:
    n_clusters = int(clusters.max()) + 1
    overlap = np.zeros((n_clusters, max(n_clusters, int(unit_slots.max()) + 1)))
    np.add.at(overlap, (clusters, unit_slots), 1)
    return linear_sum_assignment(overlap, maximize=True)[1]
