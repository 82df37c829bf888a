"""Gaussian radial units: their outputs, the choice of their widths, and their refinement by gradient descent."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from kohonet.training.blocks import share_blocks
from kohonet.training.codebook import typical_point
from kohonet.training.ridge import Moments, Validation, validate
from kohonet.training.rows import Rows
from kohonet.training.scaling import is_clear_gain
from kohonet.training.search import nearest

Array = NDArray[np.float64]

WIDTHS = 2.0 ** np.arange(-1, 6)  # times the usual distance between neighbouring centres
FIRST_WIDTH = 2  # its place in WIDTHS
NUMBERS_PER_BLOCK = 1 << 19
GRAM_BYTES = 1 << 28  # for all the threads' moments together
FARTHEST = 1e100  # in widths: a row can be no farther, so that its square is finite
LEAST_EXPONENT = -150.0  # products of smaller outputs would be denormal, and so slow
HELD_OUT_EVERY = 5
MOST_STRETCH = 3.0  # the natural logarithm of the factor by which refinement may change a width


@dataclass(frozen=True)
class RadialUnits:
    """phi_j(x) = exp(-|(x - centres[j]) * factors|^2 / (2 widths[j]^2))."""

    centres: Array
    widths: Array
    factors: Array

    def __call__(self, block: NDArray) -> Array:
        """Each unit's output for each row."""
        exponents = self.exponents(block)
        return np.exp(exponents, out=exponents)

    def exponents(self, block: NDArray) -> Array:
        points = self.local(block)
        extended = np.column_stack([points, np.einsum("ij,ij->i", points, points), np.ones(len(points))])
        exponents = extended @ self._quadratic
        return np.clip(exponents, LEAST_EXPONENT, 0, out=exponents)

    def local(self, block: NDArray) -> Array:
        """Rows around the middle of the centres and in units of the first width, where products lose no digits."""
        with np.errstate(over="ignore"):
            return np.clip((block - self._origin) * (self.factors / self.widths[0]), -FARTHEST, FARTHEST)

    @property
    def block_size(self) -> int:
        """How many rows to take at once."""
        return max(NUMBERS_PER_BLOCK // max(self.centres.shape), len(self.centres))

    @cached_property
    def _origin(self) -> Array:
        return typical_point(self.centres)

    @cached_property
    def _quadratic(self) -> Array:
        """The exponents as linear functions of (x, |x|^2, 1)."""
        centres = self.local(self.centres)
        terms = [centres.T, np.full(len(centres), -0.5), -0.5 * np.einsum("ij,ij->i", centres, centres)]
        return np.vstack(terms) * (self.widths[0] / self.widths) ** 2


def answer(units: RadialUnits, rows: Rows, weights: Array, n_jobs: int | None) -> Array:
    """`units(rows) @ weights`, a block at a time."""
    answers = np.empty((len(rows), weights.shape[1]))

    def fill(blocks: list[slice]) -> None:
        for here in blocks:
            answers[here] = units(rows.block(here.start, here.stop)) @ weights

    share_blocks(fill, len(rows), units.block_size, n_jobs)
    return answers


def gather_moments(units: RadialUnits, rows: Rows, targets: Callable[[slice], Array], n_jobs: int | None) -> Moments:
    """What the output layer needs to know of all the rows."""

    def add_up(blocks: list[slice]) -> Moments:
        return reduce(add, (Moments.of(units(rows.block(here.start, here.stop)), targets(here)) for here in blocks))

    most_parts = GRAM_BYTES // (8 * len(units.centres) ** 2)
    return reduce(add, share_blocks(add_up, len(rows), units.block_size, n_jobs, most_parts))


def choose_widths(
    centres: Array, factors: Array, sample: Array, targets: Array, ridge: float | None
) -> tuple[RadialUnits, Validation]:
    """Double or halve a shared width for as long as the leave-one-out error falls."""
    spacing = _spacing((centres - centres[0]) * factors, (sample - centres[0]) * factors)

    def attempt(place: int) -> tuple[RadialUnits, Validation]:
        units = RadialUnits(centres, np.full(len(centres), spacing * WIDTHS[place]), factors)
        return units, validate(units(sample), targets, ridge)

    start = best = attempt(FIRST_WIDTH)
    for places in (range(FIRST_WIDTH + 1, len(WIDTHS)), range(FIRST_WIDTH - 1, -1, -1)):
        for place in places:
            trial = attempt(place)
            if trial[1].error >= best[1].error * (1 - 1e-3):
                break
            best = trial
        if best is not start:
            break
    return best


class Slope(NamedTuple):
    cost: float
    by_centres: Array  # in steps of each unit's width
    by_widths: Array  # by their logarithms
    layer: tuple[Array, Array]  # the output layer's weights and intercepts


def cost_and_gradients(units: RadialUnits, rows: Array, targets: Array, ridge: float) -> Slope:
    """Half of the summed squared error and the penalty, under the best output layer for these units.

    The output layer is at a minimum, so its own change adds nothing to the gradients.
    """
    exponents = units.exponents(rows)
    outputs = np.exp(exponents)
    weights, intercepts = Moments.of(outputs, targets).solve(ridge)
    errors = outputs @ weights + intercepts - targets
    blame = (errors @ weights.T) * outputs
    pulls = blame.T @ units.local(rows) - blame.sum(axis=0)[:, None] * units.local(units.centres)
    cost = float(np.vdot(errors, errors) + ridge * np.vdot(weights, weights)) / 2
    by_centres = pulls * (units.widths[0] / units.widths)[:, None]
    return Slope(cost, by_centres, -2 * np.einsum("ij,ij->j", blame, exponents), (weights, intercepts))


def refine(start: RadialUnits, sample: Array, targets: Array, ridge: float, max_iter: int) -> RadialUnits:
    """Move centres and widths by L-BFGS, and return them as they were when some held-out rows were fitted best.

    The best of many iterations often beats the start by chance, so it has to do so clearly.
    """
    held_out = np.arange(len(sample)) % HELD_OUT_EVERY == HELD_OUT_EVERY - 1
    if not held_out.any():
        return start
    rows, wanted, n_units = sample[~held_out], targets[~held_out], len(start.centres)
    strides = np.divide(start.widths[:, None], start.factors, out=np.zeros_like(start.centres), where=start.factors > 0)

    def held_out_errors(units: RadialUnits, weights: Array, intercepts: Array) -> Array:
        return np.square(units(sample[held_out]) @ weights + intercepts - targets[held_out]).sum(axis=1)

    first = cost_and_gradients(start, rows, wanted, ridge)
    first_cost, first_errors = first.cost or 1.0, held_out_errors(start, *first.layer)
    best, least_errors = start, first_errors

    def objective(flat: Array) -> tuple[float, Array]:
        nonlocal best, least_errors
        stretches, moves = np.exp(flat[:n_units]), flat[n_units:].reshape(strides.shape)
        units = replace(start, centres=start.centres + strides * moves, widths=start.widths * stretches)
        cost, by_centres, by_widths, layer = cost_and_gradients(units, rows, wanted, ridge)
        if (errors := held_out_errors(units, *layer)).sum() < least_errors.sum():
            best, least_errors = units, errors
        return cost / first_cost, np.append(by_widths, by_centres / stretches[:, None]) / first_cost

    bounds = [(-MOST_STRETCH, MOST_STRETCH)] * n_units + [(None, None)] * strides.size
    options = {"maxiter": max_iter}
    minimize(objective, np.zeros(len(bounds)), method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    return best if is_clear_gain(np.sqrt(first_errors) - np.sqrt(least_errors)) else start


def _spacing(centres: Array, points: Array) -> float:
    """The median distance from a centre to the next or, if they all coincide, the rows' mean distance from them."""
    distinct = np.unique(centres, axis=0)
    if len(distinct) > 1:
        return float(np.median(nearest(distinct, distinct, 2, n_jobs=1).distances[:, 1]))
    return float(nearest(points, distinct, n_jobs=1).distances.mean()) or 1.0
