"""A course of row-by-row learning: which row each step sees, and at what rate, in runs short enough for a kernel."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.kernels.online import shuffle_passes
from kohonet.schedules import Schedule, evaluate_schedule
from kohonet.training.rows import Rows

STEPS_AT_ONCE = 1 << 18  # whose row numbers, winners and distances are held
NUMBERS_PER_RUN = 1 << 17  # of copied rows, which then stay in cache
WORK_PER_RUN = 1 << 28  # multiply-adds; Ctrl-C has to wait for a run to end


class Run(NamedTuple):
    order: NDArray[np.intp]
    rates: NDArray[np.float64]


def passes(n_rows: int, n_steps: int, rng: np.random.Generator | None) -> Iterator[NDArray]:
    """Row numbers for pass after pass, shuffled if there is an `rng`. Short passes come several at a time."""
    if rng and 2 * n_steps < n_rows:
        yield rng.choice(n_rows, n_steps, replace=False)
        return
    repeats = max(min(n_steps, STEPS_AT_ONCE) // n_rows, 1)
    while True:
        order = np.tile(np.arange(n_rows, dtype=np.int32 if n_rows < 1 << 31 else np.int64), (repeats, 1))
        if rng:
            shuffle_passes(order, int(rng.integers(1 << 62)))
        yield order.ravel()


def runs(
    rows: Rows, steps: range, n_steps: int, schedule: Schedule, rng: np.random.Generator | None, n_units: int
) -> Iterator[Run]:
    """The given steps out of `n_steps`. They cycle through the rows, in a new order each time if there is an `rng`."""
    size = max(min(NUMBERS_PER_RUN, WORK_PER_RUN // n_units) // rows.shape[1], 1)
    orders = passes(len(rows), len(steps), rng)
    while steps:
        order = next(orders)[: len(steps)]
        for start in range(0, len(order), size):
            here = order[start : start + size].astype(np.intp)
            numbers = steps.start + start + np.arange(len(here))
            yield Run(here, evaluate_schedule("learning_rate", schedule, numbers, n_steps, rate=True))
        steps = steps[len(order) :]
