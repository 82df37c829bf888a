"""How units find a winner among themselves, by inhibiting each other. The winner search is the short cut."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.integrate import solve_ivp
from scipy.sparse import csr_array

from kohonet.checks import check_count, check_number
from kohonet.errors import DataError, ParameterError
from kohonet.training.initialization import check_prototypes

Values = NDArray[np.float64]

MOMENTS = 501  # at which a course is recorded
BRAKING = 50.0  # activity nears a bound at most at this rate, which keeps the equations continuous
TOLERANCE = 1e-9
RUNAWAY = 1e12  # times the strongest drive


class Course(NamedTuple):
    """A layer's state over time."""

    times: NDArray  # (n_times,)
    activity: Values  # (n_times, n_units)
    prototypes: Values | None = None  # (n_times, n_units, n_features)

    @property
    def winner(self) -> int:
        """The unit that is most active at the end. Equal drives stay equal, and then it is the first of them."""
        return int(self.activity[-1].argmax())


@dataclass(frozen=True, eq=False)
class LateralInhibition:
    """Kohonen's competitive layer as differential equations, for the activities y and the prototypes w.

        dy_j/dt = drive_j + self_excitation y_j - inhibition sum_k neighbors_jk y_k - y_j,  0 <= y_j <= saturation
        dw_j/dt = learning_rate y_j (x - w_j)

    Where all units are neighbours and `inhibition >= 1 - self_excitation`, only the strongest drive survives.

    Parameters
    ----------
    self_excitation : float
        From 1 up, activity sustains itself, and `saturation` is needed.
    inhibition : float
    neighbors : array or sparse matrix of shape (n_units, n_units), optional
        Row j says which units inhibit unit j: flags, or factors, of which negative ones excite. The diagonal is
        ignored. By default each unit inhibits all others.
    saturation : float, optional
        The ceiling on activity. If `inhibition * saturation` is below a loser's drive, that loser survives.

    Examples
    --------
    >>> LateralInhibition().settle([0.2, 0.4, 0.6, 0.8]).activity[-1].round(6).tolist()
    [0.0, 0.0, 0.0, 1.6]
    """

    self_excitation: float = 0.5
    inhibition: float = 1.0
    neighbors: Any = None
    saturation: float | None = None

    def __post_init__(self) -> None:
        check_number("self_excitation", self.self_excitation)
        check_number("inhibition", self.inhibition)
        if self.saturation is not None:
            check_number("saturation", self.saturation, above=True)
        elif self.self_excitation >= 1:
            raise ParameterError("With self_excitation of 1 or more, activity grows without bound. Set saturation.")

    def settle(self, drives: ArrayLike, duration: float = 60.0) -> Course:
        """The activities from rest, under a fixed drive for each unit."""
        drive = _check_levels("drives", drives)
        change = self._dynamics(len(drive))
        times, states = _integrate(lambda y: change(y, drive), len(drive), duration, np.abs(drive).max() or 1.0)
        return Course(times, np.clip(states, 0, self.saturation))

    def present(
        self, x: ArrayLike, prototypes: ArrayLike, learning_rate: float = 0.0, duration: float = 60.0
    ) -> Course:
        """The activities from rest, and the prototypes, while one row is shown to the layer. NaN is a gap.

        A unit's drive is `w.x - |w|^2 / 2`, shifted and scaled so that it is 1 for `w = x` and 0 for the unit that
        starts farthest away. So the nearest unit has the strongest drive.
        """
        start = check_prototypes("prototypes", prototypes)
        row = np.asarray(x, np.float64)
        if row.shape != start.shape[1:] or np.isinf(row).any() or np.isnan(row).all():
            raise DataError(f"x must be one row of {start.shape[1]} numbers, like each prototype, and none infinite.")
        rate, n_units = check_number("learning_rate", learning_rate, high=1), len(start)
        offsets = np.nan_to_num(row - start)
        squares = np.square(offsets / (np.abs(offsets).max() or 1)).sum(axis=1)
        squares /= squares.max() * (1 + 1e-3) or 1  # the farthest unit keeps a little drive, in case it is alone
        change = self._dynamics(n_units)

        # A prototype moves on the straight line to x, so one number, the share of the way that it has come, places it.
        def both(state: Values) -> Values:
            y, left = state[:n_units], 1 - state[n_units:]
            return np.concatenate([change(y, 1 - squares * left**2), rate * y * left])

        times, states = _integrate(both, 2 * n_units, duration, 1.0)
        activity, come = np.hsplit(states, 2)
        return Course(times, np.clip(activity, 0, self.saturation), start + come[:, :, None] * offsets)

    def _dynamics(self, n_units: int) -> Callable[[Values, Values], Values]:
        """dy/dt as a function of the activities and the drives."""
        links = None if self.neighbors is None else _check_neighbors(self.neighbors, n_units)
        own_link = 1.0 if links is None else links.diagonal()
        ceiling = self.saturation or math.inf

        def change(y: Values, drives: Values) -> Values:
            others = (y.sum() if links is None else links @ y) - own_link * y
            force = drives + (self.self_excitation - 1) * y - self.inhibition * others
            return np.minimum(np.maximum(force, -BRAKING * y), BRAKING * (ceiling - y))

        return change


