"""Batch vector quantization: a k-means++ start, then the batch loop on ever more of the rows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kohonet.lattice import Lattice
from kohonet.training.batch import Epoch, train_batch
from kohonet.training.bookmark import Bookmark
from kohonet.training.initialization import Survey
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_rows
from kohonet.training.search import nearest
from kohonet.training.sources import Source

POOL_ROWS, POOL_NUMBERS = 20_000, 1 << 20  # the rows that a start is chosen from, unless the units need more
PICKS_PER_ROUND, TRIALS_PER_PICK, FEWEST_TRIALS = 64, 6, 128
ROWS_PER_UNIT = (32, 256)  # in the samples that come before all the rows
FEWEST_ROWS = 4000
MAX_AUTO_EPOCHS = 300  # on each sample, and on all the rows


def pool_size(n_units: int, n_features: int) -> int:
    return max(8 * n_units, min(POOL_ROWS, POOL_NUMBERS // n_features))


def kmeans_plus_plus(survey: Survey, n_units: int) -> NDArray[np.float64]:
    """Greedy k-means++: draw trial rows by squared distance to the units so far, and keep the one that helps most.

    Distances are brought up to date once a round, by the winner search. Within a round, the trials stand for all rows.
    """
    rng = np.random.default_rng([survey.seed, 6])
    pool, weights = Rows(survey.rows), survey.weights / survey.weights.max()
    gaps = np.full(len(pool), np.inf)
    chosen = _draw(weights, 1, rng).tolist()
    newest = chosen
    while len(chosen) < n_units:
        gaps = np.minimum(gaps, nearest(pool, survey.rows[newest], n_jobs=survey.source.n_jobs).distances[:, 0])
        if not gaps.any():  # fewer distinct rows than units
            break
        n_picks = min(len(chosen), PICKS_PER_ROUND, n_units - len(chosen))
        trials = _draw(weights * (gaps / gaps.max()) ** 2, max(n_picks * TRIALS_PER_PICK, FEWEST_TRIALS), rng)
        newest = trials[_most_helpful(survey.rows[trials], gaps[trials], n_picks)].tolist()
        chosen = chosen + newest
    return survey.rows[np.resize(chosen, n_units)]


def train_kmeans(
    source: Source,
    prototypes: NDArray[np.float64],
    epochs: int | None,
    metric: str,
    subsample: bool,
    seed: int,
    bookmark: Bookmark,
) -> Iterator[Epoch]:
    """Lloyd's iteration, for so many epochs or, with None, until an epoch's gain is not worth its cost."""
    n_units, n_features = prototypes.shape
    tolerance = np.clip(1e-12 * len(source) * n_units * (n_features + 4), 1e-6, 3e-3)
    sizes = [max(rows * n_units, FEWEST_ROWS) for rows in ROWS_PER_UNIT if subsample]
    stages = [*sorted({size for size in sizes if 2 * size < len(source)}), None]
    rng, lattice = np.random.default_rng([seed, 7]), Lattice((n_units,))
    prototypes, done = bookmark.resume(prototypes), bookmark.notes.setdefault("epochs", [0] * len(stages))
    for stage, size in enumerate(stages):
        drawn = draw_rows(source, size, rng) if size else None
        if stage < bookmark.notes.get("stage", 0):
            continue
        rows = source.subset(*drawn) if drawn else source
        limit = MAX_AUTO_EPOCHS if epochs is None else epochs // 3 if size else epochs - sum(done[:stage])
        sigmas, place = np.zeros(limit - done[stage]), Bookmark(notes=bookmark.notes.setdefault(f"stage {stage}", {}))
        for epoch in train_batch(rows, prototypes, sigmas, lattice, metric=metric, subsample=False, bookmark=place):
            settled = bool(_gain(prototypes, epoch, metric) < tolerance and (size or epochs is None))
            prototypes, done[stage], bookmark.notes["stage"] = epoch.prototypes, done[stage] + 1, stage + settled
            yield epoch
            if settled:
                break


def _gain(before: NDArray[np.float64], epoch: Epoch, metric: str) -> float:
    """About what share of the distortion an epoch removed: the mean squared move, over the squared error."""
    error = np.sqrt(2 * epoch.error) if metric == "cosine" else epoch.error
    if error == 0:
        return 0.0
    moves = (epoch.prototypes - before) / error
    return float(np.vdot(moves, moves)) / len(moves)


def _draw(chances: NDArray[np.float64], size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    cumulative = np.cumsum(chances)
    return np.searchsorted(cumulative, rng.random(size) * cumulative[-1], side="right")


def _most_helpful(trials: NDArray[np.float64], gaps: NDArray[np.float64], n_picks: int) -> list[int]:
    """From each of `n_picks` groups of trials, the one that most lowers the squared distances of all the trials."""
    centred = trials - trials[0]
    scale = max(np.abs(centred).max(), gaps.max())
    centred /= scale
    products = centred @ centred.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    # As trials are drawn by squared distance, each counts for the share of its own that is left.
    shares = np.maximum(squares, 0) / np.maximum((gaps / scale) ** 2, 1e-280)
    left, picks = np.ones(len(trials)), []
    size = len(trials) // n_picks
    for first in range(0, size * n_picks, size):
        outcomes = np.minimum(shares[first : first + size], left)
        best = int(outcomes.sum(axis=1).argmin())
        if left[first + best] > 0.01:  # or else it all but repeats an earlier pick
            left = outcomes[best]
            picks.append(first + best)
    return picks
