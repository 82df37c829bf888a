"""How strongly a unit follows the winner: functions of an array of lattice distances and a width, sigma."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_choice
from kohonet.errors import ParameterError

Neighborhood = Callable[[NDArray[np.float64], float], NDArray[np.float64]]

RADIUS_SLACK = 1e-9  # keeps a unit at exactly the radius inside, however its distance was rounded
NEGLIGIBLE = 1e-75  # smaller weights count as 0, since their products would be slow denormal numbers


def gaussian(distance: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """exp(-d^2 / (2 sigma^2))."""
    return np.exp(-0.5 * (distance / sigma) ** 2)


def bubble(distance: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """1 up to and including the radius sigma, 0 beyond."""
    return (distance <= sigma + RADIUS_SLACK).astype(np.float64)


def cut_gaussian(distance: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """The Gaussian up to the radius sigma, 0 beyond."""
    return gaussian(distance, sigma) * bubble(distance, sigma)


def epanechnikov(distance: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """1 - (d / sigma)^2, down to 0."""
    return np.maximum(1 - (distance / sigma) ** 2, 0)


def triangle(distance: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """1 - d / sigma, down to 0."""
    return np.maximum(1 - distance / sigma, 0)


def mexican_hat(distance: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """(1 - (d / sigma)^2) times the Gaussian. It repels beyond sigma, so it suits online training only."""
    return (1 - (distance / sigma) ** 2) * gaussian(distance, sigma)


NEIGHBORHOODS: dict[str, Neighborhood] = {
    function.__name__: function for function in (gaussian, bubble, cut_gaussian, epanechnikov, triangle, mexican_hat)
}


def resolve_neighborhood(neighborhood: str | Neighborhood) -> Neighborhood:
    if callable(neighborhood):
        return neighborhood
    return NEIGHBORHOODS[check_choice("neighborhood", neighborhood, NEIGHBORHOODS)]


def neighborhood_weights(function: Neighborhood, distance: NDArray[np.float64], sigma: float) -> NDArray[np.float64]:
    """A neighbourhood's checked values. With sigma 0, only the winner has any weight."""
    if sigma == 0:
        return (distance == 0).astype(np.float64)
    weights = np.asarray(function(distance, sigma), dtype=np.float64)
    if weights.shape != distance.shape or not np.isfinite(weights).all():
        raise ParameterError("neighborhood(distance, sigma) must return one finite weight for each distance.")
    return np.where(np.abs(weights) < NEGLIGIBLE, 0, weights)