def maxnet(activity: ArrayLike, epsilon: float | None = None, max_steps: int = 100_000) -> Course:
    """Lippmann's MAXNET: repeat `a_j = max(0, a_j - epsilon * the sum of the others)` until one unit is left.

    Parameters
    ----------
    activity : array of shape (n_units,)
        Where the units start. None may be negative.
    epsilon : float, optional
        Above 0 and below 1 / n_units; 1 / (n_units + 1) by default.
    max_steps : int
        It also stops when all the survivors are equal, since no step could part them.

    Examples
    --------
    >>> maxnet([0.2, 0.4, 0.6, 0.8], 0.2).activity[-1].round(6).tolist()
    [0.0, 0.0, 0.0, 0.420864]
    """
    levels = _check_levels("activity", activity)
    if levels.min() < 0:
        raise DataError("MAXNET's activity cannot be negative. Subtract the least value from all.")
    epsilon = 1 / (len(levels) + 1) if epsilon is None else check_number("epsilon", epsilon, above=True)
    if epsilon >= 1 / len(levels):
        raise ParameterError(f"epsilon must be below 1 / n_units = {1 / len(levels):g}; got {epsilon!r}.")
    course = [levels]
    for _ in range(check_count("max_steps", max_steps)):
        if not ((levels > 0) & (levels < levels.max())).any():
            break
        levels = np.maximum(levels - epsilon * (levels.sum() - levels), 0)
        course.append(levels)
    return Course(np.arange(len(course)), np.array(course))


def _integrate(change: Callable[[Values], Values], size: int, duration: float, scale: float) -> tuple[Values, Values]:
    """The course of a state that starts at 0 and is of about the given scale."""

    def runaway(_: float, state: Values) -> float:
        return RUNAWAY * scale - state.max()

    runaway.terminal = True  # type: ignore[attr-defined]
    times = np.linspace(0, check_number("duration", duration, above=True), MOMENTS)
    result = solve_ivp(
        lambda _, state: change(state),
        (0, duration),
        np.zeros(size),
        t_eval=times,
        events=runaway,
        rtol=TOLERANCE,
        atol=TOLERANCE * scale,
    )
    if result.status != 0:
        raise ParameterError("The activity grew without bound. Set saturation, or weaken the excitation.")
    return times, result.y.T


def _check_levels(name: str, values: ArrayLike) -> Values:
    wanted = f"{name} must be a flat list with one finite number for each unit."
    try:
        levels = np.array(values, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(wanted) from error
    if levels.ndim != 1 or levels.size == 0 or not np.isfinite(levels).all():
        raise DataError(wanted)
    return levels


def _check_neighbors(neighbors: Any, n_units: int) -> csr_array:
    wanted = f"neighbors must be a matrix of flags or finite numbers with shape ({n_units}, {n_units})"
    if np.shape(neighbors) != (n_units, n_units):
        raise ParameterError(f"{wanted}; got shape {np.shape(neighbors)}.")
    links = csr_array(neighbors, dtype=np.float64)
    if not np.isfinite(links.data).all():
        raise ParameterError(f"{wanted}.")
    return links
