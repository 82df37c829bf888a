"""The batch loop: sum the rows by winner, smooth the sums over the lattice, divide. With sigma 0 it is k-means."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_number, is_auto
from kohonet.errors import DataError
from kohonet.lattice import Lattice
from kohonet.neighborhoods import NEIGHBORHOODS, Neighborhood, gaussian
from kohonet.schedules import evaluate_schedule, is_pair, resolve_schedule
from kohonet.training.bookmark import Bookmark
from kohonet.training.devices import CPU
from kohonet.training.sampling import Sampler
from kohonet.training.smoothing import smooth
from kohonet.training.sources import Source
from kohonet.training.threads import run_parts
from kohonet.training.totals import Totals
from kohonet.training.twins import equalize_twins

SLAB_VALUES = 1 << 17


class Epoch(NamedTuple):
    prototypes: NDArray[np.float64]  # after the epoch
    error: float  # the mean distance from its rows to their winners, before the prototypes moved


def train_batch(
    source: Source,
    prototypes: NDArray[np.float64],
    sigmas: NDArray[np.float64],
    lattice: Lattice,
    *,
    neighborhood: Neighborhood = gaussian,
    metric: str = "euclidean",
    subsample: bool = True,
    seed: int = 0,
    restart: Callable[[], NDArray[np.float64]] | None = None,
    bookmark: Bookmark | None = None,
) -> Iterator[Epoch]:
    """Run one epoch for each sigma, and yield the result of each. Hold `threads.serial_blas` around the loop.

    If one unit wins every row, smoothing would pull all units to one point for good. The epoch then begins again
    from the prototypes that `restart` gives. With a `bookmark`, the loop goes on from there.
    """
    bookmark = bookmark or Bookmark()
    prototypes, done = bookmark.resume(prototypes), len(bookmark.errors)
    sampler = Sampler(source, lattice, _widths(sigmas, neighborhood), seed, bookmark.notes) if subsample else None
    if done < len(sigmas) and (searched := bookmark.notes.get("searched")) is not None:
        source.totals(searched, metric)  # restores its hints, so that the next sums round as they would have
    for epoch, sigma in enumerate(sigmas[done:], done):
        rows = sampler.rows_for(epoch, prototypes, metric) if sampler else source
        units = sampler.units_for(epoch) if sampler else None
        totals = rows.totals(prototypes if units is None else prototypes[units], metric)
        if restart and sigma > 0 and np.count_nonzero(totals.hits) == 1 < len(prototypes):
            prototypes, units = restart(), None
            totals = rows.totals(prototypes, metric)
        if rows is source:
            refuse_empty_columns(totals)
        prototypes = batch_step(totals, prototypes, lattice, neighborhood, sigma, source.device, units, source.n_jobs)
        bookmark.notes["searched"] = source.hints and source.hints.prototypes
        error = totals.mean_distance
        del totals, rows  # on a large map, the next epoch needs their memory
        yield Epoch(prototypes, error)


def batch_step(
    totals: Totals,
    prototypes: NDArray[np.float64],
    lattice: Lattice,
    neighborhood: Neighborhood,
    sigma: float,
    device: str = CPU,
    units: NDArray[np.intp] | None = None,
    n_jobs: int | None = None,
) -> NDArray[np.float64]:
    """Each prototype's neighbourhood-weighted mean. A value that no row reaches stays as it was.

    If only some `units` competed for the rows, the totals are theirs alone.
    """
    spread, all_counts = smooth if device == CPU else _smoother(device), totals.counts
    means = np.empty_like(prototypes)

    def update(columns: slice) -> None:
        sums, counts = totals.sums[:, columns], all_counts if totals.gaps is None else all_counts[:, columns]
        if sigma > 0:
            both = np.concatenate([sums, counts], axis=1)
            if units is not None:
                both, theirs = np.zeros((len(prototypes), both.shape[1])), both
                both[units] = theirs
            both = spread(both, lattice, neighborhood, sigma)
            sums, counts = both[:, : sums.shape[1]], both[:, sums.shape[1] :]
        unreached = counts <= 0
        np.add(sums / (counts + unreached), totals.origin[columns], out=means[:, columns])
        if unreached.any():
            np.copyto(means[:, columns], prototypes[:, columns], where=unreached)

    # A few columns at a time stay in cache, and need little memory.
    n_columns = prototypes.shape[1]
    width = max(SLAB_VALUES // len(prototypes), 3) if device == CPU else n_columns
    run_parts(update, [slice(start, start + width) for start in range(0, n_columns, width)], n_jobs)
    return means if neighborhood is gaussian or sigma == 0 else equalize_twins(means, totals.origin)


def auto_epochs(lattice: Lattice) -> int:
    """A larger map has further to narrow its neighbourhood."""
    return min(max(round(2.7 * math.log2(max(lattice.shape))) - 1, 10), 14)


def batch_sigmas(sigma: Any, epochs: int, lattice: Lattice, neighborhood: Neighborhood) -> NDArray[np.float64]:
    """The width in each epoch. A pair falls geometrically, and the last epoch has its end; either may be "auto"."""
    if not (is_auto(sigma) or is_pair(sigma)):
        return evaluate_schedule("sigma", resolve_schedule("sigma", sigma, epochs), np.arange(epochs), epochs)
    start, end = sigma if is_pair(sigma) else (sigma, sigma)
    widest, narrowest = _auto_sigmas(max(lattice.shape), neighborhood)
    end = narrowest if is_auto(end) else check_number("The end of sigma", end)
    start = max(widest, end) if is_auto(start) else check_number("The start of sigma", start)
    left = np.arange(epochs - 1, -1, -1) / max(epochs - 1, 1)  # the share of the way that is still to go
    return start**left * end ** (1 - left) if start > 0 and end > 0 else start * left + end * (1 - left)


def _auto_sigmas(side: int, neighborhood: Neighborhood) -> tuple[float, float]:
    if _is_radius(neighborhood):
        return (side / 2, 1.25) if side > 2 else (0.5, 0.5)  # on a side of 2, a radius of 1 reaches every unit
    # A larger map folds more easily, so it ends a little wider: 0.64 for a side of 10, and 0.83 for 100.
    return side / 4, 0.5 * side**0.11


def _is_radius(neighborhood: Neighborhood) -> bool:
    return neighborhood is not gaussian and neighborhood in NEIGHBORHOODS.values()


def _widths(sigmas: NDArray[np.float64], neighborhood: Neighborhood) -> NDArray[np.float64]:
    """The sigmas of Gaussians that smooth no more than the neighbourhood does. A user's own may not smooth at all."""
    return sigmas * (1 if neighborhood is gaussian else 0.4 if _is_radius(neighborhood) else 0)


def _smoother(device: str) -> Callable[..., NDArray[np.float64]]:
    from kohonet.training.tensor_source import smooth_on

    return partial(smooth_on, device)


def refuse_empty_columns(totals: Totals) -> None:
    if not totals.hits.any():
        raise DataError("Every value is missing, or has no weight, so there is nothing to learn from.")
    for column in np.flatnonzero(~totals.counts.any(axis=0))[:1]:
        raise DataError(f"Column {column} (counting from 0) has no values at all. Drop it before training.")
