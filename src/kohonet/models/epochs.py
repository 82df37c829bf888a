"""How long a model that learns row by row goes on, as its settings `epochs` and `steps_per_epoch` say."""

import math
from typing import Any

from kohonet.checks import check_count, is_auto
from kohonet.errors import warn
from kohonet.schedules import Linear, Schedule, listed_epochs

STREAM_EPOCH = 10_000  # steps, where there are no passes to count


def given_epochs(model: Any) -> int | None:
    """The number of epochs that the settings fix, by a count or by a list of values, if they do."""
    if is_auto(model.epochs):
        return listed_epochs(model.learning_rate, getattr(model, "sigma", None))
    return check_count("epochs", model.epochs)


def epoch_length(model: Any, n_rows: int) -> int:
    return n_rows if model.steps_per_epoch is None else check_count("steps_per_epoch", model.steps_per_epoch)


def count_steps(model: Any, n_rows: int, enough: int) -> tuple[int, int]:
    """The number of epochs, and of steps in all. "auto" makes at least `enough` steps."""
    length = epoch_length(model, n_rows)
    epochs = given_epochs(model) or math.ceil(enough / length)
    return epochs, epochs * length


def warn_if_spent(rate: Schedule, steps_taken: int, n_steps: int) -> None:
    """Say so if a stream has outrun a rate that falls to 0."""
    if isinstance(rate, Linear) and rate.end == 0 and steps_taken > n_steps:
        message = (
            f"learning_rate reached 0 after {n_steps:,} steps, so later rows change nothing. "
            "End it above 0, or use 'auto', which needs no known end."
        )
        warn(message)
