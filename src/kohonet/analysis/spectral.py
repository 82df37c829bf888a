"""Cutting a graph where its links are weak, and measuring how weak that is."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh, qr, svd

from kohonet.analysis.grouping import Labels, links_between, refined


class Spectrum:
    """The slowest modes of a random walk on a graph, from which it can be cut into any small number of parts.

    Parameters
    ----------
    links : ndarray of shape (n_nodes, n_nodes)
    sizes : ndarray of shape (n_nodes,)
        The nodes' weights.
    n_modes : int
    """

    def __init__(self, links: NDArray[np.float64], sizes: NDArray[np.float64], n_modes: int) -> None:
        self.links, self.sizes = links, sizes
        self.rates, self.modes = _slowest_modes(links, n_modes)
        self.jumps = np.concatenate([[1], (self.rates[1:] + 1e-4) / (self.rates[:-1] + 1e-4), [1]])
        self._thicknesses: dict[bytes, float] = {}

    def cut(self, n_parts: int) -> Labels | None:
        """The nodes in exactly so many parts, or None if the modes do not tell that many apart."""
        modes = self.modes[:, :n_parts]
        pivots = qr(modes.T, pivoting=True, mode="r", check_finite=False)[1][:n_parts]
        left, _, right = svd(modes[pivots].T, check_finite=False)
        labels = np.abs(modes @ left @ right).argmax(axis=1)
        if not np.bincount(labels, minlength=n_parts).all():
            return None
        directions = modes / np.maximum(np.linalg.norm(modes, axis=1, keepdims=True), 1e-300)
        return refined(directions, self.sizes, labels)

    def borders(self, labels: Labels) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The links between each two parts, and each part's thickness: the links that a cut through it would sever."""
        borders = links_between(self.links, labels)
        np.fill_diagonal(borders, 0)
        return borders, np.array([self._thickness(labels == part) for part in range(len(borders))])

    def _thickness(self, members: NDArray[np.bool_]) -> float:
        """The links that must be cut to halve a part along its slowest mode."""
        key = members.tobytes()
        if key not in self._thicknesses:
            self._thicknesses[key] = max(_halving_cost(self.links[np.ix_(members, members)]), 1e-300)
        return self._thicknesses[key]


def _halving_cost(links: NDArray[np.float64]) -> float:
    if len(links) == 1:
        return links.item() / 4
    degrees = links.sum(axis=1)
    order = np.argsort(_slowest_modes(links, 2)[1][:, 1] / np.sqrt(degrees), kind="stable")
    half = np.abs(degrees[order].cumsum()[:-1] - degrees.sum() / 2).argmin() + 1
    return links[np.ix_(order[:half], order[half:])].sum()


def _slowest_modes(links: NDArray[np.float64], n_modes: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The lowest eigenvalues of the normalised Laplacian, and their eigenvectors."""
    scales = links.sum(axis=1) ** -0.5
    laplacian = np.eye(len(links)) - links * scales * scales[:, None]
    return eigh(laplacian, subset_by_index=(0, min(n_modes, len(links)) - 1), check_finite=False)
