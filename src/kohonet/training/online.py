"""The online loop: its default schedules, the order of its rows, and the precision in which it works."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import is_auto
from kohonet.lattice import Lattice
from kohonet.neighborhoods import Neighborhood
from kohonet.schedules import (
    Exponential,
    Linear,
    PowerLaw,
    Schedule,
    evaluate_schedule,
    is_pair,
    resolve_schedule,
)
from kohonet.training.batch import Epoch, batch_sigmas, refuse_empty_columns
from kohonet.training.bookmark import Bookmark
from kohonet.training.course import STEPS_AT_ONCE, passes
from kohonet.training.initialization import Survey
from kohonet.training.learner import Learner, Plan, Progress
from kohonet.training.sources import MemorySource

STEPS_PER_UNIT, FEWEST_STEPS = 200, 10_000
MAX_AUTO_EPOCHS = 500
FIRST_RATE = 0.5
SINGLE_PRECISION_WORK = 2e7  # multiply-adds below which float32 would save no time that anyone notices


def usual_steps(n_units: int) -> int:
    """About how many steps it takes to train so many units."""
    return max(STEPS_PER_UNIT * n_units, FEWEST_STEPS)


def auto_epochs(n_units: int, steps_per_epoch: int) -> int:
    return min(math.ceil(usual_steps(n_units) / steps_per_epoch), MAX_AUTO_EPOCHS)


def rate_schedule(value: Any, epochs: int | None, n_units: int, n_steps: int, head_start: int | None) -> Schedule:
    """The learning rate. `head_start` is None for a fit, whose end is known, and a number of steps for a stream."""
    if not is_auto(value):
        return resolve_schedule("learning_rate", value, epochs, rate=True)
    if head_start is None:
        return Exponential(FIRST_RATE, min(max(3 * n_units / n_steps, 1e-4), 0.02))
    # With 1/2 < alpha <= 1 the rates add up without bound and their squares do not, as convergence requires.
    return _ahead(PowerLaw(FIRST_RATE, alpha=0.6, scale=n_steps / 100), head_start)


def sigma_schedule(
    value: Any, epochs: int | None, lattice: Lattice, neighborhood: Neighborhood, n_steps: int, head_start: int | None
) -> Schedule:
    """The neighbourhood's width. Ends that are "auto" are those of batch training."""
    if not (is_auto(value) or is_pair(value)):
        return resolve_schedule("sigma", value, epochs)
    start, end = batch_sigmas(value, 2, lattice, neighborhood).tolist()
    if is_pair(value):
        return Linear(start, end)
    if head_start is None:
        return Exponential(start, end)
    return _ahead(PowerLaw(start, alpha=2, scale=n_steps / 5, end=end), head_start)


def train_online(
    learner: Learner,
    source: MemorySource,
    epochs: int,
    steps_per_epoch: int,
    shuffle: bool,
    seed: int,
    bookmark: Bookmark,
) -> Iterator[Epoch]:
    """Cycle through the rows that have any weight, and yield the result of each epoch."""
    if np.isnan(source.rows.block(0, 64)).all(axis=0).any():
        refuse_empty_columns(source.totals(learner.prototypes, learner.plan.metric))
    if bookmark.prototypes is not None:
        progress = Progress(**bookmark.notes)
        progress.check(len(bookmark.prototypes))
        learner.go_to(bookmark.prototypes, progress)
    orders = _weighty_passes(source, epochs * steps_per_epoch, np.random.default_rng([seed, 5]) if shuffle else None)
    waiting, skipped = np.empty(0, np.intp), 0
    while skipped < learner.step:  # the order is drawn again up to the bookmark
        taken, waiting = np.split(next(orders), [learner.step - skipped])
        skipped += len(taken)
    for _ in range(len(bookmark.errors), epochs):
        total, count, left = 0.0, 0, steps_per_epoch
        while left:
            order, waiting = np.split(waiting if len(waiting) else next(orders), [min(left, STEPS_AT_ONCE)])
            winners, distances = learner.learn(source.rows, order, source.weights)
            total += distances.sum(where=winners >= 0)
            count += int(np.count_nonzero(winners >= 0))
            left -= len(order)
        bookmark.notes = vars(learner.progress)
        yield Epoch(learner.prototypes, total / max(count, 1))


def working_precision(source: MemorySource, survey: Survey, start: NDArray, plan: Plan, n_steps: int) -> type:
    """float32, which is twice as fast, for a long fit on float32 rows if rounding cannot swallow the moves."""
    if source.rows.dtype != np.float32 or plan.handicap.rule or n_steps * start.size < SINGLE_PRECISION_WORK:
        return np.float64
    halfway = np.array([n_steps // 2])
    rate = evaluate_schedule("learning_rate", plan.rate, halfway, n_steps, rate=True)[0]
    if source.weights is not None:
        rate *= source.weights.mean() / plan.usual_weight
    safe = rate >= 1e-3 and 1e-12 < np.abs(start).max() < 1e12 and _is_coarse(survey.rows)
    return np.float32 if safe else np.float64


def _is_coarse(rows: NDArray[np.float64]) -> bool:
    """Whether, in every column, nearly all distinct values lie hundreds of float32 roundings apart."""
    values = np.sort(rows[:: max(len(rows) // 128, 1)], axis=0)
    gaps = np.diff(values, axis=0)
    fine = (gaps > 0) & (gaps < 256 * np.finfo(np.float32).eps * np.abs(values[1:]))
    return bool((fine.sum(axis=0) <= 0.2 * (gaps > 0).sum(axis=0)).all())


def _weighty_passes(source: MemorySource, n_steps: int, rng: np.random.Generator | None) -> Iterator[NDArray]:
    """Pass after pass over the rows that have any weight."""
    if source.weights is None or source.weights.all():
        return passes(len(source), n_steps, rng)
    usable = np.flatnonzero(source.weights)
    return (usable[order] for order in passes(len(usable), n_steps, rng))


def _ahead(schedule: Schedule, steps: int) -> Schedule:
    return lambda step, n_steps: schedule(step + steps, n_steps)
