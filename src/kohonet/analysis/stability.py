"""Whether clusters come back when the map is trained and clustered anew on other samples of the rows."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.analysis.clusters import MapClusters
from kohonet.analysis.grouping import affordable_rows, even_rows, renumbered
from kohonet.training.rows import Rows
from kohonet.training.search import winners

N_REFITS = 3
KEPT = 0.8
MAX_ROWS = 5_000
MAX_CELLS = 1_000_000
MIN_ROWS = 10


class Stability(NamedTuple):
    """Mean agreement with the refits: the adjusted Rand index, and each cluster's Jaccard index with its best match.

    Either is None where there are too few rows to tell.
    """

    overall: float | None
    clusters: tuple[float | None, ...]


def measure_stability(
    X: Any,
    clusters: NDArray[np.integer],
    train: Callable[[NDArray, int], NDArray[np.float64]],
    *,
    metric: str = "euclidean",
    seed: int = 0,
) -> Stability:
    """Compare each row's cluster with those of maps trained on samples. `train(rows, seed)` gives prototypes."""
    rows, n_clusters = Rows.of(X), int(clusters.max()) + 1
    chosen = even_rows(clusters, affordable_rows(rows.shape[1], MAX_ROWS, MAX_CELLS))
    if len(chosen) < np.count_nonzero(clusters >= 0):  # a sample cannot speak for clusters that it barely meets
        chosen = chosen[np.bincount(clusters[chosen])[clusters[chosen]] >= MIN_ROWS]
    present = np.unique(clusters[chosen])
    if len(chosen) < MIN_ROWS or len(present) < 2:
        return Stability(None, (None,) * n_clusters)

    sample, labels, generator = rows.take(chosen), renumbered(clusters[chosen]), np.random.default_rng(seed)
    overlaps = []
    for _ in range(N_REFITS):
        kept = sample[generator.permutation(len(sample))[: round(KEPT * len(sample))]]
        kept[:, np.isnan(kept).all(axis=0)] = 0
        prototypes = train(kept, int(generator.integers(2**31)))
        refit = MapClusters(kept, prototypes, metric=metric)
        again = refit.partition(min(len(present), refit.max_clusters))[winners(sample, prototypes, metric=metric)]
        overlaps.append(
            np.bincount(labels * len(present) + again, minlength=len(present) ** 2).reshape(len(present), -1)
        )
    each = dict(zip(present.tolist(), np.mean([_jaccard(table) for table in overlaps], axis=0).tolist(), strict=True))
    return Stability(
        float(np.mean([_adjusted_rand(table) for table in overlaps])), tuple(map(each.get, range(n_clusters)))
    )


def _jaccard(overlaps: NDArray[np.intp]) -> NDArray[np.float64]:
    return (overlaps / (overlaps.sum(axis=0) + overlaps.sum(axis=1)[:, None] - overlaps)).max(axis=1)


def _adjusted_rand(overlaps: NDArray[np.intp]) -> float:
    """From the table of overlaps. Importing sklearn.metrics for this would slow every start of the command."""
    both, first, second, everything = (
        float(np.sum(counts * (counts - 1)))
        for counts in (overlaps, overlaps.sum(axis=0), overlaps.sum(axis=1), overlaps.sum())
    )
    chance = first * second / everything
    return (both - chance) / ((first + second) / 2 - chance) if first + second > 2 * chance else 1.0
