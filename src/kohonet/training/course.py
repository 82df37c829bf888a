"""A course of row-by-row learning: which row each step sees, and at what rate, in runs short enough for a kernel."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_count, is_auto
from kohonet.schedules import Schedule, evaluate_schedule, listed_epochs
from kohonet.training.rows import Rows

NUMBERS_PER_RUN = 1 << 17  # of copied rows, which then stay in cache
WORK_PER_RUN = 1 << 28  # multiply-adds; Ctrl-C has to wait for a run to end


class Run(NamedTuple):
    order: NDArray[np.intp]
    rates: NDArray[np.float64]


def count_steps(epochs: Any, steps_per_epoch: Any, learning_rate: Any, n_rows: int, enough: int) -> tuple[int, int]:
    """The number of epochs, and of steps in all. "auto" is one epoch of a given length, or else `enough` steps."""
    length = n_rows if steps_per_epoch is None else check_count("steps_per_epoch", steps_per_epoch)
    if not is_auto(epochs):
        count = check_count("epochs", epochs)
    else:
        count = listed_epochs(learning_rate) or (math.ceil(enough / length) if steps_per_epoch is None else 1)
    return count, count * length


def runs(
    rows: Rows,
    steps: range,
    n_steps: int,
    schedule: Schedule,
    rng: np.random.Generator | None,
    n_units: int,
    *,
    fractions: bool = True,
) -> Iterator[Run]:
    """The given steps out of `n_steps`. They cycle through the rows, in a new order each time if there is an `rng`.

    With `fractions`, rates above 1 are refused.
    """
    size = max(min(NUMBERS_PER_RUN, WORK_PER_RUN // n_units) // rows.shape[1], 1)
    while steps:
        n_passes = min(math.ceil(len(steps) / len(rows)), max(size // len(rows), 1))
        passes = np.tile(np.arange(len(rows)), (n_passes, 1))
        order = (passes if rng is None else rng.permuted(passes, axis=1)).ravel()[: len(steps)]
        for start in range(0, len(order), size):
            here = order[start : start + size]
            numbers = steps.start + start + np.arange(len(here))
            yield Run(here, evaluate_schedule("learning_rate", schedule, numbers, n_steps, rate=fractions))
        steps = steps[len(order) :]
