"""A linear output layer by ridge regression. It needs only sums over the rows, so memory does not grow with them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

RIDGES = 10.0 ** np.arange(1, -13.1, -0.5)  # times the largest eigenvalue, from the safest down
ROUNDING = 1e-15  # times the largest eigenvalue: smaller ones are noise
MOST_BLENDS = 8  # of the outputs, on which the ridges are compared


@dataclass(frozen=True)
class Moments:
    """The count, the means and the centred products of some rows' features and targets. They add up."""

    count: int
    feature_mean: Array
    target_mean: Array
    gram: Array
    cross: Array

    @classmethod
    def of(cls, features: Array, targets: Array) -> Moments:
        feature_mean, target_mean = features.mean(axis=0), targets.mean(axis=0)
        centred = features - feature_mean
        return cls(len(features), feature_mean, target_mean, centred.T @ centred, centred.T @ (targets - target_mean))

    def __add__(self, other: Moments) -> Moments:
        share = other.count / (self.count + other.count)
        feature_step, target_step = other.feature_mean - self.feature_mean, other.target_mean - self.target_mean
        return Moments(
            self.count + other.count,
            self.feature_mean + share * feature_step,
            self.target_mean + share * target_step,
            self.gram + other.gram + np.outer(self.count * share * feature_step, feature_step),
            self.cross + other.cross + np.outer(self.count * share * feature_step, target_step),
        )

    def spectrum(self) -> tuple[Array, Array]:
        """The Gram matrix's eigenvalues and eigenvectors, without those that are lost in rounding."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = values > ROUNDING * max(values[-1], ROUNDING * self.count)
        return values[kept], vectors[:, kept]

    def solve(self, ridge: float) -> tuple[Array, Array]:
        """The weights v and intercepts that minimise the summed squared error plus `ridge` times |v|^2."""
        values, vectors = self.spectrum()
        weights = vectors @ (vectors.T @ self.cross / (values + ridge)[:, None])
        return weights, self.target_mean - self.feature_mean @ weights


class Validation(NamedTuple):
    error: float  # the mean square of the residuals
    ridge: float
    residuals: Array  # of each row's targets, under the layer that is fitted to all the other rows


def validate(features: Array, targets: Array, ridge: float | None = None) -> Validation:
    """The exact leave-one-out result of a ridge or, for None, of the best one."""
    moments = Moments.of(features, targets)
    values, vectors = moments.spectrum()
    ridges = RIDGES * values.max(initial=ROUNDING) if ridge is None else np.array([ridge])
    scores, offsets = (features - moments.feature_mean) @ vectors, targets - moments.target_mean
    shrinkages = 1 / (values + ridges[:, None])
    slacks = np.maximum(1 - 1 / len(features) - shrinkages @ np.square(scores).T, 1e-9)
    loadings = vectors.T @ moments.cross

    # One product tries every ridge. With many outputs, a few random blends of them rank the ridges as all would.
    n_outputs = targets.shape[1]
    blends = np.random.default_rng(0).normal(size=(MOST_BLENDS, n_outputs))
    blends = blends if n_outputs > MOST_BLENDS else np.eye(n_outputs)
    layers = shrinkages[:, None] * (blends @ loadings.T)
    fitted = np.tensordot(layers, scores, axes=(2, 1))  # (ridges, blends, rows)
    best = np.square((blends @ offsets.T - fitted) / slacks[:, None]).sum(axis=(1, 2)).argmin()

    residuals = (offsets - scores @ (shrinkages[best, :, None] * loadings)) / slacks[best, :, None]
    return Validation(float(np.square(residuals).mean()), float(ridges[best]), residuals)
