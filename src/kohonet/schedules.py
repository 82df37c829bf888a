"""How a learning rate or a neighbourhood's width changes as training goes on.

A schedule is any callable `(step, n_steps) -> values`, where `step` is an array of step numbers counted from 0.
A stream may run past `n_steps`; the schedules here that have an end then keep their last value.
"""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kohonet.checks import check_number
from kohonet.errors import ParameterError

Steps = NDArray[np.int64]
Values = NDArray[np.float64]
Schedule = Callable[[Steps, int], Values]


@dataclass(frozen=True)
class Constant:
    """The same value at every step."""

    value: float

    def __call__(self, step: Steps, n_steps: int) -> Values:
        return np.full(np.shape(step), float(self.value))


@dataclass(frozen=True)
class Linear:
    """`end + (start - end) (T - t) / T` at step t of T, as in SOM_PAK."""

    start: float
    end: float = 0.0

    def __call__(self, step: Steps, n_steps: int) -> Values:
        progress = np.minimum(step / n_steps, 1)
        return self.start + (self.end - self.start) * progress


@dataclass(frozen=True)
class Exponential:
    """`start (end / start)^(t / T)` at step t of T. Both ends must be above 0."""

    start: float
    end: float

    def __post_init__(self) -> None:
        check_number("An exponential schedule's start", self.start, above=True)
        check_number("An exponential schedule's end", self.end, above=True)

    def __call__(self, step: Steps, n_steps: int) -> Values:
        progress = np.minimum(step / n_steps, 1)
        return self.start * np.exp(math.log(self.end / self.start) * progress)


@dataclass(frozen=True)
class PowerLaw:
    """`end + (start - end) (1 + t / scale)^-alpha`, which needs no known number of steps.

    With the default `scale` and `end` this is the textbook's `start t^-alpha` for t = 1, 2, ...
    With `alpha=1` it is the inverse-time rule `start C / (C + t)` for C = `scale`.
    """

    start: float = 1.0
    alpha: float = 1.0
    scale: float = 1.0
    end: float = 0.0

    def __post_init__(self) -> None:
        check_number("A power law's alpha", self.alpha, above=True)
        check_number("A power law's scale", self.scale, above=True)

    def __call__(self, step: Steps, n_steps: int) -> Values:
        return self.end + (self.start - self.end) * (1 + step / self.scale) ** -float(self.alpha)


@dataclass(frozen=True)
class PerEpoch:
    """One value for each epoch, that is for each equal share of the steps."""

    values: Sequence[float]

    def __call__(self, step: Steps, n_steps: int) -> Values:
        epoch = np.asarray(step) * len(self.values) // n_steps
        return np.asarray(self.values, dtype=np.float64).take(epoch, mode="clip")


def is_pair(value: object) -> bool:
    """Whether a setting means (start, end). A list of two is two epochs' values instead."""
    return isinstance(value, tuple) and len(value) == 2


def listed_epochs(*settings: object) -> int | None:
    """The number of epochs that the first per-epoch setting implies, if there is one."""
    for value in settings:
        if isinstance(value, PerEpoch):
            return len(value.values)
        if _is_list(value):
            return int(np.size(value))  # type: ignore[arg-type]
    return None


def resolve_schedule(name: str, value: Any, epochs: int | None, *, rate: bool = False) -> Schedule:
    """The schedule that a constant, a (start, end) tuple, a list with a value per epoch, or a callable stands for.

    A `rate` must lie in (0, 1], though it may decay to 0. With `epochs=None`, a list may have any length.
    """
    high = 1 if rate else math.inf
    if is_pair(value):
        start = check_number(f"The start of {name}", value[0], high=high, above=rate)
        return Linear(start, check_number(f"The end of {name}", value[1], high=high))
    if isinstance(value, PerEpoch) or _is_list(value):
        listed = value.values if isinstance(value, PerEpoch) else value
        if len(listed) == 0 or epochs not in (None, len(listed)):
            raise ParameterError(
                f"{name} lists {len(listed)} values, but epochs is {epochs}. "
                "Give one value for each epoch, or a tuple (start, end)."
            )
        return PerEpoch(tuple(check_number(f"Each value of {name}", each, high=high, above=rate) for each in listed))
    if callable(value):
        return _check_callable(name, value)
    return Constant(check_number(name, value, high=high, above=rate))


def evaluate_schedule(name: str, schedule: Schedule, step: Steps, n_steps: int, *, rate: bool = False) -> Values:
    """A schedule's checked values at the given steps. A function that takes no arrays is called step by step."""
    try:
        values = np.asarray(schedule(step, n_steps), dtype=np.float64)
    except TypeError, ValueError:
        values = np.array([schedule(each, n_steps) for each in step.tolist()], dtype=np.float64)
    if values.shape not in {(), step.shape}:
        raise ParameterError(f"{name}(step, n_steps) must return one value for each step; got shape {values.shape}.")
    if values.shape != step.shape:
        values = np.full(step.shape, values)
    allowed = (values >= 0) & (values <= 1 if rate else values < math.inf)
    if rate:
        allowed &= (values > 0) | (step > 0)
    if not allowed.all():
        first = np.argmin(allowed)
        check_number(f"{name} at step {step[first]}", float(values[first]), high=1 if rate else math.inf, above=rate)
    return np.ascontiguousarray(values)


def _is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, list | tuple) and not is_pair(value)


def _check_callable(name: str, function: Schedule) -> Schedule:
    try:
        inspect.signature(function).bind("step", "n_steps")
    except TypeError as error:
        raise ParameterError(f"{name} is called as {name}(step, n_steps), so it must take two arguments.") from error
    return function
