"""How well a map keeps the data's neighbourhoods, and where its prototypes lie far apart."""

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.distances import METRICS, paired_distances
from kohonet.lattice import Lattice
from kohonet.training.rows import read_only


def topographic_error(two_nearest: NDArray[np.integer], lattice: Lattice) -> float:
    """The share of rows whose two nearest units do not touch. Rows with no winner (-1) are left out."""
    first, second = two_nearest[:, 0], two_nearest[:, 1]
    placed = first >= 0
    if lattice.n_units**2 < len(first):  # then it is quicker to judge every pair once
        units = np.arange(lattice.n_units)
        touching = lattice.touching(units[:, None], units).take(first * lattice.n_units + second, mode="clip")
    else:
        touching = lattice.touching(first, second)
    return float(np.count_nonzero(placed & ~touching) / (np.count_nonzero(placed) or 1))


def edge_lengths(prototypes: NDArray[np.float64], lattice: Lattice, metric: str = "euclidean") -> NDArray[np.float64]:
    """The distance between the prototypes of each pair of units in `lattice.edges`."""
    lengths = np.empty(len(lattice.edges))
    paired_distances(read_only(np.ascontiguousarray(prototypes, np.float64)), lattice.edges, METRICS[metric], lengths)
    return lengths


def u_matrix(prototypes: NDArray[np.float64], lattice: Lattice, metric: str = "euclidean") -> NDArray[np.float64]:
    """Each prototype's mean distance to those of the units at lattice distance 1, in the lattice's shape."""
    ends = lattice.edges.ravel()
    sums = np.bincount(ends, edge_lengths(prototypes, lattice, metric).repeat(2), lattice.n_units)
    return (sums / np.maximum(np.bincount(ends, minlength=lattice.n_units), 1)).reshape(lattice.shape)


def count_hits(winners: NDArray[np.integer], n_units: int) -> NDArray[np.intp]:
    """How many rows each unit wins."""
    return np.bincount(winners + 1, minlength=n_units + 1)[1:]
