"""Batch vector quantization: a k-means++ start, then the batch loop on ever more of the rows."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kohonet.lattice import Lattice
from kohonet.neighborhoods import gaussian
from kohonet.training.batch import Epoch, batch_step, refuse_empty_columns
from kohonet.training.bookmark import Bookmark
from kohonet.training.initialization import Survey
from kohonet.training.rows import Rows
from kohonet.training.sampling import draw_rows
from kohonet.training.search import nearest
from kohonet.training.sources import Source
from kohonet.training.totals import Totals

POOL_ROWS, POOL_NUMBERS = 20_000, 1 << 20  # the rows that a start is chosen from, unless the units need more
PICKS_PER_ROUND = (16, 64)  # the range of the limit, which grows with the codebook
TRIALS_PER_PICK, TRIALS_PER_ROUND = 24, (128, 384)
ROWS_PER_UNIT = (32, 128, 512)  # in the samples that come before all the rows
FEWEST_ROWS = 4000
MOMENTUM = 0.6  # on a sample, the share of the last move that is made again before the next epoch
TIGHTEST_TOLERANCE, LOOSEST_TOLERANCE = 1e-6, 1.5e-3  # the share of the distortion that an epoch must remove
LARGE_WORK = 1e9  # multiply-adds in an epoch from which the loosest holds
MAX_AUTO_EPOCHS = 300  # on each sample, and on all the rows


def pool_size(n_units: int, n_features: int) -> int:
    return max(8 * n_units, min(POOL_ROWS, POOL_NUMBERS // n_features))


def kmeans_plus_plus(survey: Survey, n_units: int) -> NDArray[np.float64]:
    """Greedy k-means++: draw trial rows by squared distance to the units so far, and keep the one that helps most.

    Within a round the trials stand for all rows. The pool's own distances are brought up to date only now and then.
    """
    rng, n_jobs = np.random.default_rng([survey.seed, 6]), survey.source.n_jobs
    pool, weights = Rows(survey.rows), survey.weights / survey.weights.max()
    gaps = np.full(len(pool), np.inf)
    chosen = _draw(np.cumsum(weights), 1, rng).tolist()
    newest, n_known = chosen.copy(), 0
    most_picks = np.clip(n_units // 32, *PICKS_PER_ROUND)
    while len(chosen) < n_units:
        unknown = survey.rows[chosen[n_known:]]
        if not newest or len(unknown) > n_known / 6:
            gaps = np.minimum(gaps, nearest(pool, unknown, n_jobs=n_jobs).distances[:, 0])
            if not gaps.any():  # fewer distinct rows than units
                break
            chances, n_known = np.cumsum(weights * (gaps / gaps.max()) ** 2), len(chosen)
        # The last picks are made few at a time, since they have to find the small groups.
        n_picks = min(len(chosen), most_picks, math.ceil((n_units - len(chosen)) / 2))
        numbers = _draw(chances, np.clip(n_picks * TRIALS_PER_PICK, *TRIALS_PER_ROUND), rng)
        trials, left = survey.rows[numbers], np.ones(len(numbers))
        if n_known < len(chosen):
            left = np.minimum(nearest(trials, unknown, n_jobs=1).distances[:, 0] / gaps[numbers], 1) ** 2
        newest = numbers[_most_helpful(trials, gaps[numbers], left, n_picks)].tolist()
        chosen += newest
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
    work = len(source) * n_units * (n_features + 4)
    tolerance = max(LOOSEST_TOLERANCE * min(work / LARGE_WORK, 1) ** 2, TIGHTEST_TOLERANCE)
    sizes = [max(rows * n_units, FEWEST_ROWS) for rows in ROWS_PER_UNIT if subsample]
    stages = [*sorted({size for size in sizes if 2 * size < len(source)}), None]
    rng, lattice, notes = np.random.default_rng([seed, 7]), Lattice((n_units,)), bookmark.notes
    prototypes, done = bookmark.resume(prototypes), notes.setdefault("epochs", [0] * len(stages))
    for stage, size in enumerate(stages):
        drawn = draw_rows(source, size, rng) if size else None
        if stage < notes.get("stage", 0):
            continue
        rows = source.subset(*drawn) if drawn else source
        limit = MAX_AUTO_EPOCHS if epochs is None else epochs // 4 if size else epochs - sum(done[:stage])
        if 0 < done[stage] < limit:
            rows.totals(notes["searched"], metric)  # restores its hints, so that the next sums round as they would have
        for epoch in range(done[stage], limit):
            ahead = prototypes + MOMENTUM * notes["move"] if size and epoch > 1 else prototypes
            totals = rows.totals(ahead, metric)
            if rows is source:
                refuse_empty_columns(totals)
            means = np.where(totals.hits[:, None] > 0, batch_step(totals, ahead, lattice, gaussian, 0), prototypes)
            # Epochs on a sample are cheap. The first on all rows mends the sample's noise, a gain that will not recur.
            worth = tolerance / 4 if size else 3 * tolerance if stage and not epoch else tolerance
            settled = bool(_gain(totals, means - ahead, metric) < worth and (size or epochs is None))
            notes.update(stage=stage + settled, searched=ahead, move=means - prototypes if size else None)
            prototypes, done[stage] = means, epoch + 1
            yield Epoch(prototypes, totals.mean_distance)
            if settled:
                break


def _gain(totals: Totals, moves: NDArray[np.float64], metric: str) -> float:
    """About what share of the distortion an epoch removed: the winners' mean squared move, over the squared error."""
    error = math.sqrt(2 * totals.mean_distance) if metric == "cosine" else totals.mean_distance
    if error == 0:
        return 0.0
    moves = moves / error
    return float(np.average(np.einsum("ij,ij->i", moves, moves), weights=totals.hits))


def _draw(cumulative_chances: NDArray[np.float64], size: int, rng: np.random.Generator) -> NDArray[np.intp]:
    return np.searchsorted(cumulative_chances, rng.random(size) * cumulative_chances[-1], side="right")


def _most_helpful(trials: NDArray, gaps: NDArray, left: NDArray, n_picks: int) -> list[int]:
    """From each of `n_picks` groups of trials, the one that most lowers the squared distances of all the trials.

    Trials are drawn by their squared `gaps`, so each counts for the share of its own that is `left`.
    """
    centred = trials - trials[0]
    scale = max(np.abs(centred).max(), gaps.max())
    centred /= scale
    products = centred @ centred.T
    squares = products.diagonal()[:, None] + products.diagonal() - 2 * products
    shares = np.maximum(squares, 0) / np.maximum((gaps / scale) ** 2, 1e-280)
    picks, size = [], len(trials) // n_picks
    for first in range(0, size * n_picks, size):
        outcomes = np.minimum(shares[first : first + size], left)
        best = int(outcomes.sum(axis=1).argmin())
        if left[first + best] > 0.01:  # or else it all but repeats an earlier pick
            left = outcomes[best]
            picks.append(first + best)
    return picks
