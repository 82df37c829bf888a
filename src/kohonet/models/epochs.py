"""How long a model that learns row by row goes on, as its settings `epochs` and `steps_per_epoch` say."""

import inspect
import math
import warnings
from typing import Any

from kohonet.checks import check_count, is_auto
from kohonet.errors import KohonetWarning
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
        warnings.warn(message, KohonetWarning, stacklevel=_depth_of_user())


def _depth_of_user() -> int:
    """The stack level of the first caller outside kohonet."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("kohonet."):
        frame, level = frame.f_back, level + 1
    return level
