"""Prototypes that are equal but for rounding.

Under a neighbourhood with a radius, units that reach the same rows get the same mean. If rounding were left to choose
among them, the map would depend on the order of the sums, and so on whether memory, Dask or a GPU computed them.
"""

import numpy as np
from numpy.typing import NDArray

SUM_ROUNDING = 1e-12  # of a mean, as a share of its distance from the origin of the sums
LAST_BITS = 2 * np.finfo(np.float64).eps


def equalize_twins(prototypes: NDArray[np.float64], origin: NDArray[np.float64]) -> NDArray[np.float64]:
    """Make each set of twins exactly equal, so that their tie goes to the lowest index."""
    offsets = prototypes - origin
    spreads = np.median(np.abs(offsets[:: len(offsets) // 64 + 1]), axis=0)
    slant = np.sqrt(np.arange(2, len(origin) + 2)) / np.where(spreads > 0, spreads, 1)
    order = np.argsort(offsets @ slant)  # along any direction, twins lie side by side
    ranked = prototypes[order]
    tolerance = SUM_ROUNDING * (np.abs(offsets[order[1:]]) + spreads) + LAST_BITS * np.abs(ranked[1:])
    is_first = np.append(True, (np.abs(np.diff(ranked, axis=0)) > tolerance).any(axis=1))
    ranked[order] = prototypes[np.minimum.reduceat(order, np.flatnonzero(is_first))[np.cumsum(is_first) - 1]]
    return ranked
